"""A conversation with the person at a terminal, as `ask` and `chat` both hold it."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import replace

from shelf.agent.approvals import Gate
from shelf.agent.conversation import Answer, Conversation
from shelf.agent.events import Event, RequestFinished
from shelf.agent.models import Model
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store, shelf_name
from shelf.cli.options import ContinueOptions, TalkOptions
from shelf.cli.output import columns, err, one_line, out_json
from shelf.cli.person import Person
from shelf.cli.reports import report_troubles
from shelf.cli.resources import fill_in
from shelf.cli.transcript import Transcript
from shelf.cli.values import read_address, read_pairs
from shelf.errors import AmbiguousTool, ShelfError, UsageError
from shelf.host.host import Host
from shelf.host.results import Result
from shelf.host.tool import Json
from shelf.text import counted, shelf_command, shown_name


class Talk:
    def __init__(self, host: Host, model: Model, options: TalkOptions, saver: Saver | None) -> None:
        self.host, self._options = host, options
        self.person = person = Person(host.secrets)
        self._transcript = Transcript(person.notice, mask=host.secrets.mask, with_text=not options.as_json)
        self.gate = Gate(host, person.approve if person.is_there else None, allow=options.agent.allow)
        self.attached: list[Result] = []  # for the next request
        self._warning: str | None = None  # about the latest request
        self.conversation = Conversation(
            host,
            model,
            gate=self.gate,
            limits=options.agent.limits(),
            search=options.agent.search,
            delegate=options.agent.delegate,
            system=options.agent.system,
            ask_person=person.call_options["ask_person"],
            on_event=self._on_event,
            saver=saver,
        )

    def start_afresh(self) -> None:
        self.close()
        self.attached.clear()
        old = self.conversation
        self.conversation = replace(old, tools=None, saver=old.saver and Saver(old.saver.store, self.host))

    def close(self) -> None:
        if self.conversation.saver:
            self.conversation.saver.close()

    def _on_event(self, event: Event) -> None:
        self._transcript(event)
        if isinstance(event, RequestFinished):
            self._warning = event.warning

    def show_warning(self) -> None:
        if self._warning:
            err(self._warning, "dim")
        self._warning = None

    async def attach(self, address: str) -> None:
        uri, server_id = read_address(address, None, self.host.specs)
        try:
            server_id = await self.host.resources.resolve(uri, server_id)
        except AmbiguousTool as error:
            raise AmbiguousTool(f"{error}\nHere, that is ID::{uri}.") from None
        result = checked(await self.host.resources.read(uri, server_id=server_id, **self.person.call_options))
        self.attached.append(result)
        size = counted(len(result.text), "character")
        err(f"Attached {shown_name(uri)} from {shown_name(server_id)}: {size}.", "dim")

    async def prompt(self, name: str, pairs: Sequence[str]) -> Result:
        typed = read_pairs(pairs)
        try:
            prompt = await self.host.prompts.resolve(name)
        except AmbiguousTool as error:
            raise AmbiguousTool(f"{error}\nHere, that is ID::{name}.") from None
        return checked(await fill_in(self.host, prompt, typed, **self.person.call_options))

    async def ask(self, text: str, prompt: Result | None = None) -> bool:
        """True if the model finished its answer, and no call went without the approval that it needed."""
        attach = [*self.attached, *filter(None, [prompt])]
        return await self._report(self.conversation.ask(text, attach=attach))

    async def resume(self) -> bool:
        if unfinished := self.conversation.unfinished:
            err(f"Finishing: {one_line(unfinished.text, 200) or '(a prompt)'}", "dim")
        return await self._report(self.conversation.resume())

    async def _report(self, answering: Awaitable[Answer]) -> bool:
        before, unasked = self.conversation.requests, len(self.gate.unasked)
        try:
            answer = await answering
        finally:
            if self.conversation.requests > before:  # if the request was dropped, they go with the next
                self.attached.clear()
            self._transcript.end_text()
        if answer.stop_reason == "refusal":  # they may be what was refused
            self.attached.clear()
        if self._options.as_json:
            out_json(answer_as_json(self.conversation.model, answer))
        if answer.problem:
            more = " The --max options change that." if answer.stop_reason == "budget" else ""
            err(f"Stopped: {answer.problem}{more}", "red")
        spent = answer.budget.table()
        if spent and (answer.stop_reason == "budget" or self._options.agent.chosen_limits or len(spent) > 1):
            err(columns([list(spent[0]), *([str(cell) for cell in row.values()] for row in spent)]), "dim")
        if keys := dict.fromkeys(shown_name(each.tool.key) for each in self.gate.unasked[unasked:]):
            err(f"Not done: {', '.join(keys)} needed approval, and there was nobody to ask.", "red")
        return answer.problem is None and not keys


def checked(result: Result) -> Result:
    if result.is_error:
        raise ShelfError(result.text)
    return result


@asynccontextmanager
async def talking(options: TalkOptions) -> AsyncIterator[Talk]:
    host, saved = options.shelf.host(wait=False), options.saved
    with Store() as store:
        id = chosen_conversation(store, host, saved)
        async with host, await options.model.open() as opened:
            saver = Saver(store, host, id) if saved.is_on else None
            with closing(Talk(host, opened, options, saver)) as talk:
                err(f"Model: {opened.label}", "dim")
                if saver and (before := saver.past.opened) and before.model != opened.label:
                    err(
                        f"It was held with {before.model}. Only --model or --base-url picks that again.",
                        "yellow",
                    )
                await host.settled()
                report_troubles(host, options.shelf)
                yield talk


def chosen_conversation(store: Store, host: Host, saved: ContinueOptions) -> int | None:
    if not saved.is_continuing:
        return None
    if not saved.is_on:  # a call that went unrecorded would be run again the next time
        raise UsageError(
            "Continuing needs saving, which --no-save, SHELF_NO_SAVE or --mine has switched off."
        )
    if saved.conversation is not None:
        chosen = store.summary(saved.conversation)
    elif on_shelf := store.conversations(shelf_name(host.config)):
        chosen = on_shelf[0]
    else:
        raise UsageError(
            f"This shelf has no saved conversation. To list all: {shelf_command('conversations')}"
        )
    err(f"Continuing conversation {chosen.id}: {one_line(chosen.title, 60)}", "dim")
    return chosen.id


def answer_as_json(model: Model, answer: Answer) -> Json:
    calls = [
        {
            "name": call.name,
            "arguments": call.arguments,
            "text": call.result.text,
            "is_error": call.result.is_error,
            "refused": not call.started,
        }
        | ({"for_person": Result(call.result.for_person).text} if call.result.for_person else {})
        for call in answer.calls
        if call.result
    ]
    return {
        "model": model.id,
        "answer": answer.text,
        "calls": calls,
        "stop_reason": answer.stop_reason,
        "problem": answer.problem,
        "spent": answer.budget.table(),
    }
