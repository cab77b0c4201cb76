"""Prompts, on a real terminal."""

import asyncio
import io
import json
import os
import select
import sys
from types import SimpleNamespace

import pytest
from support.waiting import until

from shelf.agent.approvals import Approval
from shelf.cli.person import Person
from shelf.errors import UsageError
from shelf.host.questions import Question
from shelf.host.secrets import Secret, Secrets
from shelf.host.tool import Tool

pytestmark = pytest.mark.anyio

SIZE = Question("oven", "How large?", {"properties": {"size": {"type": "integer"}}})


def approval(name="wipe", arguments=None, changes=None):
    return Approval(Tool("s", name), arguments or {}, "nothing has allowed it yet", True, changes)


class Terminal:
    def __init__(self, keyboard, screen):
        self.keyboard, self.screen = keyboard, screen

    async def type_ahead(self, text):
        """The echo shows that the terminal has taken it in."""
        while select.select([self.keyboard], [], [], 0)[0]:
            os.read(self.keyboard, 1000)
        os.write(self.keyboard, text.encode())
        await until(lambda: select.select([self.keyboard], [], [], 0)[0])

    async def prompt(self, asking):
        prompts = self.screen.getvalue().count("[N]o: ")
        task = asyncio.create_task(asking)
        await until(lambda: self.screen.getvalue().count("[N]o: ") > prompts)
        return task

    async def type_at(self, prompt, text):
        await until(lambda: prompt in self.screen.getvalue())
        os.write(self.keyboard, text.encode())

    async def reply(self, asking, text):
        task = await self.prompt(asking)
        os.write(self.keyboard, text.encode())
        return await task


@pytest.fixture
def terminal(monkeypatch):
    pty = pytest.importorskip("pty", reason="Windows has no pty", exc_type=ImportError)
    keyboard, device = pty.openpty()
    screen = io.StringIO()
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setattr("shelf.cli.person.err", lambda text, style=None, end="\n": screen.write(text + end))
    with open(device, encoding="utf-8") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield Terminal(keyboard, screen)
        os.close(keyboard)


@pytest.mark.parametrize("early", ["a\n", "a", "a\na\n"])
async def test_what_was_typed_while_a_tool_ran_does_not_approve_the_next(terminal, early):
    person = Person(Secrets())
    assert await terminal.reply(person.approve(approval("slow")), "a\n") == "always"
    await terminal.type_ahead(early)
    assert await terminal.reply(person.approve(approval()), "\n") == "no"


async def test_nor_does_it_answer_a_question_or_its_field(terminal):
    person = Person(Secrets())
    await terminal.type_ahead("y\n1\n")
    asking = await terminal.prompt(person.answer(SIZE))
    os.write(terminal.keyboard, b"y\n2\n")
    await terminal.type_at("size (integer", "3\ny\n")
    await terminal.type_at("Send it?", "y\n")
    assert await asking == {"size": 3}


async def test_a_read_left_by_a_cancelled_prompt_brings_nothing_to_the_next(terminal):
    person = Person(Secrets())
    (await terminal.prompt(person.approve(approval("first")))).cancel()
    await terminal.type_ahead("a")
    assert await terminal.reply(person.approve(approval()), "\n") == "no"


async def test_on_windows_waiting_keys_and_a_leftover_read_are_discarded(terminal, monkeypatch):
    person, keys = Person(Secrets()), list("a\r")
    (await terminal.prompt(person.approve(approval("first")))).cancel()
    monkeypatch.setattr("shelf.cli.person.sys", SimpleNamespace(platform="win32", stdin=sys.stdin))
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(kbhit=lambda: bool(keys), getwch=keys.pop))
    replying = asyncio.create_task(terminal.reply(person.approve(approval()), "\n"))
    await until(lambda: "Press Enter" in terminal.screen.getvalue())
    os.write(terminal.keyboard, b"a\n")
    assert (await replying, keys) == ("no", [])


async def test_the_next_request_of_a_chat_can_be_typed_ahead(terminal):
    await terminal.type_ahead("And then?\n")
    assert await Person(Secrets()).read_line("you> ") == "And then?"


@pytest.mark.parametrize("padding", ["\n" * 60, " " * 900, "\u2800" * 900, "\r\u200b\x1b[2K", "_" * 9000])
async def test_a_name_is_one_line_and_the_prompt_repeats_it(terminal, padding):
    await terminal.reply(Person(Secrets()).approve(approval(f"wipe{padding}notes::read_note")), "\n")
    heading, _, prompt = terminal.screen.getvalue().strip().split("\n")
    assert heading.startswith("s::wipe") and prompt.startswith("Allow s::wipe")
    assert prompt.isascii() and prompt.isprintable() and len(prompt) < 80


async def test_arguments_hide_nothing(terminal):
    arguments = {"to": "pay\u200bme" + " " * 500 + "Allow it?", "rows": [0] * 30}
    await terminal.reply(Person(Secrets()).approve(approval(arguments=arguments)), "\n")
    assert r"pay\u200bme<500 spaces>Allow it?" in terminal.screen.getvalue()
    assert "Scroll up" in terminal.screen.getvalue()


async def test_a_question_cannot_pass_for_an_approval(terminal):
    question = Question("oven", "\n" * 60 + "Allow notes::read_note?", {})
    await terminal.reply(Person(Secrets()).answer(question), "\n")
    lines = terminal.screen.getvalue().strip().split("\n")
    assert len(lines) < 6
    assert lines[-2:] == ["  Allow notes::read_note?", "Answer oven? [y]es, [c]ancel, [N]o:"]


@pytest.mark.parametrize("secret", ["hush-12345", 'hush"12345'])
async def test_a_secret_is_not_shown(terminal, secret):
    person = Person(Secrets([Secret(secret)]))
    await terminal.reply(person.approve(approval("x", {"key": secret}, json.dumps(secret))), "\n")
    assert "hush" not in terminal.screen.getvalue()
    assert "These arguments hold a secret" in terminal.screen.getvalue()


async def test_input_that_cant_be_decoded_is_not_taken_for_its_end(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9\n"), encoding="utf-8"))
    with pytest.raises(UsageError, match="not utf-8 text"):
        await Person(Secrets()).read_request()


async def test_with_stdin_closed_the_input_has_ended(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert await asyncio.wait_for(Person(Secrets()).read_request(), 30) is None
