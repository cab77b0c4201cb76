"""nbval tries each turn untouched and solved. These are the slips in between."""

import os
import runpy
import sys

import nbformat
import pytest
from anthropic.types import Message, ToolUseBlock
from mcp import Client, StdioServerParameters

from shelf.paths import lesson_folder
from shelf.workbook import turns
from shelf.workbook.turns import find_mistake

pytestmark = pytest.mark.anyio

SERVER = '''
from fastmcp import FastMCP
server = FastMCP("oven")
@server.tool
def to_celsius(fahrenheit: float) -> str:
    """Convert."""
    return "Too cold." if fahrenheit < -460 else str((fahrenheit - 32) * 5 / 9)
server.run(show_banner=False)
'''


@pytest.mark.parametrize(
    ("text", "words"),
    [("x = 1", "Does it call `server.run`?"), ("def f(:", "SyntaxError"), (SERVER, "counts as a success")],
    ids=["no run", "broken", "returned error"],
)
async def test_a_learners_server(tmp_path, text, words):
    (path := tmp_path / "server.py").write_text(text, encoding="utf-8")
    assert words in await find_mistake("01c_your_own_server", "my_server", {"my_server": path})
    assert path.read_text(encoding="utf-8") == text


def client_with(env):
    return lambda entry: Client(StdioServerParameters(command=sys.executable, args=["a.py"], env=env(entry)))


@pytest.mark.parametrize(
    ("name", "attempt", "words"),
    [
        ("client_for", client_with(lambda entry: os.environ | entry["env"]), "keys and all"),
        ("client_for", client_with(lambda entry: entry["env"]), "need not have 'env'"),
        ("explain", lambda error: str(error.exceptions[0]), "Use a loop"),
    ],
)
async def test_a_slip_in_connecting(name, attempt, words):
    assert words in await find_mistake("02d_connect", name, {name: attempt})


def cell(tmp_path, source):
    """The variables after running it, from a file, as IPython's cells seem to be."""
    (path := tmp_path / "cell.py").write_text(source, encoding="utf-8")
    return runpy.run_path(str(path))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise NotImplementedError", "Put your code in place of"),
        ("raise NotImplementedError\n    return n", "Delete the `raise` on line 4"),
        ("return fetch(n)", "`fetch` is async, so it needs an `await` on line 4"),
        ("fetch(n)", "`fetch` is async, so it needs an `await` on line 4"),
        ("return fetch(n) + n", "line 4, in double:\n    return fetch(n) + n\nTypeError"),
        ("return n.nextCursor", "In Python it is `next_cursor`"),
        ("return n", "It gave 2."),
    ],
)
async def test_a_slip_is_named_in_place_of_the_judges_advice(tmp_path, monkeypatch, body, words):
    judge = "async def double(double):\n    expect((n := await double(2)) == 4, f'It gave {n!r}.')"
    (tmp_path / "turns").mkdir()
    (tmp_path / "turns/tiny.py").write_text(f"from shelf.workbook.turns import expect\n{judge}", "utf-8")
    monkeypatch.setattr(turns, "lesson_folder", lambda _: tmp_path)
    variables = cell(tmp_path, f"async def fetch(n): return n\n\nasync def double(n):\n    {body}\n")
    assert words in await find_mistake("tiny", "double", variables)


async def test_a_reply_is_not_a_message():
    call = ToolUseBlock(type="tool_use", id="toolu_1", name="cookie_jar", input={})
    question, reply = {"role": "user", "content": "Hello."}, Message.model_construct(content=[call])
    variables = {"second_turn": [question, reply], "question": question, "reply": reply, "tools": []}
    said = await find_mistake("01_one_client", "second_turn", variables)
    assert said.startswith("A reply is not a message") and "TypeError" not in said


async def test_a_malformed_request_is_never_sent():
    variables = {"decode_request": {"id": 1}, "send": None, "server": None}
    assert "Every message has" in await find_mistake("01b_the_wire", "decode_request", variables)


def test_running_the_lesson_again_leaves_a_learners_files_alone(tmp_path):
    cells = nbformat.read(lesson_folder("notebooks") / "01c_your_own_server.ipynb", as_version=4).cells
    [making] = [cell.source for cell in cells if "mine()" in cell.source]
    for name in ("server.py", "server.json"):
        (tmp_path / name).write_text("my work", encoding="utf-8")
    exec(making, {"mine": lambda: tmp_path, "link_to_mine": print})
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == ["my work"] * 2
