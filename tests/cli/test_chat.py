"""A chat's commands, and its keys on a real terminal."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import pytest
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import offering, scripted
from support.waiting import until

from shelf import Host
from shelf.agent.events import NOT_KEPT
from shelf.cli.chat import run_chat
from shelf.cli.chat_commands import COMMANDS, is_command, suggest
from shelf.cli.options import AgentOptions, TalkOptions
from shelf.cli.talk import Talk

UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"
PASTED = "\x1b[200~one\rquit\rthree\x1b[201~"


@pytest.fixture
def servers():
    return {"a": scripted({"excludeTools": ["wipe"]}, label="a", tools=["echo", "wipe", "stall"])}


def requests(endpoint):
    """The person's last words in each request that the model got."""
    said = [body["messages"][-1]["content"] for body in endpoint.requests]
    return [each if isinstance(each, str) else each[-1].get("text") for each in said]


def test_commands_cost_nothing_and_leave_stdout_to_the_answers(shelf):
    lines = ["/help", "/tools", "/tools echo", "/tools wipe", "/servers", "/hlep", "/new x"]
    lines += ["First", "/new", "Second", "/quit", "Never"]
    with Endpoint(reply(say("**One**")), reply(say("# Two"))) as endpoint:
        status, out, err = shelf(f"chat --base-url {endpoint.url}", typed="\n".join(lines))
    assert (status, out) == (0, "**One**\n# Two\n")
    assert [len(body["messages"]) for body in endpoint.requests] == [1, 1]
    assert "a__wipe" not in err
    for words in (*COMMANDS, "a__stall", "no tool 'wipe'", "a  up  2 tools", "mean '/help'", "as: /new"):
        assert words in err


def test_the_person_is_told_once_of_a_message_that_left_the_history(shelf):
    with Endpoint(failure(400, "No."), reply(say("Two"))) as endpoint:
        _, out, err = shelf(f"chat --base-url {endpoint.url}", typed="First\n/servers\n/hlep\nSecond\n/new")
    assert (out, err.count(NOT_KEPT), len(endpoint.requests[1]["messages"])) == ("Two\n", 1, 1)


@pytest.mark.parametrize("line", ["/", "/?", "/clear", "/HELP", "/tools?", "/quit.", "/atach notes://7"])
def test_a_slip_is_taken_as_a_command(line):
    assert is_command(line)


@pytest.mark.parametrize(
    "line", ["/tools/a.py", "/notes.txt", "/backup is full", "// a comment", "see /help"]
)
def test_a_path_is_a_request(line):
    assert not is_command(line)


def test_a_folder_that_exists_is_no_slip(monkeypatch):
    monkeypatch.setattr(os.path, "exists", {"/etc"}.__contains__)
    assert (is_command("/etc is full"), is_command("/detac h")) == (False, True)


def test_a_piped_chat_imports_neither_the_editor_nor_markdown():
    program = "import sys, shelf.cli.chat; print({'prompt_toolkit', 'rich.markdown'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], encoding="utf-8") == "set()\n"


@pytest.mark.anyio
async def test_tab_offers_what_a_command_takes():
    servers = {
        "a": offering(tools=["echo"], resources=["n://1", "n://2"], prompts=["review"]),
        "b": offering(tools=[], resources=["n://1"], prompts=[]),
    }
    async with Host.from_config({"mcpServers": servers}) as host:
        talk = Talk(host, Endpoint().model(), TalkOptions(), None)
        for typed, offered in {
            "/pr": list(COMMANDS),
            "/tools  a": ["a__echo"],
            "/prompt ": ["a__review"],
            "/attach n": ["a::n://1", "n://2", "b::n://1"],
            "/prompt a__review ": [],
            "/new ": [],
            "tools": [],
        }.items():
            assert list(await suggest(talk, typed)) == offered


class Terminal:
    def __init__(self, keyboard):
        self.keyboard, self.unread = keyboard, ""

    def read(self):
        self.unread += os.read(self.keyboard, 65536).decode(errors="replace")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    async def shows(self, words):
        await until(lambda: words in self.unread)
        before, _, self.unread = self.unread.partition(words)
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", before)


@contextmanager
def on_a_terminal():
    pty = pytest.importorskip("pty", reason="Windows has no pty", exc_type=ImportError)
    import termios

    keyboard, device = pty.openpty()
    terminal, modes = Terminal(keyboard), termios.tcgetattr(device)
    asyncio.get_running_loop().add_reader(keyboard, terminal.read)
    with (
        open(device, encoding="utf-8") as stdin,
        open(os.dup(device), "w", encoding="utf-8") as screen,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TERM", "xterm")
        for name, stream in {"stdin": stdin, "stdout": screen, "stderr": screen}.items():
            patch.setattr(sys, name, stream)
        try:
            yield terminal
            assert termios.tcgetattr(device) == modes
        finally:
            asyncio.get_running_loop().remove_reader(keyboard)
    os.close(keyboard)


@pytest.fixture
def chatting(servers, tmp_path):
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")

    @asynccontextmanager
    async def chatting(endpoint, history=()):
        async with Host.from_config(tmp_path / "mcp.json") as host:
            with on_a_terminal() as terminal:
                talk = Talk(host, endpoint.model(), TalkOptions(agent=AgentOptions(allow=["stall"])), None)
                talk.conversation.messages += [{"role": "user", "content": line} for line in history]
                chat = asyncio.create_task(run_chat(talk))
                await terminal.shows("you>")
                yield terminal, talk
                terminal.type(CTRL_D)
                await until(chat.done)
                assert chat.result()

    return chatting


@pytest.mark.anyio
async def test_lines_are_edited_recalled_completed_and_pasted(chatting):
    endpoint = Endpoint(*(reply(say(f"**Reply{number}** &#27;")) for number in range(4)))
    async with chatting(endpoint, history=["From before"]) as (terminal, talk):
        for keys, shown in [(UP, "From before"), ("\r", "Reply0"), (f"oops{CTRL_C}bc\x01a\r", "Reply1")]:
            terminal.type(keys)
            assert "**" not in await terminal.shows(shown)
        for keys, shown in [(f"{PASTED}\r", "Reply2"), ("/too\t", "ls"), (" a__e\t", "cho"), ("\r", "Runs")]:
            terminal.type(keys)
            await terminal.shows(shown)
        terminal.type("half")
        await terminal.shows("half")
        talk.person.notice("A server says hello")
        await terminal.shows("A server says hello")
        await terminal.shows("half")
        terminal.type("\x1b\rmore\r")
        await terminal.shows("Reply3")
    assert requests(endpoint) == ["From before", "abc", "one\nquit\nthree", "half\nmore"]


@pytest.mark.anyio
async def test_ctrl_c_stops_an_approval_or_an_answer_and_the_next_line_is_a_request(chatting):
    endpoint = Endpoint(reply(use("a__echo")), reply(use("a__stall")), reply(say("Done.")))
    async with chatting(endpoint) as (terminal, _):
        terminal.type("First\r")
        await terminal.shows("[N]o:")
        terminal.type(CTRL_C)
        await terminal.shows("Stopped.")
        terminal.type("y\r")
        await terminal.shows("-> a__stall")
        terminal.type(f"{PASTED}\r")
        signal.raise_signal(signal.SIGINT)
        await terminal.shows("Done.")
    assert requests(endpoint) == ["First", "y", "one\nquit\nthree"]


@pytest.mark.anyio
async def test_ctrl_c_before_a_reply_says_that_the_message_is_forgotten(chatting, monkeypatch):
    async def silence(*_):
        signal.raise_signal(signal.SIGINT)
        await asyncio.Event().wait()

    monkeypatch.setattr("shelf.agent.conversation.fetch_reply", silence)
    async with chatting(Endpoint()) as (terminal, talk):
        terminal.type("First\r")
        assert "Stopped." in await terminal.shows(NOT_KEPT)
        assert talk.conversation.messages == []
        await terminal.shows("you>")


@pytest.mark.anyio
@pytest.mark.parametrize(("keys", "is_allowed"), [("\r", False), (CTRL_D, False), ("y\r", True)])
async def test_keys_typed_ahead_never_answer_an_approval(chatting, keys, is_allowed):
    endpoint = Endpoint(reply(use("a__echo")), reply(say("Done.")))
    async with chatting(endpoint) as (terminal, _):
        terminal.type("Go\ry\ry")
        await terminal.shows("[N]o:")
        terminal.type(keys)
        await terminal.shows("Done.")
    assert ("the person said no" not in json.dumps(endpoint.requests[-1])) == is_allowed


@pytest.mark.anyio
async def test_ctrl_c_interrupts_the_program_only_on_an_empty_line(chatting, monkeypatch):
    raised = []
    monkeypatch.setattr(signal, "raise_signal", raised.append)
    async with chatting(Endpoint()) as (terminal, _):
        terminal.type(f"oops{CTRL_C}{CTRL_C}")
        await until(lambda: raised)
    assert raised == [signal.SIGINT]
