"""The entries of a call: its card, and inside that its approval and its server's questions."""

from dataclasses import dataclass, field

from shelf.app.feed import Feed
from shelf.app.masking import handle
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
from shelf.host.tool import Json

ANSWERS = {"accept": "answered", "decline": "declined", "cancel": "cancelled"}
APPROVAL = "approval"
MAX_LOG_LINES, MAX_LOG_CHARS = 10, 2_000


@dataclass
class Card:
    entry: Json
    inside: dict[str, Json] = field(default_factory=dict)  # by APPROVAL, or by a question's id


class CallCards:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._open: dict[str, Card] = {}  # by call id

    def entry_id(self, call_id: str | None) -> int | None:
        return self._open[call_id].entry["id"] if call_id in self._open else None

    def inside(self, call_id: str | None, key: str) -> Json | None:
        return self._open[call_id].inside.get(key) if call_id in self._open else None

    def on_event(self, event: CallEvent) -> None:
        if isinstance(event, CallStarted):
            self._start(event.call)
        if (card := self._open.get(event.call.id)) is None:
            return
        update, entry = self._feed.update, card.entry
        if tool := event.call.tool:
            # With its name, since a saved call's server may have left the shelf.
            entry.update(server=handle(tool.server_id), owner=tool.server_id)
        elif event.call.started:
            entry.update(owner="host")
        match event:
            case ApprovalNeeded(_, reason):
                update(entry, state="held")
                self._add_inside(card, APPROVAL, "approval", reason=reason)
            case CallDecided(call, decision):
                update(entry, state="running" if call.started else "refused")
                if approval := card.inside.get(APPROVAL):
                    update(approval, is_allowed=call.started, decision=decision.reason)
            case QuestionAsked(_, id, message):
                self._add_inside(card, id, "question", server=entry.get("server"), message=message)
            case QuestionAnswered(_, id, action):
                update(card.inside[id], state=ANSWERS[action])
            case CallProgressed(_, done, total, message):
                update(entry, progress={"done": done, "total": total, "message": message})
            case ServerLogged(_, level) if level not in QUIET_LEVELS:
                update(entry, log=[*entry["log"], event.line[:MAX_LOG_CHARS]][-MAX_LOG_LINES:])
            case CallFinished(call):
                self._close(call.id, **outcome(call))

    def abandon(self) -> None:
        """For a saved conversation's calls that have no end, because the host died during them."""
        for call_id, card in list(self._open.items()):
            if not card.entry["by_hand"]:
                self._close(call_id, state="lost" if card.entry["state"] == "running" else "refused")

    def _start(self, call: Call) -> None:
        entry = self._feed.add(
            "call",
            parent=self.entry_id(call.parent),
            state="pending",
            name=call.name,
            by_hand=call.agent == PERSON,
            arguments=as_json(call.arguments),
            log=[],
        )
        self._open[call.id] = Card(entry)

    def _add_inside(self, card: Card, key: str, kind: str, **fields: object) -> None:
        card.inside[key] = self._feed.add(kind, parent=card.entry["id"], state="open", **fields)

    def _close(self, call_id: str, **fields: object) -> None:
        card = self._open.pop(call_id)
        self._feed.update(card.entry, progress=None, **fields)
        for entry in card.inside.values():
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
