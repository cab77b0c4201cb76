"""One session with a server, from its handshake to its end: the SDK's client, its lists and their changes."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from mcp import Client, ConnectionClosedError, MCPError, types
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp.shared.subscriptions import (
    SUBSCRIPTION_ID_META_KEY,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
    event_from_wire,
)

from shelf import __version__
from shelf.errors import ShelfError
from shelf.host.client import http
from shelf.host.client.authorizer import Authorizer
from shelf.host.client.catalogue import Catalogue, read_pages, validate_tools
from shelf.host.client.faults import Fault, explain, how_to_set, never_arrived, underlying
from shelf.host.client.middleware import UNCHECKED, Middleware
from shelf.host.client.open_calls import OpenCalls
from shelf.host.client.process import ServerProcess
from shelf.host.client.sdk_internals import quiet_logs
from shelf.host.client.stdio import stdio
from shelf.host.config.spec import Era, ServerSpec
from shelf.host.results import json_of

TransportKind = Literal["stdio", "http", "sse"]
Announcement = ServerEvent | types.ElicitCompleteNotification
OnAnnouncement = Callable[[Announcement], None]

CLOSED = ConnectionClosedError(code=types.CONNECTION_CLOSED, message="Connection closed")
GOODBYE_SECONDS = 6.0
LISTEN_SECONDS = 1.0
RELIST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.2, 60.0


class Session:
    """Calls `on_change` each time that the server has listed its tools, and when the session ends."""

    def __init__(
        self,
        spec: ServerSpec,
        kind: TransportKind,
        calls: OpenCalls,
        authorizer: Authorizer,
        on_change: Callable[[], None],
        listeners: list[OnAnnouncement],
    ) -> None:
        self.spec, self.kind = spec, kind
        self.catalogue: Catalogue | None = None  # None if it never came up
        self.error: BaseException = CLOSED
        self.finished = asyncio.Event()
        self.stale = asyncio.Event()  # set to have the tools listed again
        self._calls, self._secrets = calls, authorizer.secrets
        self._on_change, self._listeners = on_change, listeners
        self._ended = asyncio.Event()
        self._subscriptions: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._announces_tools = False  # in the newer era
        self._fresh_until = math.inf
        self._middleware = Middleware(spec, self._secrets)
        self._process = ServerProcess(spec) if kind == "stdio" else None
        self.client = Client(
            self._transport(authorizer),
            middleware=[self._middleware],
            mode="legacy" if kind == "sse" or spec.protocol == "older" else "auto",
            client_info=types.Implementation(name="one-shelf", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,  # the call has run by then, so its result is worth having anyway
            **calls.callbacks(),
        )

    def _transport(self, authorizer: Authorizer) -> Any:
        if self._process:
            return stdio(self._process, self.end)
        return http.sse(authorizer, self.end) if self.kind == "sse" else http.streamable_http(authorizer)

    async def run(self, connect_by: float) -> None:
        """Hold the client until the session ends. `error` then says why it did."""
        deadline = asyncio.timeout_at(connect_by)
        try:
            with quiet_logs():
                async with deadline, self.client, asyncio.TaskGroup() as tasks:
                    listening = asyncio.Event()
                    helpers = [tasks.create_task(self._follow_lists(listening))]
                    # Listening starts before listing, or a change between the two would be missed.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LISTEN_SECONDS):  # in 3.11, wait_for can swallow a cancel
                            await listening.wait()
                    await self._list_tools()
                    deadline.reschedule(None)
                    helpers.append(tasks.create_task(self._relist()))
                    await self._ended.wait()
                    for helper in helpers:
                        helper.cancel()
                    deadline.reschedule(asyncio.get_running_loop().time() + GOODBYE_SECONDS)
        except Exception as error:
            if self.error is CLOSED and not (self.catalogue and self._ended.is_set()):
                self.error = TimeoutError() if deadline.expired() else error
        finally:
            for uri in list(self._subscriptions):
                self.unsubscribe(uri)
            self.end()
            self.finished.set()

    def end(self, error: BaseException | None = None) -> None:
        if not self._ended.is_set():
            self.error = error or self.error
            self._ended.set()
            self._calls.withdraw_questions(self.client)
            self._on_change()

    @property
    def alive(self) -> bool:
        return not self._ended.is_set() and (self._process is None or self._process.exit_status is None)

    @property
    def era(self) -> Era:
        return "newer" if self.client.session.discover_result else "older"

    @property
    def may_be_sse(self) -> bool:
        """Whether it failed as a server of the older HTTP transport would."""
        is_refused = (
            isinstance(underlying(self.error), MCPError) and not self._middleware.has_answered_handshake
        )
        return is_refused and self.kind == "http" and self.spec.transport == "url"

    def explain(self, error: BaseException | None = None) -> Fault:
        return explain(error or self.error, self.spec, self._process, self._secrets)

    def is_broken_by(self, error: Exception) -> bool:
        """Over HTTP one request can fail alone, and disconnecting would take the other calls with it."""
        return isinstance(error, ConnectionClosedError) and (self.kind != "http" or never_arrived(error))

    # Listing

    async def list_all(self, kind: str) -> tuple[list[Any], list[str]]:
        """Every entry of one kind, and any notes on the listing."""
        declares_tools = self.client.server_capabilities.tools is not None  # some list them without doing so
        try:
            return await read_pages(kind, partial(self._page, kind))
        except MCPError as error:
            lacks_it = not declares_tools if kind == "tools" else error.code == types.METHOD_NOT_FOUND
            if lacks_it and not isinstance(error, ConnectionClosedError):
                return [], []
            raise

    async def _page(self, kind: str, cursor: str | None) -> tuple[list[Any], str | None]:
        request = getattr(self.client, "list_resource_templates" if kind == "templates" else f"list_{kind}")
        try:
            page = await request(cursor=cursor)
        except MCPError as error:
            if cursor == "" and not isinstance(error, ConnectionClosedError):  # it meant "no more pages"
                return [], None
            raise
        if kind == "tools" and not cursor and self.era == "newer":
            lasts = page.ttl_ms / 1000 or (math.inf if self._announces_tools else LISTEN_SECONDS)
            self._fresh_until = time.monotonic() + lasts
        return page.meta[UNCHECKED], page.next_cursor

    async def _list_tools(self) -> None:
        listed, notes = await self.list_all("tools")
        # Over HTTP, a newer server's tool may ask to have arguments copied into headers.
        check = find_invalid_x_mcp_header if self.spec.url and self.era == "newer" else None
        self.catalogue = validate_tools(self.spec.id, listed, check)
        self.catalogue.notes = notes
        self.catalogue.instructions = self.client.instructions or ""
        self.catalogue.capabilities = json_of(self.client.server_capabilities)
        self._on_change()

    async def refresh(self) -> None:
        """List the tools again, if the time that the server said they would last has run out."""
        if time.monotonic() > self._fresh_until:
            with suppress(Exception):  # the old list is better than none
                async with asyncio.timeout(LISTEN_SECONDS * 5):
                    await self._list_tools()

    async def _relist(self) -> None:
        pause = RELIST_PAUSE_SECONDS
        while await self.stale.wait():
            self.stale.clear()
            try:
                async with asyncio.timeout(self.spec.connect_timeout):
                    await self._list_tools()
                pause = RELIST_PAUSE_SECONDS
            except Exception as error:
                if self.is_broken_by(error):
                    self.end(error)
                # Busy or confused, but perhaps in the middle of a call: keep it, and ask again later.
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                self.stale.set()
            await asyncio.sleep(pause)  # a burst of changes costs one listing

    # Hearing of changes. The older era announces them unasked, and the newer on a stream.

    def announce(self, announcement: Announcement) -> None:
        if isinstance(announcement, ToolsListChanged):
            self.stale.set()
        else:
            for listener in tuple(self._listeners):
                listener(announcement)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, types.ElicitCompleteNotification):
            self.announce(message)
        elif isinstance(message, types.Notification):
            is_on_stream = SUBSCRIPTION_ID_META_KEY in (getattr(message.params, "meta", None) or {})
            uri = self._secrets.mask(getattr(message.params, "uri", None))
            if not is_on_stream and (event := event_from_wire(message.method, {"uri": uri})):
                self.announce(event)

    async def _follow_lists(self, ready: asyncio.Event) -> None:
        wanted = {
            f"{kind}_list_changed": True
            for kind in ("tools", "prompts", "resources")
            if getattr(getattr(self.client.server_capabilities, kind), "list_changed", False)
        }
        if self.era == "newer" and wanted:
            await self._listen(
                ready, [ToolsListChanged(), PromptsListChanged(), ResourcesListChanged()], wanted
            )
        ready.set()

    async def _listen(
        self, ready: asyncio.Event, may_miss: list[ServerEvent], wanted: dict[str, Any]
    ) -> None:
        """Keep a stream open until cancelled. `ready` is set once the first has opened, or failed to.

        A subscription to a resource raises if that first one fails, since someone is waiting to hear.
        """
        pause, uris = LISTEN_SECONDS, wanted.get("resource_subscriptions", ())
        while True:
            try:
                async with self.client.listen(**wanted) as changes:
                    if not set(uris) <= set(changes.honored.resource_subscriptions or ()):
                        raise ShelfError("it left that resource out of its acknowledgement")
                    self._announces_tools |= bool(changes.honored.tools_list_changed)
                    for missed in may_miss if ready.is_set() else ():  # while nobody listened
                        self.announce(missed)
                    ready.set()
                    async for event in changes:
                        pause = LISTEN_SECONDS
                        self.announce(event)
            except Exception:
                if uris and not ready.is_set():
                    raise
            ready.set()
            self.stale.set()  # listing again also shows whether the server is still there
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def subscribe(self, uri: str) -> None:
        """Returns once the server has taken the subscription, and raises if it refuses."""
        if not getattr(self.client.server_capabilities.resources, "subscribe", False):
            cure = f" It may in the newer protocol. {how_to_set('newer')}" if self.era == "older" else ""
            raise ShelfError(f"Server '{self.spec.id}' takes no subscriptions.{cure}")
        if uri not in self._subscriptions or self._subscriptions[uri][0].done():
            ready = asyncio.Event()
            task = asyncio.create_task(self._follow_resource(uri, ready))
            task.add_done_callback(lambda _: ready.set())
            self._subscriptions[uri] = task, ready
        task, ready = self._subscriptions[uri]
        try:
            await asyncio.wait_for(ready.wait(), self.spec.connect_timeout)
            if task.done() and not task.cancelled():
                task.result()
        except Exception as error:
            reason = self.explain(error).reason
            raise ShelfError(f"Server '{self.spec.id}' took no subscription: {reason}") from None

    def unsubscribe(self, uri: str) -> None:
        if subscription := self._subscriptions.pop(uri, None):
            subscription[0].cancel()

    async def _follow_resource(self, uri: str, ready: asyncio.Event) -> None:
        """Hold a subscription to one resource until cancelled."""
        if self.era == "newer":
            return await self._listen(ready, [ResourceUpdated(uri)], {"resource_subscriptions": [uri]})
        send = self.client.session.send_request
        await send(types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri)), types.EmptyResult)
        ready.set()
        try:
            await asyncio.Future()
        finally:
            with suppress(Exception):
                unsubscribe = types.UnsubscribeRequest(params=types.UnsubscribeRequestParams(uri=uri))
                await send(unsubscribe, types.EmptyResult, request_read_timeout_seconds=1)
