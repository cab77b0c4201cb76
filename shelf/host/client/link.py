"""One attempt at a server, from the handshake until the connection ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from mcp import ConnectionClosedError, MCPError, types

from shelf.host.client import remote
from shelf.host.client.faults import Fault, explain, never_arrived, underlying
from shelf.host.client.listing import Listing, read_listing
from shelf.host.client.middleware import UNCHECKED_TOOLS, MendingClient, Middleware
from shelf.host.client.stdio import Child
from shelf.host.config.spec import ServerSpec
from shelf.host.tool import Json

Way = Literal["stdio", "stdio-legacy", "http", "sse"]
CLOSED = ConnectionClosedError(code=types.CONNECTION_CLOSED, message="Connection closed")
GOODBYE_SECONDS = 6.0
RELIST_PAUSE_SECONDS = 0.2
LISTEN_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60.0


class Link:
    def __init__(
        self, spec: ServerSpec, way: Way, on_question: Any, on_lost: Callable[["Link"], None]
    ) -> None:
        self.spec = spec
        self.way = way
        self.was_up = False
        self.error: BaseException = CLOSED
        self.finished = asyncio.Event()
        self._on_lost = on_lost
        self._ended = asyncio.Event()
        self._stale = asyncio.Event()
        self._listening = asyncio.Event()
        self._middleware = Middleware(spec)
        self._child = Child(spec, self.end) if way.startswith("stdio") else None
        self.client = MendingClient(
            self._transport(),
            self._middleware,
            mode="legacy" if way in ("stdio-legacy", "sse") else "auto",
            client_info=types.Implementation(name="one-shelf", version="0.1.0"),
            message_handler=self._on_message,
            elicitation_callback=on_question,
            elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
            validate_tool_results=False,  # the call has run by then, so its result is worth having anyway
        )

    def _transport(self) -> Any:
        if self._child:
            return self._child.transport()
        return remote.sse(self.spec, self.end) if self.way == "sse" else remote.streamable_http(self.spec)

    @property
    def alive(self) -> bool:
        return not self._ended.is_set() and (self._child is None or self._child.exit_status is None)

    def explain(self, error: BaseException | None = None) -> Fault:
        return explain(error or self.error, self.spec, self._child)

    def is_broken_by(self, error: Exception) -> bool:
        """Over HTTP one request can fail alone, and ending the link would take the other calls with it."""
        return isinstance(error, ConnectionClosedError) and (self.way != "http" or never_arrived(error))

    @property
    def other_way(self) -> Way | None:
        """What else to try, if the failure looks like an older kind of server."""
        error = underlying(self.error)
        if self._middleware.greeted or not isinstance(error, MCPError):
            return None
        if self.way == "stdio" and isinstance(error, ConnectionClosedError):
            return "stdio-legacy"
        return "sse" if self.way == "http" and self.spec.transport == "url" else None

    def end(self, error: BaseException | None = None) -> None:
        if not self._ended.is_set():
            self.error = error or self.error
            self._ended.set()
            self._on_lost(self)

    async def run(self, connect_by: float, on_listing: Callable[["Link", Listing], None]) -> None:
        """Returns when the link has ended, with `error` saying why. One task enters and leaves the client."""
        deadline = asyncio.timeout_at(connect_by)
        try:
            async with deadline, self.client, asyncio.TaskGroup() as tasks:
                helpers = [tasks.create_task(self._listen())]
                # Listening starts before listing, or a change between the two would be missed.
                with suppress(TimeoutError):
                    async with asyncio.timeout(LISTEN_SECONDS):  # in 3.11, wait_for can swallow a cancel
                        await self._listening.wait()
                listing = await self._list()
                deadline.reschedule(None)
                self.was_up = True
                on_listing(self, listing)
                helpers.append(tasks.create_task(self._relist(on_listing)))
                await self._ended.wait()
                for helper in helpers:
                    helper.cancel()
                deadline.reschedule(asyncio.get_running_loop().time() + GOODBYE_SECONDS)
        except Exception as error:
            if self.error is CLOSED and not (self.was_up and self._ended.is_set()):
                self.error = TimeoutError() if deadline.expired() else error
        finally:
            self.end()
            self.finished.set()

    async def _list(self) -> Listing:
        try:
            return await read_listing(self.spec.id, self._page)
        except MCPError as error:
            # Some servers list tools without declaring any, so every server is asked.
            if self.client.server_capabilities.tools is None and not isinstance(error, ConnectionClosedError):
                return Listing()
            raise

    async def _page(self, cursor: str | None) -> Json:
        try:
            page = await self.client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and not isinstance(error, ConnectionClosedError):  # it meant "no more pages"
                return {"tools": []}
            raise
        return {"tools": (page.meta or {})[UNCHECKED_TOOLS], "nextCursor": page.next_cursor}

    async def _on_message(self, message: Any) -> None:
        """The older protocol announces changes unasked."""
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _listen(self) -> None:
        """The newer protocol announces them on a stream that we open."""
        tools = self.client.server_capabilities.tools
        pause = LISTEN_SECONDS
        while self.client.session.discover_result and tools and tools.list_changed:
            with suppress(Exception):
                async with self.client.listen(tools_list_changed=True) as changes:
                    if self._listening.is_set():
                        self._stale.set()  # for whatever changed while nobody listened
                    self._listening.set()
                    async for _ in changes:
                        pause = LISTEN_SECONDS
                        self._stale.set()
            self._listening.set()
            self._stale.set()  # listing again also shows whether the server is still there
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        self._listening.set()

    async def _relist(self, on_listing: Callable[["Link", Listing], None]) -> None:
        pause = RELIST_PAUSE_SECONDS
        while await self._stale.wait():
            self._stale.clear()
            try:
                async with asyncio.timeout(self.spec.connect_timeout):
                    on_listing(self, await self._list())
                pause = RELIST_PAUSE_SECONDS
            except Exception as error:
                if self.is_broken_by(error):
                    self.end(error)
                # Busy or confused, but perhaps in the middle of a call: keep it, and ask again later.
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                self._stale.set()
            await asyncio.sleep(pause)  # a burst of changes costs one listing
