"""Who is behind a request, and what a client of the older protocol sets for its whole connection."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial

from mcp import types
from mcp.shared.subscriptions import ResourceUpdated

from shelf.errors import UsageError
from shelf.gateway.changes import ChangeFeed, Changes
from shelf.gateway.clients import Caller, ClientState, Context, is_newer
from shelf.host.calls import CallQueue
from shelf.host.host import Host
from shelf.host.tool import Tool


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
        """Runs from the handshake until the connection's end cancels it."""
        key, session = id(context.session.client_params), self._sole or ClientState()
        if key in self._open:
            return
        feed = ChangeFeed(partial(self._listed, session), session.visits)
        self._open[key] = session, feed
        if self._sole:
            self._relay_between_calls(Caller(context, session))
        telling = asyncio.create_task(self.roots_changed(context, params))  # some asked before it was here
        try:
            await self._changes.announce_unasked(feed, context)
        finally:
            telling.cancel()
            del self._open[key]
            self._relay_between_calls(None)
            for subscription in list(session.subscriptions.values()):
                await subscription.aclose()

    def _relay_between_calls(self, caller: Caller | None) -> None:
        for server_id in self._host.servers:
            self._host.connection(server_id).calls.between_calls = caller

    async def roots_changed(self, context: Context, params: object) -> None:
        """Only for a sole client. With several, nobody could say whose roots a server then asks for."""
        if not (
            self._sole and context.session.client_capabilities and context.session.client_capabilities.roots
        ):
            return
        for server in map(self._host.connection, self._host.servers):
            with suppress(Exception):  # one that is still starting, or has gone, will ask when it is up
                if server.spec.client_roots and server.session and server.session.era == "older":
                    await server.session.client.session.send_notification(
                        types.RootsListChangedNotification()
                    )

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
