"""Telling clients that a list or a resource has changed, in both protocol eras."""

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
    event_to_notification,
)

from shelf.errors import ShelfError
from shelf.gateway.clients import Context
from shelf.gateway.uris import Uris
from shelf.host.calls import GATEWAY_CLIENT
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

    async def announce_unasked(self, feed: ChangeFeed, context: Context) -> None:
        """The older protocol's way. It runs from the handshake until the connection's end cancels it."""
        unsent: dict[str, Any] = {}  # by their text, so a burst of one change is announced once
        changed = asyncio.Event()

        def note(news: Announcement) -> None:
            unsent[repr(news)] = (
                news if isinstance(news, types.Notification) else event_to_notification(news, {})
            )
            changed.set()

        feed.subscribe(note)
        self.feeds.add(feed)
        try:
            while await changed.wait():
                changed.clear()
                for key in list(unsent):
                    await context.session.send_notification(unsent.pop(key))
        finally:
            self.feeds.discard(feed)
