"""MCP and the Messages API describe a tool in almost the same way. The host translates.

Return a dict with exactly three keys: "name", "description" and "input_schema".
An MCP server may leave the description out, and then it is None. The API wants a string, so send "".

    api_tool("add", "Add numbers.", {"type": "object"})
        -> {"name": "add", "description": "Add numbers.", "input_schema": {"type": "object"}}
    api_tool("add", None, {"type": "object"})
        -> {"name": "add", "description": "", "input_schema": {"type": "object"}}
"""

from shelf.host.tool import Json  # dict[str, Any]


def api_tool(name: str, description: str | None, input_schema: Json) -> Json:
    return dict(input_schema=input_schema, name=name, description="" if description is None else description)
