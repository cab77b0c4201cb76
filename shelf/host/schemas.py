"""Reading arguments by a tool's input schema."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from shelf.host.tool import Json, Tool


def restore_names(value: Any, renamed: Mapping[str, str]) -> Any:
    """Arguments as the server expects them, with each renamed parameter under its own name again."""
    if renamed and isinstance(value, dict):
        return {renamed.get(name, name): restore_names(part, renamed) for name, part in value.items()}
    if renamed and isinstance(value, list):
        return [restore_names(part, renamed) for part in value]
    return value


def effective_arguments(tool: Tool, arguments: Json) -> Json:
    """The arguments that the server will act on: under its own names, with its defaults."""
    defaults = {
        name: schema["default"]
        for name, parameter in tool.input_schema.get("properties", {}).items()
        if "default" in (schema := resolve(parameter, tool.input_schema))
    }
    effective: Json = restore_names(defaults, tool.renamed) | restore_names(arguments, tool.renamed)
    return effective


def resolve(schema: Json, root: Json) -> Json:
    """A schema's keywords, with those behind its `$ref` and `allOf`. Where they clash, the nearest wins."""
    keywords: Json = {}
    parts, seen = [schema], set()
    for part in parts:
        if isinstance(part, dict) and id(part) not in seen:  # references can form a circle
            seen.add(id(part))
            keywords = part | keywords
            parts += [follow(root, part.get("$ref")), *part.get("allOf", ())]
    return keywords


def alternatives(schema: Any, root: Json) -> list[Json]:
    """The branches of an `anyOf` or `oneOf`, or else the schema itself. Empty ones are left out."""
    branches, seen = [], set()
    waiting = [resolve(schema, root)]
    while waiting:
        part = waiting.pop()
        inner = part.get("anyOf") or part.get("oneOf")
        if not inner or "enum" in part:
            branches += [part] if part else []
        elif id(inner) not in seen:
            seen.add(id(inner))
            shared = {"type": part["type"]} if "type" in part else {}
            waiting += [shared | resolve(each, root) for each in reversed(inner)]
    return branches


def follow(root: Json, reference: Any) -> Any:
    """What a `$ref` such as `#/$defs/Point` points at, or None if that is not inside this schema."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    node: Any = root
    for step in unquote(reference).split("/")[1:]:
        steps = {str(n): part for n, part in enumerate(node)} if isinstance(node, list) else node
        node = steps.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(steps, dict) else None
    return node if isinstance(node, dict | bool) else None
