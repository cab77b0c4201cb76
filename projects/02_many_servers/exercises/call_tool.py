"""Call a tool, and come back with a result whatever becomes of its server.

`await client.call_tool(name, arguments, read_timeout_seconds=seconds)` returns a CallToolResult, even when
the tool fails. Return that as it is. But it raises if the server dies, refuses the request, or takes longer
than `seconds`. Then return a result of your own, marked as an error, whose text has the tool's name and the
exception's words:

    CallToolResult(content=[TextContent(text="save failed: Connection closed")], is_error=True)

Don't try again, since the tool may have done its work before it died. Ctrl-C must still stop everything.
"""

# ruff: noqa: F401 - the imports are there for you to use
from mcp import Client
from mcp.types import CallToolResult, TextContent


async def call_tool(
    client: Client, name: str, arguments: dict[str, object], seconds: float
) -> CallToolResult:
    raise NotImplementedError
