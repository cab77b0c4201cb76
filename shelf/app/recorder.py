"""Turns events into entries of the transcript, and keeps each turn for the wire."""

import json
from typing import NamedTuple

from shelf.agent.conversation import Answer
from shelf.agent.events import Event, Notice, TextArrived, TurnStarted
from shelf.app.masking import Mask, handle
from shelf.app.transcript import Transcript
from shelf.app.wire import Wire
from shelf.host.calls import PERSON, Call, CallDecided, CallFinished, CallStarted
from shelf.host.results import Result
from shelf.host.tool import Json


class Card(NamedTuple):
    """The entries of a call that is under way."""

    entry: Json
    turn: Json


class Recorder:
    def __init__(self, transcript: Transcript, mask: Mask) -> None:
        self.wire = Wire()
        self._transcript = transcript
        self._mask = mask
        self._cards: dict[str, Card] = {}  # by call id
        self._turn_count = 0
        # These last for one request. They go by parent id, which is None for the main agent.
        self._turns: dict[str | None, Json] = {}
        self._speech: dict[str | None, tuple[Json, str]] = {}

    def on_event(self, event: Event) -> None:
        match event:
            case TurnStarted(agent, request, parent):
                self._finish_speech(parent)
                self._turn_count += 1
                self._turns[parent] = self._add_turn(agent, request)
            case TextArrived(agent, text, parent):
                self._text_arrived(agent, text, parent)
            case Notice(_, text, parent):
                self._finish_speech(parent)
                self._transcript.add("note", parent=self.card_for(parent), text=text)
            case CallStarted(call):
                self._call_started(call)
            case CallDecided(call):
                self._update(call)
            case CallFinished(call):
                self._call_finished(call)

    def request_ended(self, answer: Answer | None, estimated: bool = False) -> None:
        if answer and not answer.problem:
            self._finish_speech(None)
        self._turns.clear()
        self._speech.clear()
        if answer:
            budget = answer.budget
            self._transcript.add(
                "budget",
                rows=budget.table(),
                used=budget.used,
                limits=budget.limits,
                estimated=estimated,
                problem=answer.problem,
            )

    def card_for(self, call_id: str | None) -> int | None:
        """The entry inside which something about this call belongs."""
        return self._cards[call_id].entry["id"] if call_id in self._cards else None

    def _call_started(self, call: Call) -> None:
        if call.agent == PERSON:
            turn = self._add_turn(PERSON, None)
        else:
            self._finish_speech(call.parent)
            turn = self._turns[call.parent]
        entry = self._transcript.add(
            "call",
            parent=self.card_for(call.parent),
            state="running",
            name=call.name,
            by_hand=call.agent == PERSON,
            arguments=json.dumps(call.arguments, ensure_ascii=False),
        )
        self._cards[call.id] = Card(entry, turn)
        self._update(call)
        self._transcript.update(turn, calls=turn["calls"] + 1)

    def _update(self, call: Call, **fields: object) -> None:
        entry, turn = self._cards[call.id]
        self._transcript.update(entry, server=call.tool and handle(call.tool.server_id), **fields)
        self.wire.set_call(turn["id"], call)

    def _call_finished(self, call: Call) -> None:
        assert call.result
        if not call.result.is_error:
            self._finish_speech(call.id)
        shown = Result([*call.result.content, *call.result.for_person])
        images = [block["source"] for block in shown.content if block["type"] == "image"]
        self._update(
            call,
            state="refused" if not call.started else "failed" if call.result.is_error else "done",
            result=shown.text,
            images=[f"data:{image['media_type']};base64,{image['data']}" for image in images],
            seconds=call.seconds if call.started else None,
        )
        turn = self._cards.pop(call.id).turn
        self._transcript.update(turn, finished=turn["finished"] + 1)

    def _add_turn(self, agent: str, request: Json | None) -> Json:
        turn = self._transcript.add("turn", agent=agent, calls=0, finished=0)
        if request:
            tools, messages = len(request.get("tools", ())), len(request["messages"])
            self._transcript.update(turn, number=self._turn_count, tools=tools, messages=messages)
        self.wire.add_turn(turn["id"], request)
        return turn

    def _text_arrived(self, agent: str, text: str, parent: str | None) -> None:
        if parent not in self._speech:
            self._speech[parent] = self._transcript.add("said", parent=self.card_for(parent), agent=agent), ""
        entry, before = self._speech[parent]
        self._speech[parent] = entry, before + text
        self._transcript.update(entry, text=self._mask.unfinished(before + text))

    def _finish_speech(self, parent: str | None) -> None:
        if speech := self._speech.pop(parent, None):
            self._transcript.update(speech[0], text=speech[1])
