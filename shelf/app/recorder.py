"""Turns a conversation's events into entries of the transcript, and keeps each turn for the wire."""

import json
import time
from dataclasses import dataclass

from shelf.agent.conversation import Answer
from shelf.agent.delegation import DELEGATE
from shelf.agent.events import Call, CallFinished, CallStarted, Event, TextArrived, TurnStarted
from shelf.app.masking import Mask, handle
from shelf.app.transcript import Transcript
from shelf.app.wire import Wire
from shelf.host.tool import Json

BY_HAND = "you"  # the agent of a call that no model made


@dataclass
class OpenCall:
    entry: Json
    turn: Json
    began: float


class Recorder:
    def __init__(self, transcript: Transcript, mask: Mask) -> None:
        self.wire = Wire()
        self._transcript = transcript
        self._mask = mask
        self._open: dict[Call, OpenCall] = {}
        self._turn_count = 0
        # Each of these is by agent, and lasts for one request.
        self._turns: dict[str, Json] = {}
        self._speech: dict[str, tuple[Json, str]] = {}
        self._cards: dict[str, int | None] = {}  # the `delegate` call that a sub-agent's entries go inside

    def on_event(self, event: Event) -> None:
        match event:
            case TurnStarted(agent, request):
                self._turn_started(agent, request)
            case TextArrived(agent, text):
                self._text_arrived(agent, text)
            case CallStarted(call):
                self._finish_speech(call.agent)
                self.call_started(call)
            case CallFinished(call):
                self._call_finished(call)

    def request_ended(self, answer: Answer | None, estimated: bool = False) -> None:
        if answer and not answer.problem:
            self._finish_speech("main")
        for by_agent in (self._turns, self._speech, self._cards):
            by_agent.clear()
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

    def card_for(self, server_id: str, arguments: Json | None = None) -> int | None:
        """The open call that an approval or a question is about, if there is no doubt."""
        cards = [
            open_call.entry["id"]
            for call, open_call in self._open.items()
            if call.tool and call.tool.server_id == server_id
            if (call.started if arguments is None else call.arguments is arguments)
        ]
        return cards[0] if len(cards) == 1 else None

    def call_started(self, call: Call) -> Json:
        turn = self._add_turn(BY_HAND, None) if call.agent == BY_HAND else self._turns[call.agent]
        entry = self._transcript.add(
            "call",
            parent=self._cards.get(call.agent),
            state="running",
            name=call.name,
            server=call.tool and handle(call.tool.server_id),
            by_hand=call.agent == BY_HAND,
            arguments=json.dumps(call.arguments, ensure_ascii=False),
        )
        self._open[call] = OpenCall(entry, turn, time.perf_counter())
        self.wire.add_call(turn["id"], call)
        self._transcript.update(turn, calls=turn["calls"] + 1)
        return entry

    def call_resolved(self, call: Call, server_id: str) -> None:
        self._transcript.update(self._open[call].entry, server=handle(server_id))

    def _call_finished(self, call: Call) -> None:
        assert call.result
        open_call = self._open.pop(call)
        for agent, card in self._cards.items():
            if card == open_call.entry["id"] and not call.result.is_error:
                self._finish_speech(agent)
        images = [block["source"] for block in call.result.content if block["type"] == "image"]
        self._transcript.update(
            open_call.entry,
            state="refused" if not call.started else "failed" if call.result.is_error else "done",
            server=call.tool and handle(call.tool.server_id),
            result=call.result.text,
            images=[f"data:{image['media_type']};base64,{image['data']}" for image in images],
            seconds=(call.seconds or time.perf_counter() - open_call.began) if call.started else None,
        )
        self._transcript.update(open_call.turn, finished=open_call.turn["finished"] + 1)

    def _turn_started(self, agent: str, request: Json) -> None:
        self._finish_speech(agent)
        if agent not in self._cards:
            self._cards[agent] = self._delegating_card(agent, request["messages"][0]["content"])
        self._turn_count += 1
        self._turns[agent] = self._add_turn(agent, request)

    def _add_turn(self, agent: str, request: Json | None) -> Json:
        turn = self._transcript.add("turn", agent=agent, calls=0, finished=0)
        if request:
            tools, messages = len(request.get("tools", ())), len(request["messages"])
            self._transcript.update(turn, number=self._turn_count, tools=tools, messages=messages)
        self.wire.add_turn(turn["id"], request)
        return turn

    def _delegating_card(self, agent: str, task: object) -> int | None:
        for call, open_call in self._open.items():
            is_parent = call.agent == agent.rpartition("/")[0] and call.name == DELEGATE["name"]
            is_free = call.started and open_call.entry["id"] not in self._cards.values()
            if is_parent and is_free and call.arguments["task"] == task:
                return int(open_call.entry["id"])
        return None

    def _text_arrived(self, agent: str, text: str) -> None:
        if agent not in self._speech:
            self._speech[agent] = self._transcript.add("said", parent=self._cards[agent], agent=agent), ""
        entry, before = self._speech[agent]
        self._speech[agent] = entry, before + text
        self._transcript.update(entry, text=self._mask.unfinished(before + text))

    def _finish_speech(self, agent: str) -> None:
        if speech := self._speech.pop(agent, None):
            self._transcript.update(speech[0], text=speech[1])
