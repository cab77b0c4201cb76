"""A beginner's slip is named at the top of the report, with its line, and nothing is guessed."""

import os
import re
import sys
import threading

import pytest

from shelf.workbook.stages import STAGES
from shelf.workbook.stages.grading import grade_stage

in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
CONNECT = "for server_id, entry in servers.items():\n            routes.update(await connect(server_id, entry"
GATHER = "await asyncio.gather(*(connect(id, entry, stack) for id, entry in servers.items()))"

# A stage's solution, a slip in it, the line to blame, and words that must follow.
CRASHES = [
    ("call", {"[await answer_call": "[answer_call"}, "reply = await", "`answer_call` is async, so it needs"),
    ("call", {'block.type == "tool_use"': 'block["type"] == "tool_use"'}, "calls = ", "object, not a dict"),
    (
        "list",
        {"as client:\n        await": "as client:\n        pass\n    await"},
        "for tool",
        "not open here",
    ),
    ("list", {"(await client.list_tools())": "await client.list_tools()"}, "for tool", "before the dot"),
    ("list", {"tool.input_schema": "tool.inputSchema"}, '{"name"', "In Python it is `input_schema`"),
    ("list", {"import json\n": ""}, "servers = ", "Nothing has imported `json`"),
    ("list", {'["mcpServers"]': '["servers"]'}, "servers = ", "KeyError: 'servers'"),
    ("list", {"async def converse": "def converse"}, "for tool", "SyntaxError"),
    ("ask", {"    reply = await": "    await model.close()\n    reply = await"}, "reply = ", "not open here"),
    ("collision", {CONNECT + ", stack))": GATHER}, "async with", "entered in one task and left in another"),
]
# These are caught by the host's own `except`, so they show in no traceback.
CAUGHT = [
    ("list", {"page.next_cursor is": "page.nextCursor is"}, "while page", "In Python it is `next_cursor`"),
    ("call", {"route.tool.name, call": "route.tool.nmae, call"}, "result = ", "no attribute 'nmae'"),
    ("call", {"await route.client": "route.client"}, "for part in", "`call_tool` is async"),
    ("list", {'.get("connectTimeout", CONNECT_SECONDS)': '["connectTimeout"]'}, "async with", "KeyError"),
]


def report(command, stage):
    return grade_stage(command, STAGES[stage], threading.Event()).message


def assert_named(command, message, line, words):
    place, code, *rest = message.partition("\n\n")[0].splitlines()
    number = int(re.match(r"my host é.py, line (\d+)", place)[1])
    with open(command[1], encoding="utf-8") as file:
        assert file.readlines()[number - 1].strip() == code.strip()
    assert code.strip().startswith(line) and words in " ".join(rest), message
    assert len(message.splitlines()) <= 24


@pytest.mark.parametrize(
    ("stage", "patches", "line", "words"), [CAUGHT[0], *(pytest.param(*c, marks=in_ci) for c in CAUGHT[1:])]
)
def test_a_slip_that_the_host_catches(host, stage, patches, line, words):
    command = host("plain", patches)
    assert_named(command, report(command, stage), line, words)


@pytest.mark.parametrize(
    ("stage", "patches", "line", "words"),
    [*CRASHES[:3], *(pytest.param(*c, marks=in_ci) for c in CRASHES[3:])],
)
def test_a_crash(host, forking_python, stage, patches, line, words):
    command = [forking_python, host(stage, patches)[1]]
    assert_named(command, report(command, "ask" if stage == "collision" else stage), line, words)


@in_ci
def test_a_trim_that_takes_the_sdks_blocks_for_dicts(host, monkeypatch):
    monkeypatch.chdir(sys.prefix)  # as in: shelf grade -- .venv/bin/python host.py
    _, file = host("window", {"[block.to_dict() for block in reply.content]": "reply.content"})
    cause = report([os.path.relpath(sys.executable), file], "window").partition("\n\n")[0]
    assert "in blocks_of" in cause and "object, not a dict" in cause


def test_a_call_that_is_never_awaited_and_raises_nothing(host):
    command = host("async def ask(): pass\nasync def main():\n    ask()\nimport asyncio; asyncio.run(main())")
    assert report(command, "ask").startswith("`ask` is async, so it needs an `await` on line 3.")


def test_an_error_that_says_nothing_more_gets_no_guess(host):
    message = report(host("def main():\n    1 / 0\nmain()"), "call")
    assert message.split("\n\n")[:2] == [
        "my host é.py, line 2, in main:\n    1 / 0\nZeroDivisionError: division by zero",
        "The program exited with status 1 before asking the model.",
    ]


def test_an_error_that_the_host_rightly_logs_is_not_blamed(host):
    logs = "import traceback; traceback.print_exc(); self.failure = error"
    patches = {"self.failure = error": logs, "if server.failure:": "if False:"}
    message = report(host("bare", patches), "dead")
    assert "never came up" in message.splitlines()[0]


def test_a_program_in_another_language_has_its_last_words_shown(host):
    message = report([sys.executable, "-c", "import sys; sys.exit('panic: index out of range')"], "ask")
    assert "Its stderr ends:\n  panic: index out of range" in message
