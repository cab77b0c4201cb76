"""A conversation between a person and a model, with a host's tools."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

from shelf.agent.approvals import Gate
from shelf.agent.budgets import Budget, Limits
from shelf.agent.events import Event, Notice, OnEvent, RequestStarted, log_notices
from shelf.agent.models import Model
from shelf.agent.run import Answer, Run
from shelf.agent.saved.journal import Journal
from shelf.agent.saved.past import Unfinished
from shelf.agent.saved.resuming import ResumedRun
from shelf.errors import ShelfError, UsageError
from shelf.host.calls import CallQueue
from shelf.host.client.content import text_block, within_limits
from shelf.host.host import Host
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.tool import Json, Tool

if TYPE_CHECKING:
    from shelf.agent.saved.saver import Saver

__all__ = ["Answer", "Conversation"]


@dataclass
class Conversation:
    host: Host
    model: Model
    _: KW_ONLY
    # Name -> tool. Frozen at the first request, since a change would invalidate the model's earlier thinking.
    tools: Mapping[str, Tool] | None = None
    gate: Gate | None = None  # by default, one with nobody to ask
    limits: Limits = field(default_factory=Limits)
    search: bool = False
    delegate: bool = False
    ask_person: AskPerson | None = None
    on_event: OnEvent = log_notices
    system: str | None = None
    saver: "Saver | None" = None  # without one, nothing is stored
    agent: str = "main"  # sub-agents are main/1, main/2, main/1/1

    messages: list[Json] = field(init=False)
    # These are frozen with the tools.
    readable: list[str] | None = field(default=None, init=False)  # the servers whose resources it may read
    instructions: dict[str, str] | None = field(default=None, init=False)
    requests: int = field(default=0, init=False)  # those that got a reply, and so stayed in the history
    sub_agents: int = field(default=0, init=False)
    answer: Answer | None = field(default=None, init=False)  # the latest request's, even if it failed
    journal: Journal = field(init=False, repr=False, compare=False)
    queue: CallQueue = field(default_factory=CallQueue, init=False, repr=False)
    _busy: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self.journal = Journal(self)
        self.messages = self.journal.past.messages

    @property
    def unfinished(self) -> Unfinished | None:
        """The saved request that `resume` can finish."""
        return self.journal.past.unfinished

    async def ask(self, text: str, *, attach: Sequence[Result] = ()) -> Answer:
        """Run one request to its end. If it is cancelled or fails, the conversation can still go on.

        `attach` takes resources that were read and prompts that were filled in. They go before the text.
        """
        opening = opening_messages(text, attach)
        async with self._answering() as parts:
            run = Run(self, *parts)
            with self.journal.new_request(run, RequestStarted(text, list(map(attachment_name, attach)))):
                await run.within_time(opening)
            return run.answer

    async def resume(self) -> Answer:
        """Finish the saved request that is `unfinished`. Of its calls, only those never sent are run."""
        async with self._answering() as parts:
            if (unfinished := self.unfinished) is None:
                raise UsageError("This conversation has no unfinished request, so say what to ask.")
            run = ResumedRun(self, *parts, unfinished=unfinished)
            with self.journal.resumed_request(run, unfinished):
                await run.within_time([])
            return run.answer

    def emit(self, event: Event) -> None:
        warning = self.saver and self.saver.save(event)
        self.on_event(event)
        if warning:
            self.on_event(Notice("main", warning))

    @asynccontextmanager
    async def _answering(self) -> AsyncIterator[tuple[Mapping[str, Tool], Gate, Answer]]:
        """One request at a time. Gives what its `Run` needs."""
        if self._busy:
            raise UsageError("This conversation is still answering. Wait for it, or start another.")
        self._busy = True
        try:
            if self.tools is None:
                await self.host.settled()
                await self.host.refresh()
            if self.readable is None:
                self.readable = await self.host.resources.servers()
            self.tools = dict(self.host.offered if self.tools is None else self.tools)
            self.gate = self.gate or Gate(self.host)
            if self.instructions is None:
                self.instructions = self.host.instructions
            self.answer = Answer(Budget(self.limits))
            yield self.tools, self.gate, self.answer
        finally:
            self._busy = False


def attachment_name(result: Result) -> str:
    if hasattr(result.raw, "messages"):
        return "a prompt"
    return ", ".join(dict.fromkeys(each.uri for each in getattr(result.raw, "contents", ()))) or "a result"


def opening_messages(text: str, attach: Sequence[Result]) -> list[Json]:
    messages: list[Json] = []
    for result in attach:
        if result.is_error:
            raise ShelfError(result.text)
        if hasattr(result.raw, "messages"):
            messages += result.messages
        else:
            blocks = [text_block(f"[Attached: {attachment_name(result)}]"), *result.content]
            messages.append({"role": "user", "content": within_limits(blocks)})
    if text.strip():
        messages.append({"role": "user", "content": text.encode("utf-8", "replace").decode("utf-8")})
    if not messages:
        raise UsageError("There is nothing to ask: the message is empty.")
    if messages[-1]["role"] != "user":
        raise UsageError("This prompt ends with the model's own words, so add a message of yours.")
    return messages
