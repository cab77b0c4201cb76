"""What a conversation reports as it goes. The terminal, the page and the log all read these."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from shelf.host.calls import CallEvent, CallFinished, CallStarted
from shelf.host.tool import Json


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
class Notice:
    """The host's own words to the person: a long wait, a retry, or what the model no longer sees."""

    agent: str
    text: str
    parent: str | None = None


Event = TurnStarted | TextArrived | Notice | CallEvent
OnEvent = Callable[[Event], None]

__all__ = [
    "CallFinished",
    "CallStarted",
    "Event",
    "Notice",
    "OnEvent",
    "TextArrived",
    "TurnStarted",
    "as_json",
]


def as_json(event: Event) -> Json:
    """An event as plain data. Bulky fields, such as a result's `raw`, stay out as they do of its repr."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
        return value

    return {"event": type(event).__name__, **plain(event)}
