"""One tool of one server, as the host keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


def registry_key(server_id: str, tool: str) -> str:
    """`server-id::tool-name`. Colons in the id are escaped, so the first `::` always ends it."""
    return server_id.replace("%", "%25").replace(":", "%3A") + "::" + tool


@dataclass(frozen=True, slots=True)
class Tool:
    server_id: str
    name: str
    description: str = ""
    input_schema: Json = field(default_factory=lambda: {"type": "object", "properties": {}})

    definition: Json = field(default_factory=dict, repr=False)  # as the server listed it, unrepaired
    renamed: Mapping[str, str] = field(default_factory=dict, repr=False)  # our parameter name -> the server's
    method: str = field(default="tools/call", repr=False)  # reads and prompts take the same way as calls

    @property
    def key(self) -> str:
        return registry_key(self.server_id, self.name)

    @property
    def is_read_only(self) -> bool:
        """The server's own claim. It lets calls overlap, and never allows one."""
        match self.definition:
            case {"annotations": {"readOnlyHint": True}}:
                return True
        return self.method != "tools/call"

    @property
    def is_for_model(self) -> bool:
        """A server can keep a tool for its own user interface, such as one behind a Save button."""
        match self.definition:
            case {"_meta": {"ui": {"visibility": list(audience) | str(audience)}}}:
                return "model" in audience
        return True


class Unusable(Exception):
    """A listed tool has a fault with no safe repair. The message is the reason shown beside it."""


@dataclass(frozen=True)
class SetAside:
    """A tool that can't be offered, and why."""

    server_id: str
    name: str
    reason: str


def api_tool(name: str, description: str | None, input_schema: Json) -> Json:
    """A tool as the Messages API takes it. MCP lets a server leave the description out."""
    return {"name": name, "description": description or "", "input_schema": input_schema}
