"""What a parameter takes, written like the JSON to type: `[{"path": string, "line"?: integer}, …]`."""

from collections.abc import Iterator
from typing import Any

from shelf.host.client.repair import as_json
from shelf.host.schemas import alternatives, restore_names
from shelf.host.tool import Json, Tool

MAX_CHARS = 400
MAX_DEPTH = 6


def shapes_of(tool: Tool) -> dict[str, str]:
    """Each parameter's shape, under the server's own name for it."""
    shapes = {}
    for name, schema in tool.input_schema.get("properties", {}).items():
        text = ""
        for piece in pieces(schema, tool, ()):  # only as many as are shown, since references can multiply
            if len(text := text + piece) > MAX_CHARS:
                text = text[:MAX_CHARS] + "…"
                break
        shapes[tool.renamed.get(name, name)] = text
    return shapes


def pieces(schema: Any, tool: Tool, inside: tuple[int, ...]) -> Iterator[str]:
    """`inside` holds the schemas around this one, since a type such as a tree contains itself."""
    options: list[Iterator[str]] = []
    may_open = id(schema) not in inside and len(inside) < MAX_DEPTH
    for branch in alternatives(schema, tool.input_schema) or [{}]:
        if values := [branch["const"]] if "const" in branch else branch.get("enum"):
            options += (iter([as_json(restore_names(value, tool.renamed))]) for value in values[:MAX_CHARS])
            continue
        types = branch.get("type", "object" if "properties" in branch else "any")
        for type in [types] if isinstance(types, str) else types:
            members = members_of(type, branch, tool) if may_open else []
            options.append(bracketed(type, members, tool, (*inside, id(schema))) if members else iter([type]))
    for n, option in enumerate(options):
        yield " or " if n else ""
        yield from option


def members_of(type: str, schema: Json, tool: Tool) -> list[tuple[str, Any, str]]:
    """The schemas inside an array or an object, each with what is written before and after it."""
    if type == "array":
        fixed = [("", part, "") for part in schema.get("prefixItems", ())]
        return fixed + ([("", schema["items"], ", …")] if schema.get("items") else [])
    if type != "object":
        return []
    required, others = set(schema.get("required", ())), schema.get("additionalProperties")
    named = [
        (as_json(tool.renamed.get(name, name)) + (": " if name in required else "?: "), part, "")
        for name, part in schema.get("properties", {}).items()
    ]
    return named + ([('"…": ', others, "")] if others and isinstance(others, dict) else [])


def bracketed(
    type: str, members: list[tuple[str, Any, str]], tool: Tool, inside: tuple[int, ...]
) -> Iterator[str]:
    yield "[" if type == "array" else "{"
    for n, (before, part, after) in enumerate(members):
        yield (", " if n else "") + before
        yield from pieces(part, tool, inside)
        yield after
    yield "]" if type == "array" else "}"
