"""Hearing of a server's changes. The older protocol announces them unasked, the newer on a stream."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp import Client, types
from mcp.shared.subscriptions import (
    SUBSCRIPTION_ID_META_KEY,
    PromptsListChanged,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
    event_from_wire,
)

LISTEN_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60.0
OnNotice = Callable[[ServerEvent], None]


def notice_of(message: Any) -> ServerEvent | None:
    """What one of the older protocol's notifications says has changed."""
    if not isinstance(message, types.Notification):
        return None
    if SUBSCRIPTION_ID_META_KEY in (getattr(message.params, "meta", None) or {}):
        return None  # its stream delivers it too
    return event_from_wire(message.method, {"uri": getattr(message.params, "uri", None)})


async def listen(client: Client, on_notice: OnNotice, ready: asyncio.Event, **wanted: Any) -> None:
    """Keep a stream open until cancelled. `ready` is set once the first has opened, or failed to."""
    pause = LISTEN_SECONDS
    while True:
        with suppress(Exception):
            async with client.listen(**wanted) as changes:
                if ready.is_set():  # for whatever changed while nobody listened
                    for missed in (ToolsListChanged(), PromptsListChanged(), ResourcesListChanged()):
                        on_notice(missed)
                ready.set()
                async for event in changes:
                    pause = LISTEN_SECONDS
                    on_notice(event)
        ready.set()
        on_notice(ToolsListChanged())  # listing again also shows whether the server is still there
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


async def follow_lists(client: Client, on_notice: OnNotice, ready: asyncio.Event) -> None:
    wanted = {
        f"{kind}_list_changed": True
        for kind in ("tools", "prompts", "resources")
        if getattr(getattr(client.server_capabilities, kind), "list_changed", False)
    }
    if client.session.discover_result and wanted:
        await listen(client, on_notice, ready, **wanted)
    ready.set()


async def follow_resource(client: Client, uri: str, on_notice: OnNotice, ready: asyncio.Event) -> None:
    """Hold a subscription to one resource until cancelled."""
    if client.session.discover_result:
        return await listen(client, on_notice, ready, resource_subscriptions=[uri])
    subscribe = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
    await client.session.send_request(subscribe, types.EmptyResult)
    ready.set()
    try:
        await asyncio.Future()
    finally:
        with suppress(Exception):
            unsubscribe = types.UnsubscribeRequest(params=types.UnsubscribeRequestParams(uri=uri))
            await client.session.send_request(unsubscribe, types.EmptyResult, request_read_timeout_seconds=1)
