"""What a conversation reports as it goes. The terminal, the page and the log all read these."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from shelf.host.calls import CallDecided, CallFinished, CallProgressed, CallStarted, ServerLogged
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


Event = TurnStarted | TextArrived | CallStarted | CallDecided | CallProgressed | ServerLogged | CallFinished
OnEvent = Callable[[Event], None]

__all__ = ["CallFinished", "CallStarted", "Event", "OnEvent", "TextArrived", "TurnStarted", "as_json"]


def as_json(event: Event) -> Json:
    """An event as plain data. Bulky fields, such as a result's `raw`, stay out as they do of its repr."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
        return value

    return {"event": type(event).__name__, **plain(event)}
