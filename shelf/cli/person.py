"""Asking the person at the terminal, without stopping the calls that are already under way."""

import asyncio
import json
import re
import shutil
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from shelf.agent.approvals import Approval, Choice
from shelf.agent.forms import Field, as_typed, fields_of
from shelf.cli.output import err, indented
from shelf.cli.transcript import Activity
from shelf.errors import UsageError
from shelf.host.client.repair import repair_schema
from shelf.host.questions import Question, QuestionCancelled
from shelf.host.secrets import MASK, Secrets
from shelf.host.tool import Json
from shelf.text import shown_name, visible

if TYPE_CHECKING:
    from shelf.cli.editor import Editor


class Person:
    def __init__(self, secrets: Secrets) -> None:
        self.is_there = sys.stdin is not None and sys.stdin.isatty()
        self.editor: Editor | None = None  # a chat at a terminal has one, and then all reads go through it
        self._secrets = secrets
        self._reading: Future[str] | None = None
        self._one_question = asyncio.Lock()
        self._held: list[tuple[str, str | None]] | None = None
        # For a request by hand, so that its questions and its progress reach the person.
        self.call_options: Json = {
            "ask_person": self.answer if self.is_there else None,
            "on_event": Activity(self.notice),
        }

    async def read_request(self) -> str | None:
        if self.editor:
            err()
            return await self.editor.read_request("you> ")
        return await self.read_line("\nyou> ")

    async def read_line(self, prompt: str) -> str | None:
        """None at the end of input. A read can't be cancelled, so the next prompt takes it over."""
        if self.is_there:
            err(prompt, "bold", end="")
        if self._reading is None or self._reading.done():
            self._reading = Future()
            # A daemon thread, or Python would wait for Enter before it exits.
            threading.Thread(target=read_into, args=(self._reading,), daemon=True).start()
        typed = await asyncio.shield(asyncio.wrap_future(self._reading))
        return typed.strip() if typed else None

    def notice(self, text: str, style: str | None = None) -> None:
        """Print now, or after the open question, so that nothing gets between a call and its prompt."""
        if self._held is not None:
            self._held.append((text, style))
        elif self.editor:
            self.editor.notice(text, style)
        else:
            err(text, style)

    async def approve(self, approval: Approval) -> Choice:
        name = shown_name(approval.tool.key)
        arguments = json.dumps(approval.arguments, indent=2, ensure_ascii=False)
        reason, changes, masked = self._secrets.mask([approval.reason, approval.changes, arguments])
        async with self:
            err(f"\n{name} needs approval: {shown_name(reason)}.", "bold yellow")
            shown = "\n".join(map(quoted, filter(None, [changes, masked])))
            err(shown)
            if masked != arguments:
                err(f"These arguments hold a secret. The server would get its real value in place of {MASK}.")
            if not fits_screen(shown):
                err("That is more than the screen holds. Scroll up to read all of it.", "yellow")
            always = ", [a]lways" if approval.can_remember else ""
            prompt = f"Allow {shown_name(name, 48)}? [y]es{always}, [N]o: "  # one row of a narrow terminal
            typed = (await self._ask(prompt) or "").lower()
        if typed in ("a", "always") and approval.can_remember:
            return "always"
        return "once" if typed in ("y", "yes") else "no"

    async def answer(self, question: Question) -> Json | None:
        """Nothing is sent until the person has seen the whole answer and said yes to it."""
        server, fields = shown_name(question.server_id), fields_of(*repair_schema(question.schema))
        async with self:
            err(f"\nThe server {server} asks:", "bold yellow")
            err(quoted(question.message))
            if await self._choose(f"Answer {server}? [y]es, [c]ancel, [N]o: ") != "y":
                return None
            if not fields:
                return {}
            err("Type /cancel to leave the form, or /clear to undo a field.", "dim")
            answer: Json = {}
            while True:
                for field in fields:
                    await self._fill_in(field, answer)
                if (choice := await self._review(server, fields, answer)) != "e":
                    return answer if choice == "y" else None

    async def _fill_in(self, field: Field, answer: Json) -> None:
        if about := ": ".join(dict.fromkeys(filter(None, [field.title, field.description]))):
            err(quoted(about))
        kept = {field.name: answer.pop(field.name)} if field.name in answer else field.default
        empty = "" if field.required else ", or Enter to skip"
        empty = f", or Enter for {as_typed(kept[field.name])}" if kept else empty
        prompt = f"  {shown_name(field.name)} ({shown_name(field.hint + empty, 1000)}): "
        while (typed := await self._ask(prompt)) not in (None, "/cancel"):
            try:
                given = {} if typed == "/clear" else {field.name: field.parse(typed)} if typed else kept
            except UsageError as error:
                err(quoted(str(error)))
                continue
            # A default is the server's own, so it is not checked.
            if (problem := field.problem({} if given is field.default else given)) is None:
                answer |= field.default | given
                return
            err(quoted(problem))
        raise QuestionCancelled

    async def _review(self, server: str, fields: list[Field], answer: Json) -> str:
        err(f"{server} would get:", "bold")
        for field in fields:
            value = json.dumps(answer[field.name], ensure_ascii=False) if field.name in answer else "left out"
            err(quoted(f"{shown_name(field.name)}: {value}"))
        while True:
            if (choice := await self._choose("Send it? [y]es, [e]dit, [c]ancel, [n]o: ")) in ("y", "e", "n"):
                return choice

    async def _choose(self, prompt: str) -> str:
        """The letter of the choice, if it is one. "No" declines, and the end of input cancels."""
        typed = await self._ask(prompt)
        if typed is None or typed.lower() in ("c", "cancel", "/cancel"):
            raise QuestionCancelled
        return {"yes": "y", "edit": "e", "no": "n"}.get(typed.lower(), typed.lower())

    async def _ask(self, prompt: str) -> str | None:
        """Like `read_line`, but what was typed before the prompt does not answer it."""
        if sys.platform == "win32" and self._reading and not self._reading.done():
            # There a waiting read keeps its half-typed line out of our reach.
            await self.read_line("Press Enter to go on. ")
        discard_typed_ahead()
        return await (self.editor.read_answer(prompt) if self.editor else self.read_line(prompt))

    async def __aenter__(self) -> None:
        await self._one_question.acquire()
        self._held = []

    async def __aexit__(self, *error: object) -> None:
        held, self._held = self._held or [], None
        self._one_question.release()
        for text, style in held:
            err(text, style)


def quoted(text: str) -> str:
    """Indent someone else's text, and take out padding that could pass it off as ours."""
    text = visible(text.replace("\r\n", "\n"))
    text = re.sub(r"(?<=\S) {20,}", lambda spaces: f"<{len(spaces[0])} spaces>", text)
    return indented(re.sub(r"\n\s*\n", "\n\n", text))


def fits_screen(text: str) -> bool:
    columns, rows = shutil.get_terminal_size()
    return sum(len(line) // columns + 1 for line in text.split("\n")) < rows - 3


def discard_typed_ahead() -> None:
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error, OSError):  # the terminal has gone, as the read will find
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def read_into(line: "Future[str]") -> None:
    try:
        line.set_result(sys.stdin.readline() if sys.stdin else "")
    except UnicodeDecodeError as error:
        line.set_exception(UsageError(f"The input is not {error.encoding} text, so the rest was not read."))
    except (OSError, ValueError):
        line.set_result("")
