"""Which conversation belongs to which browser tab, and what becomes of it when the tab goes away."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from shelf.app.state import AppState
from shelf.app.tab import Tab
from shelf.errors import UsageError

HANDOVER_SECONDS = 1.5  # how long a reloaded page waits for its old connection to end
GRACE_SECONDS = 5.0  # how long a request outlives its page, in case that was a reload
MAX_ABANDONED = 8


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
                self._forget(min(list(self._abandoned)[:-1], key=lambda id: self._tabs[id].has_been_used))

    async def close(self) -> None:
        await asyncio.gather(*(tab.tasks.close() for tab in self._tabs.values()))
        for tab in self._tabs.values():
            tab.end_conversation()

    def _forget(self, tab_id: str) -> None:
        del self._abandoned[tab_id]
        self._tabs.pop(tab_id).tasks.cancel()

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
