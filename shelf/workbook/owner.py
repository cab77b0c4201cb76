"""The answers to three optional exercises: one connection to a server, on the `mcp` package alone.

The finished host calls none of them. Project 02's main.py and the notebooks' `connect` do.
"""

import asyncio

from mcp import Client
from mcp.types import CallToolResult, TextContent, Tool


async def list_tools(client: Client) -> list[Tool]:
    """A server's tools, from every page of its list."""
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor is not None:  # even "" is a cursor
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def own_connection(
    client: Client,
    seconds: float | None,
    ready: asyncio.Future[list[Tool]],
    stop: asyncio.Event,
) -> None:
    """Open a client, put its tools or its failure in `ready`, and hold it until `stop`.

    The task that enters a Client must also leave it, so give this one its own.
    """
    try:
        async with asyncio.timeout(seconds) as deadline, client:
            tools = await list_tools(client)
            deadline.reschedule(None)  # the deadline was for starting, not for staying
            ready.set_result(tools)
            await stop.wait()
    except Exception as error:  # not BaseException: Ctrl-C must still stop everything
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if not ready.done():  # otherwise it failed only in closing
            ready.set_exception(error)


async def call_tool(
    client: Client, name: str, arguments: dict[str, object], seconds: float
) -> CallToolResult:
    """Call a tool. If its server dies, stalls or refuses, give an error result."""
    try:
        return await client.call_tool(name, arguments, read_timeout_seconds=seconds)
    except Exception as error:
        words = TextContent(text=f"{name} failed: {error}")
        return CallToolResult(content=[words], is_error=True)
