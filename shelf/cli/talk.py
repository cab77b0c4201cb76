"""A conversation on a terminal: each call as it happens, and the answer as it arrives."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from shelf.agent.approvals import Gate
from shelf.agent.conversation import Answer, Conversation
from shelf.agent.events import Event, Notice, TextArrived
from shelf.agent.models import Model
from shelf.cli.activity import Activity
from shelf.cli.attachments import Attachments, is_command
from shelf.cli.options import AgentOptions, ModelOptions, ShelfOptions
from shelf.cli.output import err, indented, one_line, out, out_json
from shelf.cli.person import Person
from shelf.cli.reports import budget_table, call_line, report_troubles
from shelf.errors import ShelfError
from shelf.host.calls import Call, CallFinished, CallStarted
from shelf.host.host import Host
from shelf.host.results import Result
from shelf.host.tool import Json
from shelf.text import masked, shown_name

SHOWN_CHARS = 400


class Talk:
    def __init__(self, host: Host, model: Model, options: AgentOptions, as_json: bool) -> None:
        self.person = person = Person(host.secrets)
        self._options = options
        self._as_json = as_json
        self._mid_line = False
        self._activity = Activity(person.notice)
        ask_person = person.answer if person.is_there else None
        self.attachments = Attachments(host, ask_person=ask_person, on_event=self._activity)
        self._conversation = Conversation(
            host,
            model,
            gate=Gate(host, person.approve if person.is_there else None, allow=options.allow),
            limits=options.limits(),
            search=options.search,
            delegate=options.delegate,
            system=options.system,
            ask_person=ask_person,
            on_event=self._on_event,
        )

    async def ask(self, text: str, prompt: Result | None = None) -> bool:
        """True if the model finished its answer."""
        attach = [*self.attachments.waiting, *filter(None, [prompt])]
        before = self._conversation.requests
        try:
            answer = await self._conversation.ask(text, attach=attach)
        finally:
            if self._conversation.requests > before:  # if the request was dropped, they go with the next
                self.attachments.waiting.clear()
            self._end_line()
        if answer.stop_reason == "refusal":  # they may be what was refused
            self.attachments.waiting.clear()
        if self._as_json:
            out_json(answer_as_json(self._conversation.model, answer))
        if answer.problem:
            more = " The --max options change that." if answer.stop_reason == "budget" else ""
            err(f"Stopped: {answer.problem}{more}", "red")
        if answer.stop_reason == "budget" or self._options.chosen_limits or len(answer.budget.by_agent) > 1:
            err(budget_table(answer.budget), "dim")
        return answer.problem is None

    async def chat(self) -> bool:
        """True if the last request was answered."""
        answered = True
        if self.person.is_there:
            err("Ctrl-C stops an answer. Type /help for commands, or quit to leave.", "dim")
        while (text := await self.person.read_line("\nyou> ")) not in (None, "quit", "exit"):
            try:
                answered = await self._interruptible(text) if text else answered
            except ShelfError as error:
                err(str(error), "red")
                answered = False
        return answered

    async def _take_line(self, text: str) -> bool:
        if not is_command(text):
            return await self.ask(text)
        prompt = await self.attachments.run(text)
        return prompt is None or await self.ask("", prompt)

    async def _interruptible(self, text: str) -> bool:
        if not self.person.is_there:
            return await self._take_line(text)
        asking, loop = asyncio.create_task(self._take_line(text)), asyncio.get_running_loop()
        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(asking.cancel))
        try:
            await asyncio.wait([asking])
        finally:
            signal.signal(signal.SIGINT, before)
        if asking.cancelled():
            err("\nStopped.", "dim")
        return asking.cancelled() or asking.result()

    def _on_event(self, event: Event) -> None:
        self._activity(event)
        match event:
            case TextArrived("main", text) if not self._as_json:
                out(text, end="")
                self._mid_line = not text.endswith("\n")
            case Notice(agent, text):
                self._end_line()
                self.person.notice(indented(text, 2 * agent.count("/")), "yellow")
            case CallStarted(call):
                self._end_line()
                self._trace(call, f"-> {one_line(self._masked(call_line(call)), SHOWN_CHARS)}", "cyan")
            case CallFinished(call) if call.result:
                # A refusal is shown whole, since its end says how to allow the call.
                said = one_line(call.result.text, SHOWN_CHARS) if call.started else call.result.text
                self._trace(
                    call, f"<- {shown_name(call.name)}: {said}", "red" if call.result.is_error else "green"
                )
                if call.result.for_person:
                    self._trace(call, f"   For you only: {Result(call.result.for_person).text}", "yellow")

    def _masked(self, text: str) -> str:
        return masked(text, self._conversation.host.credentials)

    def _trace(self, call: Call, line: str, style: str) -> None:
        self.person.notice(indented(line, 2 * call.agent.count("/")), style)

    def _end_line(self) -> None:
        if self._mid_line:
            out()
            self._mid_line = False


@asynccontextmanager
async def talking(
    shelf: ShelfOptions, model: ModelOptions, agent: AgentOptions, as_json: bool
) -> AsyncIterator[Talk]:
    async with shelf.host(wait=False) as host, await model.open() as opened:
        talk = Talk(host, opened, agent, as_json)
        err(f"Model: {opened.label}", "dim")
        await host.settled()
        report_troubles(host, shelf)
        yield talk


def answer_as_json(model: Model, answer: Answer) -> Json:
    calls = [
        {
            "name": call.name,
            "arguments": call.arguments,
            "text": call.result.text,
            "is_error": call.result.is_error,
        }
        | ({"for_person": Result(call.result.for_person).text} if call.result.for_person else {})
        for call in answer.calls
        if call.result
    ]
    spent = answer.budget.table()
    return {
        "model": model.id,
        "answer": answer.text,
        "calls": calls,
        "stop_reason": answer.stop_reason,
        "spent": spent,
    }
