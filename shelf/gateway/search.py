"""Search mode. In the newer protocol a list may not depend on earlier requests, so there a found tool is
described in the result, and called through a second tool."""

import json

from shelf.errors import UsageError
from shelf.gateway.translate import input_schema
from shelf.host.search.tool import SEARCH
from shelf.host.tool import Json, Tool

SEARCH_TOOL = Tool(
    "", SEARCH["name"], SEARCH["description"], SEARCH["input_schema"], {"annotations": {"readOnlyHint": True}}
)
CALL_TOOL = Tool(
    "",
    "call_tool",
    f"Call a tool that {SEARCH_TOOL.name} has found.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The tool's name, as the search gave it."},
            "arguments": {"type": "object", "description": "Arguments that fit the tool's input schema."},
        },
        "required": ["name"],
    },
)


def read_call(given: Json) -> tuple[str, Json]:
    name, arguments = given.get("name"), given.get("arguments", {})
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise UsageError("'name' must be a string, and 'arguments' an object.")
    return name, arguments


def describe(found: dict[str, Tool], *, with_schemas: bool) -> str:
    lines = []
    for name, tool in found.items():
        lines.append(f"{name}: {tool.description}")
        if with_schemas:
            lines.append(f"  Input schema: {json.dumps(input_schema(tool), ensure_ascii=False)}")
    return "\n".join(lines) or "No tool matches. Try other words."
