"""nbval tries each turn untouched and solved. These are the slips in between."""

import gc
import runpy
import warnings

import nbformat
import pytest
from anthropic.types import Message, ToolUseBlock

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


@pytest.mark.parametrize(
    ("lesson", "name", "right", "wrong", "words"),
    [
        ("00_async", "fetch_all", "*[fetch", "[fetch", "Put a `*` before it"),
        ("00_async", "fetch_all", "[fetch", "[await fetch", "Await only `gather`"),
        ("00_async", "in_time", "await ", "", "without `await`"),
        ("01a_real_replies", "image_block", "part.mime_type", "part.mimeType", "it is `mime_type`"),
        ("01a_real_replies", "image_block", "def ", "async def ", "not `async def`"),
        ("02a_collision", "names_for", "return ", "", "`return`"),
        ("02c_settle_all", "explain", "while", "if", "Use a loop"),
        ("02d_connect", "keep_open", "await stop", "stop", "needs an `await` on line 6"),
        ("02d_connect", "keep_open", "async with", "with", "it takes `async with`"),
        ("02d_connect", "keep_open", "            ready", "            await ready", "is not async"),
        ("02d_connect", "start_all", "tasks.create_task", "", "to `tasks.create_task`"),
        ("02d_connect", "start_all", "name, ready[name]", "name, ready", "of its own"),
        ("02d_connect", "start_all", "await ready", "ready", "needs an `await` on line 7"),
        ("03a_curation", "rule", "includeTools", "include_tools", "The keys are"),
        ("04b_real_servers", "git_server", "includeTools", "tools", "ignores `tools`"),
    ],
)
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
async def test_one_slip_in_a_folded_answer(tmp_path, lesson, name, right, wrong, words):
    source = "import asyncio\n" + turns.folded_answer(lesson, name).replace(right, wrong)
    assert words in await find_mistake(lesson, name, cell(tmp_path, source))


@pytest.fixture(scope="module", autouse=True)
def forget_unawaited_slips():
    """Or Python would warn of them during whichever test next collects garbage."""
    yield
    with warnings.catch_warnings(action="ignore"):
        gc.collect()


REPLY = Message.model_construct(
    content=[ToolUseBlock(type="tool_use", id="toolu_1", name="cookie_jar", input={})], stop_reason="tool_use"
)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (REPLY, "A reply is not a message"),
        ({"role": "assistant", "content": REPLY}, "A reply is not a message"),
        ({"role": "assistant", "content": [REPLY]}, "A reply is not a message"),
        (REPLY.content, "Each message is a dict"),
        ({"role": "model", "content": REPLY.content}, "Each message is a dict"),
        ({"role": "assistant", "content": REPLY.content[0]}, "a list of blocks"),
    ],
)
@pytest.mark.parametrize("turn", [("01_one_client", "second_turn"), ("01a_real_replies", "follow_up")])
async def test_a_message_of_the_wrong_shape(turn, message, words):
    asked = {"role": "user", "content": "Hello."}
    variables = {turn[1]: [asked, message], "question": asked, "order": asked, "reply": REPLY, "tools": []}
    assert words in await find_mistake(*turn, variables)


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
