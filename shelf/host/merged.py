"""The list that people see: one entry for each bare name. It is never sent to a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from shelf.host.tool import Json, Tool


@dataclass(frozen=True)
class Parameter:
    """One parameter of a shared name, as each server that takes it describes it."""

    schemas: dict[str, Json]  # server id -> its schema for this parameter
    required_by: list[str]

    @property
    def server_ids(self) -> list[str]:
        return list(self.schemas)

    @property
    def types(self) -> dict[str, str]:
        return {server_id: type_name(schema) for server_id, schema in self.schemas.items()}

    @property
    def types_differ(self) -> bool:
        return len(set(self.types.values())) > 1


@dataclass(frozen=True)
class MergedTool:
    name: str
    tools: list[Tool]
    parameters: dict[str, Parameter]

    @property
    def server_ids(self) -> list[str]:
        return [tool.server_id for tool in self.tools]

    @property
    def descriptions(self) -> dict[str, str]:
        return {tool.server_id: tool.description for tool in self.tools}

    @property
    def metadata(self) -> dict[str, dict[str, Any]]:
        """Title, annotations and whatever else the servers sent: key -> server id -> value."""
        union: dict[str, dict[str, Any]] = {}
        for tool in self.tools:
            for key, value in tool.definition.items():
                if key not in ("name", "description", "inputSchema"):
                    union.setdefault(key, {})[tool.server_id] = value
        return union


def merge_parameters(tools: Sequence[Tool]) -> dict[str, Parameter]:
    """The union of the tools' parameters, keeping who takes which and who insists on it."""
    parameters: dict[str, Parameter] = {}
    for tool in tools:
        for name, schema in tool.input_schema.get("properties", {}).items():
            parameter = parameters.setdefault(name, Parameter({}, []))
            parameter.schemas[tool.server_id] = schema
            if name in tool.input_schema.get("required", []):
                parameter.required_by.append(tool.server_id)
    return parameters


def merge_tools(tools: Iterable[Tool]) -> list[MergedTool]:
    """One entry for each name, in the order that the names first appear."""
    by_name: dict[str, list[Tool]] = {}
    for tool in tools:
        by_name.setdefault(tool.name, []).append(tool)
    return [MergedTool(name, twins, merge_parameters(twins)) for name, twins in by_name.items()]


def type_name(schema: Json) -> str:
    """A parameter's type in a few words, such as `string or null`."""
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(type_name, branches)))
    named = schema.get("type", "any")
    return named if isinstance(named, str) else " or ".join(named)
