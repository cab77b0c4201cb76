"""Turns events into entries of the feed. A live request and a replay both come this way."""

import time

from shelf.agent.events import (
    ConversationOpened,
    Event,
    Notice,
    ReplyFinished,
    RequestFinished,
    RequestStarted,
    TextArrived,
    TurnEnded,
    TurnStarted,
)
from shelf.app.call_cards import CallCards
from shelf.app.feed import Feed
from shelf.app.wire import Wire
from shelf.host.calls import PERSON, CallEvent, CallFinished, CallStarted
from shelf.host.secrets import Secrets
from shelf.host.tool import Json


class Recorder:
    def __init__(self, feed: Feed, secrets: Secrets) -> None:
        self.cards = CallCards(feed)
        self.wire = Wire(feed)
        self.activity = ""  # what the latest request is waiting for
        self.activity_since = time.monotonic()  # when that last moved on
        self._feed = feed
        self._secrets = secrets
        self._replies: dict[str | None, Json] = {}  # by parent id, which is None for the main agent
        self._note: Json | None = None  # the latest notice, until anything else happens

    def on_event(self, event: Event) -> None:
        self.wire.on_event(event)
        if isinstance(event, Notice):
            return self._notice(event)
        self._note = None
        match event:
            case ConversationOpened():
                self.cards.abandon()
            case RequestStarted(text, attached):
                self._feed.add("asked", text=text, attached=list(attached))
            case TurnStarted():
                self.set_activity("Waiting for the model")
            case TextArrived(agent, text, parent):
                self.set_activity("Answering")
                self._write_reply(agent, text, parent)
            case TurnEnded(_, str(), parent):
                self.set_activity("Waiting for the model")
                self._end_reply(parent, is_cut_off=True)
            case ReplyFinished(agent, text, parent):
                if parent not in self._replies:  # a saved conversation has no pieces
                    self._write_reply(agent, text, parent)
                self._end_reply(parent, is_cut_off=False)
            case RequestFinished():
                self._request_finished(event)
        if isinstance(event, CallEvent):
            self._call_event(event)

    def set_activity(self, activity: str) -> None:
        self.activity, self.activity_since = activity, time.monotonic()
        self._feed.changed.set()

    def _call_event(self, event: CallEvent) -> None:
        if isinstance(event, CallFinished):
            self._end_reply(event.call.id, is_cut_off=True)  # a sub-agent's, if it was stopped
        elif isinstance(event, CallStarted) and event.call.agent != PERSON:
            self.set_activity("Waiting for tools")
        self.cards.on_event(event)

    def _notice(self, notice: Notice) -> None:
        """A long wait repeats itself, and gets one line."""
        if not (self._note and self._note["text"] == notice.text):
            self._note = self._feed.add("note", parent=self.cards.entry_id(notice.parent), text=notice.text)

    def _write_reply(self, agent: str, text: str, parent: str | None) -> None:
        from shelf.app.markdown import StreamedMarkdown  # the page is served sooner without the parser

        if parent not in self._replies and text.strip():
            self._replies[parent] = self._feed.add(
                "said",
                parent=self.cards.entry_id(parent),
                agent=agent,
                markdown=StreamedMarkdown(self._secrets),
            )
        if entry := self._replies.get(parent):
            entry["markdown"].text += text
            self._feed.update(entry)

    def _end_reply(self, parent: str | None, *, is_cut_off: bool) -> None:
        if entry := self._replies.pop(parent, None):
            self._feed.update(entry, state="dropped" if is_cut_off else "done")

    def _request_finished(self, ending: RequestFinished) -> None:
        self._end_reply(None, is_cut_off=True)
        problem = None
        if ending.stop_reason == "interrupted":
            self._feed.add("note", text="Stopped.")
        elif ending.stop_reason == "error":
            self._feed.add("error", text=ending.problem)
        else:
            problem = ending.problem
        if ending.warning:
            self._feed.add("note", text=ending.warning)
        if ending.budget:
            self._feed.add("budget", **ending.budget, problem=problem)
