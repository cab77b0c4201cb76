"""What a conversation reports as it goes. The terminal, the page, the log and the saver read these."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

from shelf.host.calls import CallEvent
from shelf.host.names import digest
from shelf.host.tool import Json

NOT_KEPT = "The model won't remember your message, since it never finished a reply. You can send it again."


@dataclass(frozen=True)
class ConversationOpened:
    """What the model is given from here on. The tools and the system prompt stand as digests."""

    model: str
    tools: dict[str, str]
    system: str

    @classmethod
    def of(cls, model: str, tools: list[Json], system: str | None) -> Self:
        digests = {tool["name"]: digest(json.dumps(tool, sort_keys=True)) for tool in tools}
        return cls(model, digests, digest(json.dumps(system)))


@dataclass(frozen=True)
class RequestStarted:
    text: str  # what the person typed
    attached: Sequence[str] = ()  # what goes before it: a URI or "a prompt", and its server


@dataclass(frozen=True)
class RequestFinished:
    stop_reason: str  # an answer's, or "interrupted" or "error"
    problem: str | None
    budget: Json | None = None  # its `rows`, what was `used`, the `limits`, and if tokens are `estimated`
    is_kept: bool = True  # False if the request left the history, as one with no reply does

    @property
    def warning(self) -> str | None:
        """For a person who will go on with the conversation. A refusal's problem already says as much."""
        return None if self.is_kept or self.stop_reason == "refusal" else NOT_KEPT


@dataclass(frozen=True)
class HistoryChanged:
    """`messages[kept:] = added` brings a copy of the main agent's history up to date."""

    kept: int
    added: list[Json]
    request_start: int | None  # where the request that is being answered begins, if there is one


@dataclass(frozen=True)
class TurnStarted:
    agent: str
    request: Json
    parent: str | None = None  # the id of the `delegate` call that started this agent


@dataclass(frozen=True)
class TextArrived:
    agent: str
    text: str
    parent: str | None = None


@dataclass(frozen=True)
class TurnEnded:
    """One try at a turn: the whole reply, or why there was none. After a failure, another try may follow."""

    agent: str
    outcome: Json | str
    parent: str | None = None


@dataclass(frozen=True)
class ReplyFinished:
    agent: str
    text: str  # all of its pieces
    parent: str | None = None


@dataclass(frozen=True)
class Notice:
    """The host's own words to the person: a long wait, a retry, or what the model no longer sees."""

    agent: str
    text: str
    parent: str | None = None


ConversationEvent = ConversationOpened | RequestStarted | RequestFinished | HistoryChanged
Event = ConversationEvent | TurnStarted | TextArrived | TurnEnded | ReplyFinished | Notice | CallEvent
OnEvent = Callable[[Event], None]


def log_notice(text: str) -> None:
    """Unless the program has set up logging, Python prints a warning to stderr."""
    logging.getLogger("shelf").warning(text)


def log_notices(event: Event) -> None:
    """The listener for a program that has none. A long wait or a lost history must not pass unseen."""
    if isinstance(event, Notice):
        log_notice(event.text)


def as_json(event: Event) -> Json:
    """An event as plain data. Bulky fields, such as a result's `raw`, stay out as they do of its repr."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
        return value

    return {"event": type(event).__name__, **plain(event)}
