"""A saved conversation, a step at a time: the live page's recorder, fed the stored events up to that step."""

import asyncio
from collections.abc import Iterator

from shelf.agent.events import (
    ConversationOpened,
    Event,
    Notice,
    ReplyFinished,
    RequestFinished,
    RequestStarted,
)
from shelf.agent.saved.store import Store
from shelf.app.feed import Feed
from shelf.app.recorder import Recorder
from shelf.host.calls import (
    ApprovalNeeded,
    CallDecided,
    CallFinished,
    CallStarted,
    QuestionAnswered,
    QuestionAsked,
)
from shelf.host.secrets import Secrets
from shelf.host.tool import Json


class Replay:
    def __init__(self, store: Store, id: int, secrets: Secrets, changed: asyncio.Event) -> None:
        self.summary, self._events = store.summary(id), store.events(id)
        self._secrets, self._changed = secrets, changed
        self._steps = list(steps_of(self._events))
        self._rewind()
        self.go_to(1)

    def _rewind(self) -> None:
        self.feed = Feed(self._changed)
        self._recorder, self._fed = Recorder(self.feed, self._secrets), 0

    def go_to(self, step: int) -> None:
        self._step = max(1, min(step, len(self._steps)))
        end = self._steps[self._step - 1][0]
        if end < self._fed:
            self._rewind()
        for event in self._events[self._fed : end]:
            self._recorder.on_event(event)
        if end > len(self._events):
            self._recorder.cards.abandon()
        self._fed = end
        self._changed.set()

    def view(self) -> Json:
        return {
            "id": self.summary.id,
            "title": self.summary.title,
            "step": self._step,
            "steps": len(self._steps),
            "caption": self._steps[self._step - 1][1],
        }


def steps_of(events: list[Event]) -> Iterator[tuple[int, str]]:
    """For each step: how many events have happened by its end, and what the last of them means."""
    is_under_way = is_resuming = False
    for number, event in enumerate(events, 1):
        said = caption(event)
        match event:
            case ConversationOpened():
                if is_under_way:
                    said = "The host stopped here, in the middle of a request. It was taken up again later."
                is_under_way = is_resuming = True
            case RequestStarted() | ReplyFinished("main"):
                is_under_way, is_resuming = True, False
            case CallStarted(call) if is_resuming and call.agent == "main":
                said = f"The host takes up {call.name} again. It had never reached a server."
            case RequestFinished():
                is_under_way = False
        if said:
            yield number, said
    if is_under_way:
        yield len(events) + 1, "The record ends here, in the middle of a request."


def caption(event: Event) -> str | None:
    """None for an event that shows nothing, and so is no step."""
    match event:
        case RequestStarted():
            return "You ask. The host sends the model the history and the tool list."
        case ReplyFinished(agent, text) if text.strip():
            return f"{who(agent)} replies in words."
        case CallStarted(call):
            return f"{who(call.agent)} asks for {call.name}. Nothing has run yet."
        case ApprovalNeeded(call):
            return f"The host holds {call.name} until you decide."
        case CallDecided(call, decision) if call.started:
            return f"The host allows {call.name}, because {decision.reason}."
        case CallDecided(call):
            return f"The host refuses {call.name}."
        case QuestionAsked(call):
            return f"The server stops {call.name} to ask you something. The model sees none of this."
        case QuestionAnswered(_, _, action):
            return "Your answer goes to the server." if action == "accept" else "The server gets no answer."
        case CallFinished(call) if call.interrupted:
            return f"{call.name} is interrupted."
        case CallFinished(call):
            return f"The {'result' if call.started else 'refusal'} of {call.name} joins the history."
        case Notice():
            return "The host has a notice for you."
        case RequestFinished():
            return "The request is over."
    return None


def who(agent: str) -> str:
    return "The model" if agent == "main" else f"Sub-agent {agent}"
