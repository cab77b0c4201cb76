"""Get all of a server's tools, however many pages it spreads them over.

`await client.list_tools()` gives the first page, and `await client.list_tools(cursor=...)` a later one.
A page has `tools`, and `next_cursor`: what to ask for next, or None on the last page. A cursor is any
string, and means something only to the server. A page may hold no tools and still not be the last.

Return one list, in the server's order.

    pages: [a, b] -> "x", [c] -> "", [d] -> None
    await list_tools(client)  -> [a, b, c, d]
"""

from mcp import Client
from mcp.types import Tool


async def list_tools(client: Client) -> list[Tool]:
    raise NotImplementedError
