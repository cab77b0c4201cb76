"""One call from start to finish: its context, and the events by which everyone else follows it."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from shelf.errors import ShelfError
from shelf.host.config.spec import Era
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.rules import Decision
from shelf.host.tool import Json, Tool

if TYPE_CHECKING:
    from mcp import Client

# Who makes a call. Any other agent is a model: "main", or a sub-agent such as "main/1".
PERSON, GATEWAY_CLIENT = "you", "client"
QUIET_LEVELS = ("debug", "info", "notice")  # of a log message: not worth showing beside its call


@dataclass(frozen=True)
class Call:
    """A call as it stood at one moment."""

    name: str
    arguments: Json
    agent: str = "main"
    parent: str | None = None  # the id of the `delegate` call that started this agent
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    tool: Tool | None = None  # None for the host's own tools, and for a name that means nothing
    started: bool = False  # whether it was allowed
    result: Result | None = None
    seconds: float = 0.0
    tool_use_id: str | None = None  # the model's own id for it
    interrupted: bool = False  # whether its result only says that it was interrupted


@dataclass(frozen=True)
class CallEvent:
    call: Call


@dataclass(frozen=True)
class CallStarted(CallEvent):
    """Every call begins with this, even one that is then refused."""


@dataclass(frozen=True)
class ApprovalNeeded(CallEvent):
    """The person is asked about one call at a time, so this one may have to wait its turn."""

    reason: str


@dataclass(frozen=True)
class CallDecided(CallEvent):
    decision: Decision


@dataclass(frozen=True)
class CallProgressed(CallEvent):
    progress: float
    total: float | None
    message: str | None


@dataclass(frozen=True)
class ServerLogged(CallEvent):
    level: str
    data: Any

    @property
    def line(self) -> str:
        match self.data:
            case str(text) | {"msg": str(text), "extra": None}:  # the second is fastmcp's plain message
                return f"{self.level}: {text}"
        return f"{self.level}: {json.dumps(self.data, ensure_ascii=False)}"


@dataclass(frozen=True)
class QuestionAsked(CallEvent):
    id: str
    message: str


@dataclass(frozen=True)
class QuestionAnswered(CallEvent):
    id: str
    action: Literal["accept", "decline", "cancel"]


@dataclass(frozen=True)
class MessagePassed(CallEvent):
    """One MCP message of a call, less its JSON-RPC envelope. A result has had the host's repairs."""

    sender: Literal["host", "server"]
    message: Json


@dataclass(frozen=True)
class CallFinished(CallEvent):
    """The last that anyone hears of a call."""


Listener = Callable[[CallEvent], None]


class NotSent(Exception):
    """The server was gone before the call could reach it."""


class Relay(Protocol):
    """A gateway's callbacks for one call. Its client, and not the host, takes what the server sends."""

    era: Era  # that its client speaks

    @property
    def client(self) -> object:
        """The same for all the calls that are known to be one client's."""

    async def send(self, server: "Client", tool: Tool, arguments: Json, on_progress: Any) -> Any: ...

    async def ask(self, server_id: str, request: Any) -> Any: ...

    def notify(self, notification: Any) -> None: ...


@dataclass(eq=False)
class CallQueue:
    """One caller's calls: a conversation's, a gateway client's, or all those made with `dispatch`."""

    unfinished: list["CallContext"] = field(default_factory=list)  # in the order that they were written
    # Server id -> the session that it last called, or None if that was before it was saved.
    sessions: dict[str, object] = field(default_factory=dict)


@dataclass(eq=False)
class CallContext:
    """All that travels with a call. Leaving its `with` block finishes a call that was interrupted."""

    call: Call
    listeners: Sequence[Listener] = ()
    ask_person: AskPerson | None = None
    meta: Json | None = None  # the request's `_meta`
    relay: Relay | None = None
    queue: CallQueue = field(default_factory=CallQueue)
    _began: float = field(default=0.0, init=False)
    _finished: asyncio.Event = field(default_factory=asyncio.Event, init=False)

    def start(self) -> Self:
        self.emit(CallStarted(self.call))
        self.queue.unfinished.append(self)
        return self

    async def wait_for_turn(self, tool: Tool) -> None:
        """Wait for the caller's earlier calls to this server. Two writes at once can lose one of them."""
        for earlier in self.queue.unfinished[: self.queue.unfinished.index(self)]:
            other = earlier.call.tool
            if other and other.server_id == tool.server_id and not (other.is_read_only and tool.is_read_only):
                await earlier._finished.wait()

    def emit(self, event: CallEvent) -> None:
        for listener in self.listeners:
            listener(event)

    def report(self, sender: Literal["host", "server"], message: Json) -> None:
        if self.listeners and self.call.result is None:  # nothing may follow `CallFinished`
            self.emit(MessagePassed(self.call, sender, message))

    def allow(self, decision: Decision) -> None:
        """A listener that raises stops the call, which is how nothing is sent unlogged."""
        started = replace(self.call, started=True)
        self.emit(CallDecided(started, decision))
        self.call, self._began = started, time.perf_counter()

    def finish(self, result: Result) -> Result:
        if self.call.result is None:
            seconds = time.perf_counter() - self._began if self.call.started else 0.0
            self.call = replace(self.call, result=result, seconds=seconds)
            self.queue.unfinished.remove(self)
            self._finished.set()
            self.emit(CallFinished(self.call))
        return result

    def refuse(self, reason: str) -> Result:
        try:
            self.emit(CallDecided(self.call, Decision("deny", reason)))
        except ShelfError as error:
            reason += f"\n{error}"
        return self.finish(Result.of(reason, is_error=True))

    def close(self) -> None:
        if self.call.result is None:
            what = "Its outcome is unknown: it may have run." if self.call.started else "It was not run."
            self.call = replace(self.call, interrupted=True)
            self.finish(Result.of(f"This call was interrupted. {what}", is_error=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ShelfError) and self.call.started:
            self.finish(Result.of(str(error), is_error=True))
        elif isinstance(error, ShelfError) and self.call.result is None:
            self.refuse(str(error))
        self.close()
