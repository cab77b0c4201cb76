"""What a conversation reports as it goes, for a terminal or a page to show."""

from collections.abc import Callable
from dataclasses import dataclass

from shelf.host.results import Result
from shelf.host.tool import Json, Tool


@dataclass(eq=False)
class Call:
    """One call by a model. It is filled in as the call proceeds."""

    id: str
    name: str
    arguments: Json
    agent: str
    tool: Tool | None = None  # None for the host's own tools, and for a name that means nothing
    started: bool = False  # whether it got past the gate and the budget
    result: Result | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class TurnStarted:
    agent: str
    request: Json


@dataclass(frozen=True)
class TextArrived:
    agent: str
    text: str


@dataclass(frozen=True)
class CallStarted:
    call: Call


@dataclass(frozen=True)
class CallFinished:
    call: Call


Event = TurnStarted | TextArrived | CallStarted | CallFinished
OnEvent = Callable[[Event], None]
