"""What outlasts a client's request: who it is, what it has set, and the changes that it is told of."""

import asyncio
from collections.abc import AsyncIterator, Callable, Container, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

from mcp import types
from mcp.server.subscriptions import ListenHandler
from mcp.shared.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)

from shelf.errors import ShelfError, UsageError
from shelf.gateway.clients import Caller, ClientState, Context, can_answer, is_newer
from shelf.gateway.uris import Uris
from shelf.host.calls import GATEWAY_CLIENT, CallQueue
from shelf.host.client.session import Announcement, OnAnnouncement
from shelf.host.host import Host
from shelf.host.tool import Tool

Listed = Callable[[], Mapping[str, Tool]]
LISTS: dict[str, ServerEvent] = {"prompts": PromptsListChanged(), "resources": ResourcesListChanged()}


class ChangeFeed:
    """One client's changes, as the SDK's `SubscriptionBus`."""

    def __init__(self, listed: Listed, visits: Container[tuple[str, str]] = ()) -> None:
        self.visits = visits  # the pages that it has been sent to
        self.deliver: OnAnnouncement = lambda event: None
        self._listed, self._last_seen = listed, listed()

    def subscribe(self, listener: Callable[[Any], None]) -> Callable[[], None]:
        self.deliver = listener
        return lambda: None  # it ends with its client's stream

    async def publish(self, event: ServerEvent) -> None:
        self.deliver(event)

    def check_tools(self) -> None:
        """Announce only what the client could notice: a hidden tool's change is none of its business."""
        if (now := self._listed()) != self._last_seen:
            self._last_seen = now
            self.deliver(ToolsListChanged())


class Changes:
    def __init__(self, host: Host, uris: Uris) -> None:
        self.feeds: set[ChangeFeed] = set()
        self._host, self._uris = host, uris
        self._up: set[str] = set()
        self._heard: set[object] = set()  # the connections that we listen to
        host.on_change(self.check)
        self.check()

    def check(self) -> None:
        for feed in self.feeds:
            feed.check_tools()
        up = {id for id, status in self._host.servers.items() if status.state == "up"}
        moved, self._up = up ^ self._up, up
        for server in map(self._host.connection, moved):
            if server not in self._heard:
                self._heard.add(server)
                server.listeners.append(partial(self._pass_on, server.spec.id))
            for kind, event in LISTS.items():
                if server.catalogue and kind in server.catalogue.capabilities:
                    self._pass_on(server.spec.id, event)

    def _pass_on(self, server_id: str, news: Announcement) -> None:
        for feed in self.feeds:
            if isinstance(news, types.ElicitCompleteNotification):
                if (server_id, news.params.elicitation_id) in feed.visits:
                    feed.deliver(news)
            elif news in LISTS.values():  # a resource's update is only for those who watch it
                feed.deliver(news)

    @asynccontextmanager
    async def watch(self, uri: str, listener: Callable[[str], None]) -> AsyncIterator[None]:
        """The listener gets the URI in the client's own spelling, or that of a part of the resource."""
        server_id, inner = await self._uris.inward(uri)

        def on_update(changed: str) -> None:
            listener(uri.removesuffix(inner) + changed)

        async with self._host.resources.watch(inner, on_update, server_id=server_id, agent=GATEWAY_CLIENT):
            yield

    async def listen(
        self, listed: Listed, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """The newer protocol's way. Its acknowledgement names the subscriptions that were taken."""
        feed, taken = ChangeFeed(listed), []

        def on_update(uri: str, changed: str) -> None:
            feed.deliver(ResourceUpdated(uri))

        async with AsyncExitStack() as stack:
            for uri in dict.fromkeys(params.notifications.resource_subscriptions or ()):
                with suppress(ShelfError):
                    await stack.enter_async_context(self.watch(uri, partial(on_update, uri)))
                    taken.append(uri)
            params.notifications.resource_subscriptions = taken
            self.feeds.add(feed)
            stack.callback(self.feeds.discard, feed)
            return await ListenHandler(feed)(context, params)


class Sessions:
    def __init__(
        self,
        host: Host,
        changes: Changes,
        listed: Callable[[ClientState], Mapping[str, Tool]],
        one_client: bool,
    ) -> None:
        self._host, self._changes, self._listed = host, changes, listed
        self._sole = ClientState() if one_client else None
        self._anonymous = CallQueue()  # any two requests without a session may be one client's
        # The SDK gives a handler no session id, but one connection's requests share their `client_params`.
        self._open: dict[int, tuple[ClientState, ChangeFeed]] = {}

    def of(self, context: Context) -> ClientState:
        if not is_newer(context) and (known := self._open.get(id(context.session.client_params))):
            return known[0]
        return self._sole or ClientState(self._anonymous)

    async def serve(self, context: Context, params: object) -> None:
        """The older protocol's announcements, from the handshake until the connection's end cancels this."""
        key, session = id(context.session.client_params), self._sole or ClientState()
        if key in self._open:
            return
        feed = ChangeFeed(partial(self._listed, session), session.visits)
        feed.subscribe(Caller(context, session).announce)
        self._changes.feeds.add(feed)
        self._open[key] = session, feed
        if self._sole:
            self._relay_between_calls(Caller(context, session))
        try:
            await self.roots_changed(context, params)  # some asked before it was here
            await asyncio.Future()
        finally:
            self._changes.feeds.discard(feed)
            del self._open[key]
            self._relay_between_calls(None)
            for subscription in list(session.subscriptions.values()):
                await subscription.aclose()

    def _relay_between_calls(self, caller: Caller | None) -> None:
        for server_id in self._host.servers:
            self._host.connection(server_id).calls.between_calls = caller

    async def roots_changed(self, context: Context, params: object) -> None:
        """Only for a sole client. With several, nobody could say whose roots a server then asks for."""
        if not (self._sole and can_answer(context, types.ListRootsRequest())):
            return
        changed = types.RootsListChangedNotification()
        for server in map(self._host.connection, self._host.servers):
            with suppress(Exception):  # one that is still starting, or has gone, will ask when it is up
                if server.spec.client_roots and server.session and server.session.era == "older":
                    await server.session.client.session.send_notification(changed)

    async def set_level(self, context: Context, params: types.SetLevelRequestParams) -> types.EmptyResult:
        self.of(context).log_level = params.level
        return types.EmptyResult()

    async def subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        if id(context.session.client_params) not in self._open:
            raise UsageError("Send notifications/initialized before subscribing.")
        session, feed = self._open[id(context.session.client_params)]
        subscription = AsyncExitStack()
        watch = self._changes.watch(params.uri, lambda changed: feed.deliver(ResourceUpdated(changed)))
        await subscription.enter_async_context(watch)
        if session.subscriptions.setdefault(params.uri, subscription) is not subscription:  # it had one
            await subscription.aclose()
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if subscription := self.of(context).subscriptions.pop(params.uri, None):
            await subscription.aclose()
        return types.EmptyResult()
