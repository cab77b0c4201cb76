"""Be the one task that opens a client, holds it, and closes it. It is run as a task for each server.

Enter `client` with `async with`, get its tools with the given `list_tools(client)`, and hand them over with
`ready.set_result(tools)`. Other tasks now make calls, so keep the client open until `stop` is set.

Opening and listing together may take `seconds`; None means no limit. Staying open may take any time.

If it does not get that far, call `ready.set_exception(error)` at once: with a TimeoutError, or with the real
error from inside any ExceptionGroups. Raise nothing, even if closing fails, since that would end the other
servers' tasks. A cancellation, as by Ctrl-C, must still get through.

`async with asyncio.timeout(seconds) as deadline` sets a limit, and `deadline.reschedule(None)` lifts it.
"""

# ruff: noqa: F401 - the imports are there for you to use
import asyncio

from mcp import Client
from mcp.types import Tool

from shelf.workbook.owner import list_tools


async def own_connection(
    client: Client, seconds: float | None, ready: asyncio.Future[list[Tool]], stop: asyncio.Event
) -> None:
    raise NotImplementedError
