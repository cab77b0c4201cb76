"""Whatever a learner's file does, it gets a short message, and the next file is checked as usual."""

import re

import pytest

from shelf.workbook.course import BY_ID, EXERCISES
from shelf.workbook.exercises.checking import check_folder

SPLIT = BY_ID["split_name"]


@pytest.mark.parametrize(
    ("id", "body", "after", "said"),
    [
        ("split_name", "return (name", "", "line 16:\n    return (name\nSyntaxError"),
        ("split_name", "return nmae", "", "line 16, in split_name:\n    return nmae\nNameError"),
        ("split_name", "name.split('__')", "", "without `return`"),
        ("split_name", "return split_name(name)", "", "RecursionError"),
        ("split_name", "return 'x' * 10**6", "", "xxx..."),
        ("split_name", "return input()", "", "keyboard"),
        ("split_name", None, "input('Name? ')", "keyboard"),
        ("split_name", "exit()", "", "exit()\nSystemExit"),
        ("split_name", None, "import sys; sys.exit(0)", "as your file was loaded"),
        ("split_name", "import os; os._exit(0)", "", "Python stopped"),
        ("split_name", None, "import no_such_module", "No module named 'no_such_module'"),
        ("split_name", None, "del split_name", "no function called split_name"),
        ("split_name", "async def split_name(name): pass", "", "not `async def`"),
        (
            "split_name",
            "from shelf.host import names\nreturn names.split_name(name)",
            "",
            "calls the finished",
        ),
        ("split_name", "while True: print('again')", "", "never finished. It was on line 16"),
        ("split_name", None, "while True: pass", "Loading your file never finished"),
        ("settle_all", "while True: pass", "", "never finished. It was on line"),
        ("settle_all", "while True: await asyncio.sleep(0)", "", "never finished"),
        ("settle_all", "await asyncio.Event().wait()", "", "never finished"),
        ("settle_all", "raise SystemExit", "", "SystemExit"),
        ("settle_all", "def settle_all(attempts, timeout): return {}", "", "with `async def`"),
        ("deferred", "return 3 if tools else [SEARCH]", "", "the check can't use"),
    ],
)
def test_a_slip(checker, write, id, body, after, said):
    verdict = checker.check(BY_ID[id], write(id, body, after=after))
    assert verdict.state == "failed"
    assert said in verdict.message
    assert len(verdict.message + verdict.printed) < 700
    assert checker.check(SPLIT, write("split_name")).passed


PAGES = "page = await client.list_tools()\nreturn page.tools + (page.nextCursor or [])"
UNAWAITED = "return [tool_result(block, run_tool(block)) for block in content if 'id' in block]"


@pytest.mark.parametrize(
    ("id", "body", "said", "unsaid"),
    [
        ("list_tools", PAGES, "In Python it is `next_cursor`", "Follow"),
        ("list_tools", "return client.list_tools().tools", "`await` it before the dot", "as a list"),
        ("call_tool", "return client.call_tool(name, arguments)", "needs an `await` on line", "as it is"),
        ("answer_calls", UNAWAITED, "without `await`", "this check is"),
        (
            "split_name",
            "raise NotImplementedError\nreturn name, name",
            "Delete the `raise` on line 16",
            "ends at",
        ),
        (
            "own_connection",
            "raise NotImplementedError\nawait stop.wait()",
            "Delete the `raise`",
            "not written",
        ),
    ],
)
def test_a_slip_gets_no_advice_on_the_idea(checker, write, id, body, said, unsaid):
    verdict = checker.check(BY_ID[id], write(id, body))
    assert verdict.state == "failed" and said in verdict.message and unsaid not in verdict.message


def test_a_print_is_shown_and_fails_nothing(checker, write):
    noise = "import os\nprint('hello')\nprint('x' * 10**7)\nos.write(1, b'raw\\n')"
    verdict = checker.check(SPLIT, write("split_name", after=noise))
    assert verdict.passed
    assert verdict.printed.startswith("hello\nxxx") and len(verdict.printed) < 400


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(checker, write, encoding):
    path = write("split_name", after="# café\n")
    path.write_text(path.read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert checker.check(SPLIT, path).passed


def test_an_encoding_that_cannot_be_told(checker, write):
    path = write("split_name", after="# café\n")
    path.write_text(path.read_text("utf-8"), encoding="cp1252")
    assert "Save it as UTF-8" in checker.check(SPLIT, path).message


def test_only_the_exercises_about_an_sdk_import_one(write):
    probe = "\nimport sys\nassert not {'mcp', 'fastmcp', 'anthropic'} & set(sys.modules)"
    sdk = re.compile(rb"^(from|import) (mcp|fastmcp|anthropic)\b", re.MULTILINE)
    paths = {e.id: write(e.id, after=probe) for e in EXERCISES if not sdk.search(e.starter.read_bytes())}
    verdicts = check_folder([BY_ID[id] for id in paths], paths["caesar"].parents[1])
    assert [verdict.message for verdict in verdicts if not verdict.passed] == []
