"""Runs a small lesson in a real kernel, and does to it what learners do."""

import json

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from shelf.app.lessons import rendered
from shelf.workbook.display import table
from shelf.workbook.kernel import private_environment
from shelf.workbook.lesson import CLOSED
from shelf.workbook.notebooks import as_markdown, learners_version

JUDGES = """
from shelf.workbook.turns import expect

async def double(double, two):
    expect(await double(two) == 4, "Twice 2 is `4`.")

def wrong(wrong):
    expect(wrong == 1, "Not one.")
"""
FIRST = """
import asyncio
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from shelf import paths
from shelf.errors import ShelfError
from shelf.workbook.lesson import start_lesson

@contextmanager
def thing(name):
    yield name
    print("closed", name)

@asynccontextmanager
async def client(fails=False):
    if fails:
        raise ShelfError("It did not start.")
    entered_by = asyncio.current_task()
    yield "a client"
    same_task.append(asyncio.current_task() is entered_by)  # a print would go to the cell that entered it

paths.LESSONS = Path.cwd().parent
lesson = await start_lesson("tiny")
two, same_task = 2, []
"""


def turn(body):
    return f'async def double(n):\n    {body}\nawait lesson.verdict("double")'


def fold(code):
    return new_markdown_cell(f"<details><summary>Answer</summary>\n\n```python\n{code}\n```\n\n</details>")


CRASH = "Not yet. Your cell, line 2, in double:\n    return 1 / 0\nZeroDivisionError: division by zero"
GONE = "Today's tiny has no turn called 'gone', so it is not judged. Go on."
UNAWAITED = """\
AttributeError: 'coroutine' object has no attribute 'real'
An async function was called without `await`, so it never ran."""
# Each cell, and all that it must show.
CELLS = {
    "first": (FIRST, ""),
    "hold": ('host = await lesson.hold("host", thing("a"))', ""),
    "hold again": ('host = await lesson.hold("host", thing("b"))', "closed a"),
    "from the top": (FIRST, "closed b"),
    "hold a client": ('await lesson.hold("client", client())', "'a client'"),
    "leave it": ('await lesson.release("client")\nsame_task', "[True]"),
    "a dead client": ('await lesson.hold("client", client(fails=True))', "ShelfError: It did not start."),
    "wrong": (turn("return n"), "Not yet. Twice 2 is `4`."),
    "raising": (turn("return 1 / 0"), CRASH),
    "answer": ('await lesson.check_answer("double")', ""),
    "the answer is kept apart": ('await lesson.verdict("double")', CRASH),
    "right": (turn("return n + n"), "Right."),
    "solved already": (
        'await lesson.check_answer("double")',
        "ShelfError: The turn 'double' passes untouched.",
    ),
    "wrong answer": (
        'wrong = 0\nawait lesson.check_answer("wrong")',
        "ShelfError: The folded answer to 'wrong' does not pass: Not one.",
    ),
    "a dropped turn": ('await lesson.verdict("gone")', GONE),
    "its check": ('await lesson.check_answer("gone")', GONE),
    "slip outside": (
        'oops\nawait lesson.verdict("double")',
        "Your cell, line 1:\n    oops\nNameError: name 'oops' is not defined",
    ),
    "a missing await outside": (
        'n = double(1).real\nawait lesson.verdict("double")',
        "Your cell, line 1:\n    n = double(1).real\n" + UNAWAITED,
    ),
    "our error": ('raise ShelfError("Try this.")', "ShelfError: Try this."),
    "two things": (
        'host = await lesson.hold("host", thing("c"))\nb = await lesson.hold("b", thing("d"))',
        "",
    ),
    "close": ("await lesson.close()", "closed d\nclosed c"),
    "close again": ("await lesson.close()", ""),
    "await after it": ('print("ran")\nawait double(1)', CLOSED),
    "held after it": ("host", CLOSED),
    "plain after it": ("two", "2"),
    "start again": (FIRST + "print(await double(3))", "6"),
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    home = tmp_path_factory.mktemp("lesson")
    folder = home / "notebooks"
    (folder / "turns").mkdir(parents=True)
    (folder / "turns" / "tiny.py").write_text(JUDGES, encoding="utf-8")
    stored = [new_code_cell(turn("...")), fold("async def double(n):\n    return two * n")]
    stored += [new_code_cell('await lesson.verdict("wrong")'), fold("wrong = 2")]
    nbformat.write(new_notebook(cells=stored), folder / "tiny.ipynb")
    notebook = new_notebook(cells=[new_code_cell(source) for source, _ in CELLS.values()])
    NotebookClient(notebook, allow_errors=True).execute(cwd=str(folder), env=private_environment(home))

    def text(output):
        return output.get("text") or "\n".join(output.get("traceback", ())) or output.data["text/plain"]

    return {
        name: "".join(map(text, cell.outputs)).strip()
        for name, cell in zip(CELLS, notebook.cells, strict=True)
    }


@pytest.mark.parametrize("name", CELLS)
def test_what_the_cell_shows(shown, name):
    assert shown[name] == CELLS[name][1]


def test_a_learner_sees_no_check_in_their_copy_or_in_the_app(tmp_path):
    cells = [new_code_cell("seen"), new_code_cell("assert spoiler", metadata={"tags": ["check"]}), fold("x")]
    nbformat.write(new_notebook(cells=cells), path := tmp_path / "tiny.ipynb")
    assert len(json.loads(learners_version(path, tmp_path))["cells"]) == 2
    page = rendered(as_markdown(path, tmp_path), "", ())
    assert "seen" in page and "spoiler" not in page
    assert "<details><summary>Answer</summary>\n<pre><code" in page


def test_a_name_does_not_wrap_at_its_hyphen():
    page = table([{"tool": "call cookie-jar__eat now"}]).rich
    assert 'call <span style="white-space:nowrap">cookie-jar__eat</span> now' in page
