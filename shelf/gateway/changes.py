"""Telling clients that the list of tools has changed, in both protocol eras."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.subscriptions import ServerEvent, ToolsListChanged

from shelf.host.tool import Tool

Listener = Callable[[ServerEvent], None]


class Changes:
    """The SDK's `SubscriptionBus`. A client of the newer protocol subscribes through `ListenHandler`."""

    def __init__(self, listed: Callable[[], Mapping[str, Tool]]) -> None:
        self._listed = listed
        self._last_seen: dict[Listener, Mapping[str, Tool]] = {}

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        def unsubscribe() -> None:
            self._last_seen.pop(listener, None)

        self._last_seen[listener] = self._listed()
        return unsubscribe

    async def publish(self, event: ServerEvent) -> None:
        self.check()

    def check(self) -> None:
        """Announce only what a client could notice: a hidden tool's change is none of its business."""
        for listener, before in tuple(self._last_seen.items()):
            if (now := self._listed()) != before:
                self._last_seen[listener] = now
                listener(ToolsListChanged())

    async def announce_unasked(self, context: ServerRequestContext[Any], params: object) -> None:
        """The older protocol's way. It runs from the handshake until the connection's end cancels it."""
        changed = asyncio.Event()
        unsubscribe = self.subscribe(lambda event: changed.set())
        try:
            while await changed.wait():
                changed.clear()
                await context.session.send_tool_list_changed()
        finally:
            unsubscribe()
