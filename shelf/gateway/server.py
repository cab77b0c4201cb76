"""An MCP server whose tools are a host's. To its client it is a server; to the real servers, a client."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import types
from mcp.server import InitializationOptions, NotificationOptions, Server, ServerRequestContext
from mcp.server.subscriptions import ListenHandler

from shelf import __version__
from shelf.errors import ShelfError
from shelf.gateway import FIRST_LISTING_SECONDS
from shelf.gateway.changes import Changes
from shelf.gateway.questions import Relay
from shelf.gateway.translate import call_result, definition
from shelf.host.calls import GATEWAY_CLIENT
from shelf.host.host import Host
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.search.tool import FOUND_PER_SEARCH, SEARCH, read_query
from shelf.host.tool import Json, Tool

Context = ServerRequestContext[Any]

INSTRUCTIONS = "These tools come from several servers. Each is named server__tool."
SEARCH_TOOL = Tool(
    "", SEARCH["name"], SEARCH["description"], SEARCH["input_schema"], {"annotations": {"readOnlyHint": True}}
)


class AnnouncingServer(Server[Any]):
    """The SDK's transports ask for these options themselves, and would promise no announcements."""

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class Gateway:
    """`server` goes on a transport, or straight into an `mcp.Client`. The caller opens the host."""

    def __init__(self, host: Host, *, search: bool = False, wait: float = FIRST_LISTING_SECONDS) -> None:
        self._host = host
        self._search = search
        self._found: set[str] = set()
        self._wait_until = time.monotonic() + wait
        self._relay = Relay()
        self._changes = Changes(self.listed)
        host.on_change(self._changes.check)
        self.server: Server[Any] = AnnouncingServer(
            "one-shelf",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._changes),
            get_tool_input_schema=self._input_schema,
        )
        self.server.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._changes.announce_unasked
        )

    def listed(self) -> dict[str, Tool]:
        if not self._search:
            return self._host.running_tools  # with those for apps: the client reads that mark itself
        found = {name: tool for name, tool in self._host.offered.items() if name in self._found}
        return {SEARCH_TOOL.name: SEARCH_TOOL} | found

    def _input_schema(self, name: str) -> Json | None:
        tool = self._host.running_tools.get(name)
        return tool.input_schema if tool else None

    async def _wait_briefly(self) -> None:
        """Give the servers time to start, but less than a client's patience. Late ones are announced."""
        if (left := self._wait_until - time.monotonic()) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._host.settled(), left)

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        if not self._search:
            await self._wait_briefly()
        tools = [definition(name, tool, context.protocol_version) for name, tool in self.listed().items()]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            outcome = await self._relay.run(
                context, params, partial(self._dispatch, params.name, params.arguments or {})
            )
        except ShelfError as error:  # such as a log that can't be written
            outcome = Result.of(str(error), is_error=True)
        return call_result(outcome, context.protocol_version) if isinstance(outcome, Result) else outcome

    async def _dispatch(self, name: str, arguments: Json, ask_person: AskPerson | None) -> Result:
        if self._search and name == SEARCH_TOOL.name:
            return await self._find_tools(read_query(arguments))
        # An ask rule refuses it: the client may approve everything unseen, so its yes is not a person's.
        return await self._host.dispatch(name, arguments, agent=GATEWAY_CLIENT, ask_person=ask_person)

    async def _find_tools(self, query: str) -> Result:
        await self._wait_briefly()
        found = self._host.search(query, FOUND_PER_SEARCH)
        self._found.update(tool["name"] for tool in found)
        self._changes.check()
        lines = [f"{tool['name']}: {tool['description']}" for tool in found]
        return Result.of("\n".join(lines) or "No tool matches. Try other words.")
