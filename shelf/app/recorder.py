"""Turns events into entries of the feed. A live request and a replay both come this way."""

import time
from functools import partial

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
from shelf.app.feed import Feed
from shelf.app.masking import handle
from shelf.app.wire import Wire
from shelf.host.calls import (
    PERSON,
    QUIET_LEVELS,
    ApprovalNeeded,
    Call,
    CallDecided,
    CallEvent,
    CallFinished,
    CallProgressed,
    CallStarted,
    QuestionAnswered,
    QuestionAsked,
    ServerLogged,
)
from shelf.host.client.repair import as_json
from shelf.host.results import Result
from shelf.host.secrets import Secrets
from shelf.host.tool import Json

ANSWERS = {"accept": "answered", "decline": "declined", "cancel": "cancelled"}
APPROVAL = "approval"
MAX_LOG_LINES, MAX_LOG_CHARS = 10, 2_000


class CallCards:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._open: dict[str | None, Json] = {}  # by call id
        self._inside: dict[str | None, dict[str, Json]] = {}  # by call id, then APPROVAL or a question's id

    def entry_id(self, call_id: str | None) -> int | None:
        return self._open[call_id]["id"] if call_id in self._open else None

    def inside(self, call_id: str | None, key: str) -> Json | None:
        return self._inside.get(call_id, {}).get(key)

    def on_event(self, event: CallEvent) -> None:
        if isinstance(event, CallStarted):
            self._start(event.call)
        if (entry := self._open.get(event.call.id)) is None:
            return
        update, inside = self._feed.update, self._inside[event.call.id]
        add_inside = partial(self._feed.add, parent=entry["id"], state="open")
        if tool := event.call.tool:
            # With its name, since a saved call's server may have left the shelf.
            entry.update(server=handle(tool.server_id), owner=tool.server_id)
        elif event.call.started:
            entry.update(owner="host")
        match event:
            case ApprovalNeeded(_, reason):
                update(entry, state="held")
                inside[APPROVAL] = add_inside("approval", reason=reason)
            case CallDecided(call, decision):
                update(entry, state="running" if call.started else "refused")
                if approval := inside.get(APPROVAL):
                    update(approval, is_allowed=call.started, decision=decision.reason)
            case QuestionAsked(_, id, message):
                inside[id] = add_inside("question", server=entry.get("server"), message=message)
            case QuestionAnswered(_, id, action):
                update(inside[id], state=ANSWERS[action])
            case CallProgressed(_, done, total, message):
                update(entry, progress={"done": done, "total": total, "message": message})
            case ServerLogged(_, level) if level not in QUIET_LEVELS:
                update(entry, log=[*entry["log"], event.line[:MAX_LOG_CHARS]][-MAX_LOG_LINES:])
            case CallFinished(call):
                self._close(call.id, **outcome(call))

    def abandon(self) -> None:
        """For a saved conversation's calls that have no end, because the host died during them."""
        for call_id, entry in list(self._open.items()):
            if not entry["by_hand"]:
                self._close(call_id, state="lost" if entry["state"] == "running" else "refused")

    def _start(self, call: Call) -> None:
        self._open[call.id] = self._feed.add(
            "call",
            parent=self.entry_id(call.parent),
            state="pending",
            name=call.name,
            by_hand=call.agent == PERSON,
            arguments=as_json(call.arguments),
            log=[],
        )
        self._inside[call.id] = {}

    def _close(self, call_id: str | None, **fields: object) -> None:
        self._feed.update(self._open.pop(call_id), progress=None, **fields)
        for entry in self._inside.pop(call_id).values():
            if entry["state"] == "open" and "decision" not in entry:
                self._feed.update(entry, state="withdrawn")


def outcome(call: Call) -> Json:
    assert call.result
    ended = "stopped" if call.interrupted else "failed" if call.result.is_error else "done"
    return {
        "state": ended if call.started else "refused",
        "result": blocks_view(call.result.content),
        "for_person": blocks_view(call.result.for_person) if call.result.for_person else None,
        "seconds": call.seconds if call.started else None,
    }


def blocks_view(blocks: list[Json]) -> Json:
    images = [block["source"] for block in blocks if block["type"] == "image"]
    return {
        "text": Result(blocks).text,  # which says where each image stood
        "images": [{"src": f"data:{image['media_type']};base64,{image['data']}"} for image in images],
    }


class Recorder:
    def __init__(self, feed: Feed, secrets: Secrets) -> None:
        self.cards = CallCards(feed)
        self.wire = Wire(feed)
        self.activity = ""  # what the latest request is waiting for
        self.activity_since = time.monotonic()  # when that last moved on
        self._feed = feed
        self._secrets = secrets
        self._replies: dict[str | None, Json] = {}  # by parent id, which is None for the main agent

    def on_event(self, event: Event) -> None:
        self.wire.on_event(event)
        match event:
            case Notice(_, text, parent):
                latest: Json = next(reversed(self._feed.entries.values()), {})
                if latest.get("text") != text:  # a long wait repeats itself, and gets one line
                    self._feed.add("note", parent=self.cards.entry_id(parent), text=text)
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
            case CallStarted(call) if call.agent != PERSON:
                self.set_activity("Waiting for tools")
            case CallFinished(call):
                self._end_reply(call.id, is_cut_off=True)  # a sub-agent's, if it was stopped
        if isinstance(event, CallEvent):
            self.cards.on_event(event)

    def set_activity(self, activity: str) -> None:
        self.activity, self.activity_since = activity, time.monotonic()
        self._feed.changed.set()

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
