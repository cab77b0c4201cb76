"""One browser tab: its conversation, its switches and the calls that it has under way."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from shelf.agent.approvals import Gate
from shelf.agent.conversation import Conversation, opening_messages
from shelf.agent.events import Event, RequestFinished, RequestStarted
from shelf.agent.saved.past import tool_changes
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Summary
from shelf.app.asker import Asker
from shelf.app.feed import IDS, Feed
from shelf.app.recorder import Recorder
from shelf.app.replay import Replay
from shelf.app.state import AppState
from shelf.app.tasks import Tasks
from shelf.errors import ShelfError, UsageError
from shelf.host.results import Result
from shelf.host.tool import Json, Tool

SLOW_SERVER_SECONDS = 5.0  # how long a new conversation waits for servers that are still connecting
MAX_UNDER_WAY = 16
SWITCH_NAMES = {"namespacing": "Namespacing", "search": "Search mode", "delegate": "Delegation"}
Attached = dict[int, tuple[str, Result]]  # by id, each with its title


class Tab:
    def __init__(self, app: AppState) -> None:
        self.app = app
        self.feed = Feed()
        self.tasks = Tasks()
        self.switches = {"namespacing": True, "search": app.search, "delegate": app.delegate}
        self.shelf_is_stale = True  # whether the page needs the shelf sent again
        self.has_been_used = False
        self.attached: Attached = {}
        self.calls: dict[int, asyncio.Task[Any]] = {}  # those by hand that are under way, by their cards' ids
        self.form: Json = {}  # kept here for a reload, since a browser writes its storage to disk
        self.recorder = Recorder(self.feed, app.host.secrets)
        self.asker = Asker(app.host, self.feed, self.recorder.cards)
        self.replay: Replay | None = None  # while there is one, the page shows it in the feed's place
        self._tools = self.offered()
        self._conversation: Conversation | None = None
        self._saver: Saver | None = None
        self._released: Summary | None = None  # the saved conversation, as it was when the page left
        self._request: asyncio.Task[None] | None = None  # while the model is answering
        self._ending: RequestFinished | None = None  # of the latest request

    @property
    def activity(self) -> str | None:
        return self.recorder.activity if self._request else None

    @property
    def saved_id(self) -> int | None:
        return self._saver.id if self._saver else None

    @property
    def can_resume(self) -> bool:
        return bool(self._saver and self._saver.past.unfinished) and not self._request

    def on_event(self, event: Event) -> None:
        if isinstance(event, RequestFinished):
            self._ending = event
        if not isinstance(event, RequestStarted):  # `ask` has shown it, without waiting for the servers
            self.recorder.on_event(event)

    def offered(self) -> Mapping[str, Tool]:
        """What the model would be offered now, by the names that it would see."""
        offered = self.app.host.offered
        return offered if self.switches["namespacing"] else {tool.name: tool for tool in offered.values()}

    # What the person does

    def ask(self, text: str) -> None:
        results = [result for _, result in self.attached.values()]
        opening_messages(text, results)  # what it refuses stays in the message box
        self._begin_request(lambda conversation: conversation.ask(text, attach=results), self.attached)
        self.recorder.on_event(RequestStarted(text, [title for title, _ in self.attached.values()]))
        self.attached = {}

    def resume(self) -> None:
        self._begin_request(Conversation.resume, {})

    def attach(self, title: str, result: Result) -> None:
        """Send a resource that was read, or a prompt that was filled in, along with the next message."""
        self.attached[next(IDS)] = title, result
        self.feed.changed.set()

    def detach(self, id: int) -> None:
        self.attached.pop(id, None)
        self.feed.changed.set()

    def stop(self, card_id: int | None = None) -> None:
        """Stop one call by hand or, with no id, the model's request."""
        if task := self.calls.get(card_id) if card_id else self._request:
            task.cancel()

    def new_conversation(self) -> None:
        self._require_idle()
        self.close_replay()
        if self._conversation or self._saver:
            self.reset_conversation("The model no longer sees what is above.")

    def continue_saved(self, saved_id: int) -> None:
        self._require_idle()
        if not self.app.is_saving:
            raise UsageError("Saving is switched off, so a saved conversation can't go on.")
        self.app.store.summary(saved_id)  # if it has been deleted, this raises before any tab gives it up
        if saved_id != self.saved_id:
            self.app.release(saved_id)
            events, saver = self.app.store.events(saved_id), Saver(self.app.store, self.app.host, saved_id)
            self.end_conversation()
            self._saver, self._tools, self.has_been_used = saver, self.offered(), True
            self.feed.add("divider", title="Saved conversation.", text="The model sees what is below.")
            for event in events:
                self.recorder.on_event(event)
            self.recorder.cards.abandon()
        self.close_replay()

    def delete_saved(self, saved_id: int) -> None:
        self.app.store.delete(saved_id)
        if self.replay and self.replay.summary.id == saved_id:
            self.close_replay()

    def open_replay(self, saved_id: int) -> None:
        if self.tasks.running:
            raise UsageError("Something is still under way. Wait for it, or press Stop.")
        self.replay = Replay(self.app.store, saved_id, self.app.host.secrets, self.feed.changed)

    def close_replay(self) -> None:
        self.replay = None
        self.feed.changed.set()

    def switch(self, name: str, on: bool) -> None:
        if name == "namespacing":
            self.app.require_toys()
        self._require_idle()
        if self.switches[name] != on:
            self.switches[name] = on
            self.close_replay()
            self.reset_conversation(
                f"{SWITCH_NAMES[name]} is {'on' if on else 'off'}, which changes the tool list."
            )
            self.shelf_changed()

    # A conversation's tools are frozen, so a change to them starts another

    def shelf_changed(self) -> None:
        self.shelf_is_stale = True
        self.feed.changed.set()
        if self._request or self.offered() == self._tools:  # a request under way is left to finish
            return
        if self.app.starting and self._conversation is None:
            self._tools = self.offered()
        else:
            self.reset_conversation(tool_changes(self._tools, self.offered()))

    def reset_conversation(self, why: str) -> None:
        self.end_conversation()
        self._tools = self.offered()
        self.feed.add("divider", title="New conversation.", text=why)

    def end_conversation(self) -> None:
        if self._saver:
            self._saver.close()
        self._conversation = self._saver = self._released = None

    # While no page shows a saved conversation, a terminal may go on with it

    def release_saved(self) -> None:
        if self._saver and self._saver.id:
            with suppress(ShelfError):  # it has been deleted
                self._released = self.app.store.summary(self._saver.id)
            self._saver.close()

    def reclaim_saved(self) -> None:
        released, self._released = self._released, None
        if released is None:
            return
        with suppress(ShelfError):
            if self.app.store.summary(released.id) == released:
                self.app.store.claim(released.id)
                return
        self.reset_conversation("The one above was continued or deleted while this tab was closed.")

    # The work

    def start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None]:
        if len(self.tasks.running) >= MAX_UNDER_WAY:
            raise UsageError(f"{MAX_UNDER_WAY} calls are under way already. Wait for them, or press Stop.")
        self.has_been_used = True
        self.close_replay()
        return self.tasks.start(work())

    def _begin_request(self, run: Callable[[Conversation], Awaitable[object]], attached: Attached) -> None:
        async def answer() -> None:
            self._conversation = self._conversation or await self._new_conversation()
            await run(self._conversation)

        self._require_idle()
        self._request = self.start(answer)
        self._request.add_done_callback(partial(self._request_ended, attached))
        self._ending = None
        self.recorder.set_activity("Starting")

    def _request_ended(self, attached: Attached, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if self._ending is None:  # it never got as far as the conversation
            said = str(error) if isinstance(error, ShelfError) else f"The request failed: {error!r}"
            self.on_event(RequestFinished("error" if error else "interrupted", said, is_kept=False))
        if self._ending and not self._ending.is_kept:
            self.attached = attached | self.attached
        self._request = None
        self.feed.changed.set()
        if self.offered() != self._tools:
            self.shelf_changed()

    async def _new_conversation(self) -> Conversation:
        app, was_starting = self.app, self.app.starting
        host, model = await app.open_host(), await asyncio.shield(app.model_opening)
        self.recorder.set_activity("Waiting for servers to connect")
        with suppress(TimeoutError):
            await asyncio.wait_for(app.settled(), None if app.toys else SLOW_SERVER_SECONDS)
        if late := [id for id, status in host.servers.items() if status.state == "connecting"]:
            self.feed.add("note", text=f"Going on without what is still connecting: {', '.join(late)}.")
        if self.offered() != self._tools and not was_starting:
            self.feed.add("note", text=tool_changes(self._tools, self.offered()))
        self._tools = self.offered()
        if app.is_saving and self._saver is None:
            self._saver = Saver(app.store, host)
        return Conversation(
            host,
            model,
            tools=self._tools,
            system=app.system,
            saver=self._saver,
            gate=Gate(host, self.asker.approve, allow=app.allow),
            limits=app.limits,
            search=self.switches["search"],
            delegate=self.switches["delegate"],
            ask_person=self.asker.answer,
            on_event=self.on_event,
        )

    def _require_idle(self) -> None:
        if self._request:
            raise UsageError("The model is still answering. Wait for it, or press Stop.")
