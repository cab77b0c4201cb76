"""The one connection between a page and its tab: commands come in, and changes go out.

It is a WebSocket because a browser allows only six HTTP streams to one address, across all its tabs.
"""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from shelf.app.by_hand import run_shelf_command
from shelf.app.masking import handle, outgoing
from shelf.app.state import FORGETFUL_SERVER, AppState
from shelf.app.tab import Tab
from shelf.app.tasks import Tasks
from shelf.app.views import kept_form_view, saved_view, shelf_view
from shelf.errors import ShelfError, UsageError
from shelf.host.tool import Json

HANDOVER_SECONDS = 1.5  # how long a reloaded page waits for its old connection to end
GRACE_SECONDS = 5.0  # how long a request outlives its page, in case that was a reload
MAX_ABANDONED = 8
MAX_COMMAND_BYTES = 2**20
FRAME_SECONDS = 0.03  # changes that come faster than this are sent together


class Tabs:
    def __init__(self, app: AppState) -> None:
        self._app = app
        self._tabs: dict[str, Tab] = {}
        self._watched: dict[str, asyncio.Event] = {}  # each is set when its page leaves
        self._abandoned: dict[str, asyncio.Task[None]] = {}  # oldest first
        app.on_change, app.release = self._shelf_changed, self._release

    @asynccontextmanager
    async def watch(self, tab_id: str) -> AsyncIterator[tuple[str, Tab]]:
        """The tab of that id if no page has it, and otherwise a new one: a duplicated page copies the id."""
        if left := self._watched.get(tab_id):
            with suppress(TimeoutError):
                await asyncio.wait_for(left.wait(), HANDOVER_SECONDS)
        if leaving := self._abandoned.pop(tab_id, None):
            leaving.cancel()
            self._tabs[tab_id].reclaim_saved()
        else:
            tab_id = secrets.token_hex(16)
            self._tabs[tab_id] = Tab(self._app)
        tab = self._tabs[tab_id]
        self._watched[tab_id] = asyncio.Event()
        try:
            yield tab_id, tab
        finally:
            self._watched.pop(tab_id).set()
            self._abandoned[tab_id] = self._app.tasks.start(leave(tab))
            if len(self._abandoned) > MAX_ABANDONED:
                # Someone may come back for a conversation, so the empty ones go first.
                forgotten = min(list(self._abandoned)[:-1], key=lambda id: self._tabs[id].has_been_used)
                del self._abandoned[forgotten]
                self._tabs.pop(forgotten).tasks.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(tab.tasks.close() for tab in self._tabs.values()))
        for tab in self._tabs.values():
            tab.end_conversation()

    def _release(self, saved_id: int) -> None:
        for tab in self._tabs.values():
            if tab.saved_id == saved_id:
                if tab.activity:
                    raise UsageError("The model is still answering in that conversation. Stop it first.")
                tab.reset_conversation("The one above goes on in another tab.")

    def _shelf_changed(self) -> None:
        for tab in self._tabs.values():
            tab.shelf_changed()


async def leave(tab: Tab) -> None:
    """The page has gone. If it comes back, this is cancelled."""
    await tab.tasks.wait(GRACE_SECONDS)
    tab.tasks.cancel()
    await tab.tasks.wait()  # so that the request's end is saved
    tab.release_saved()


async def channel(tabs: Tabs, socket: WebSocket) -> None:
    await socket.accept()
    async with tabs.watch(socket.query_params.get("tab", "")) as (tab_id, tab):
        await send(socket, tab, {"kind": "hello", "id": tab_id, "max_bytes": MAX_COMMAND_BYTES})
        tab.shelf_is_stale = True
        tab.feed.changed.set()
        sending = Tasks()
        sending.start(send_changes(socket, tab))
        try:
            while (message := await socket.receive())["type"] == "websocket.receive":
                # A task for each, so that Stop is never stuck behind a slow command.
                sending.start(send_reply(socket, tab, message.get("text") or ""))
                await asyncio.sleep(0)  # it starts before the next is read, or the page's leaving cancels it
        finally:
            sending.cancel()


async def send(socket: WebSocket, tab: Tab, message: Json) -> None:
    text = json.dumps(outgoing(message, tab.app.host.secrets))
    with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone, as `receive` is about to say
        await socket.send_text(text)


async def send_changes(socket: WebSocket, tab: Tab) -> None:
    changed, shown = tab.feed.changed, None
    while await changed.wait():
        changed.clear()
        feed = tab.replay.feed if tab.replay else tab.feed
        is_snapshot = feed is not shown
        changes: Json = {
            "kind": "changes",
            "status": status_view(tab),
            "shelf": shelf_view(tab) if tab.shelf_is_stale else None,
            "form": kept_form_view(tab) if shown is None else None,
            "is_snapshot": is_snapshot,
            "entries": feed.take_unsent(is_snapshot=is_snapshot),
            "oldest": next(iter(feed.entries), None),
        }
        tab.shelf_is_stale, shown = False, feed
        await send(socket, tab, changes)
        await asyncio.sleep(FRAME_SECONDS)


def status_view(tab: Tab) -> Json:
    app = tab.app
    return {
        "model": app.model.label if app.model else "the practice model (loading)",
        "toys": app.toys,
        "forgetful_server": {"id": handle(FORGETFUL_SERVER)},
        "switches": tab.switches | {"forgetful": app.forgetful},
        "activity": tab.activity,
        "quiet_seconds": time.monotonic() - tab.recorder.activity_since,
        "attached": [{"id": id, "title": title} for id, (title, _) in tab.attached.items()],
        "is_saving": app.is_saving,
        "can_resume": tab.can_resume,
        "replay": tab.replay and tab.replay.view(),
    }


async def send_reply(socket: WebSocket, tab: Tab, text: str) -> None:
    reply: Json = {"kind": "reply"}
    try:
        command = json.loads(text)
        reply["to"] = int(command["n"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return await send(socket, tab, reply | {"error": 'A command is a JSON object with a number, "n".'})
    try:
        reply["value"] = await run_command(tab, command)
    except ShelfError as error:
        reply["error"] = str(error)
    await send(socket, tab, reply)


async def run_command(tab: Tab, command: Json) -> Any:
    app = tab.app
    match command:
        case {"do": "ask", "text": str(text)}:
            tab.ask(text)
        case {"do": "stop"}:
            tab.stop()
        case {"do": "stop call", "card": int(card_id)}:
            tab.stop(card_id)
        case {"do": "resume"}:
            tab.resume()
        case {"do": "new"}:
            tab.new_conversation()
        case {"do": "detach", "id": int(id)}:
            tab.detach(id)
        case {"do": "list saved"}:
            return saved_view(tab)
        case {"do": "continue", "id": int(id)}:
            tab.continue_saved(id)
        case {"do": "delete", "id": int(id)}:
            tab.delete_saved(id)
        case {"do": "replay", "id": int(id)}:
            tab.open_replay(id)
        case {"do": "step", "step": int(step)}:
            if tab.replay:
                tab.replay.go_to(step)
        case {"do": "close replay"}:
            tab.close_replay()
        case {"do": "answer", "entry": int(entry_id), "with": answer}:
            tab.asker.reply(entry_id, answer)
        case {"do": "switch", "name": "forgetful", "on": bool(on)}:
            app.show_forgetful_jar(on)
        case {"do": "switch", "name": str(name), "on": bool(on)} if name in tab.switches:
            tab.switch(name, on)
        case {"do": "wire", "turn": int(turn_id)}:
            return tab.recorder.wire.view(turn_id)
        case _:
            return await run_shelf_command(tab, command)
    return None
