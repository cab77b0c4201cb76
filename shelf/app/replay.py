"""A saved conversation, a step at a time: the live page's recorder, fed the stored events up to that step."""

import asyncio

from shelf.agent.events import Event, Notice, ReplyFinished, RequestFinished, RequestStarted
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
        # For each step: how many events have happened by its end, and what the last of them means.
        self._steps = [(n, said) for n, event in enumerate(self._events, 1) if (said := caption(event))]
        if not isinstance(self._events[-1], RequestFinished):
            self._steps.append((len(self._events) + 1, "The record ends here, in the middle of a request."))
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
        case QuestionAnswered():
            return "Your reply goes to the server."
        case CallFinished(call) if call.interrupted:
            return f"{call.name} is interrupted."
        case CallFinished(call):
            return f"The {'result' if call.started else 'refusal'} of {call.name} joins the history."
        case Notice():
            return "The host tells you something. The model does not see it."
        case RequestFinished():
            return "The request is over."
    return None


def who(agent: str) -> str:
    return "The model" if agent == "main" else f"Sub-agent {agent}"
