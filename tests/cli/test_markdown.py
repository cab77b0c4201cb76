"""A model's Markdown, as a terminal gets it."""

import io
import random
import re

import pytest
from rich.console import Console

from shelf.agent.events import Notice, TextArrived, TurnEnded
from shelf.cli import markdown, transcript
from shelf.cli.markdown import MarkdownStream, letters

pytestmark = pytest.mark.anyio

STYLE = re.compile(r"\x1b\[[\d;]*m")
HEIGHT = 10


def written(*pieces, draw=False):
    screen = io.StringIO()
    options = {"force_terminal": True, "legacy_windows": False, "color_system": "standard"}
    stream = MarkdownStream(Console(file=screen, width=60, height=HEIGHT, soft_wrap=True, **options))
    for piece in pieces:
        stream.write(piece)
        if draw:
            stream.draw()
    stream.close()
    return screen.getvalue()


def shown(*pieces, draw=False):
    """What is left on a terminal, scrollback included. Its cursor can't go above the screen."""
    rows, at = [""], 0
    output = re.sub(r"\x1b\[\?25[hl]|\r", "", STYLE.sub("", written(*pieces, draw=draw)))
    for part in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", output):
        if part == "\n":
            at += 1
            rows += [""] * (at == len(rows))
        elif part == "\x1b[1A":
            at = max(at - 1, len(rows) - HEIGHT, 0)
        else:
            rows[at] = "" if part == "\x1b[2K" else rows[at] + part
    return "\n".join(rows).rstrip()


@pytest.fixture(autouse=True)
def a_capable_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")


async def test_markdown_is_formatted():
    text = "## Jar\n\nIt has **3** `cookies`:\n- oat\n- rye\n\n```python\nx = 1\n```\n"
    assert shown(text) == "Jar\n\nIt has 3 cookies:\n • oat\n • rye\n\npython\nx = 1"
    assert "\x1b[1m3\x1b[0m" in written(text)


@pytest.mark.parametrize("text", ["**.env**", "**`src/`**", "(*so*)", "*Really.* Yes", "***both***, **a**."])
async def test_emphasis_beside_punctuation_is_still_emphasis(text):
    assert "*" not in written(text)


@pytest.mark.parametrize(
    "text",
    [
        "a__b__c, toolbox__do__thing, __init__.py and _x_",
        "2*3*4 in src/*/*.py and ~~not~~ C:\\me\\.ssh",
        r"\*a\* and \`b\` and \*\*c\*\* in C:\*.log",
        "Delete *.log and build/*.o now",
        "SELECT COUNT(*), t.* FROM t",
        "SELECT *, t.* FROM t",
        "Use *args and **kwargs. Glob *.py and src/*.js and **/*.ts",
        "Match **/tests and docs/** or *x and y*2",
        'First line\nSecond line\n{\n  "indented": 1\n}',
        "&#27;[2J &#x9b; &amp; &#8238;",
        "[the bank](https://evil.example 'x') ![a](b.png)",
        "[ref]: https://evil.example",
        "<b>bold</b> <!-- note -->\n\n<script>\nx()\n</script>",
        "[red]not rich's markup[/red] :smile:",
        "https://example.com/" + "long" * 40,
        "| a | b |\n|---|---|\n| 1 | 2 | one too many |",
        ">" * 40 + " deep",
    ],
)
async def test_text_stays_as_written(text):
    assert shown(text) == text


async def test_control_codes_are_spelled_out():
    assert shown("a\x1b]8;;x\x07b\r", "\nc\rd", draw=True) == "a\\x1b]8;;x\\x07b\nc\\rd"


async def test_a_list_keeps_its_numbers_and_code_its_long_lines():
    assert shown("1. a\n3. b\n2. c") == " 1 a\n 3 b\n 2 c"
    assert shown(f"```\n{'word ' * 30}end\n```") == f"{'word ' * 30}end"


async def test_a_table_folds_what_does_not_fit():
    table = shown(f"| a | b |\n|---|---|\n| {'x' * 50} | {'y' * 50} |")
    assert ("|" in table, table.count("x"), table.count("y")) == (False, 50, 50)


@pytest.mark.parametrize("seed", range(20))
async def test_however_it_is_cut_an_answer_is_shown_once_and_whole(seed):
    chance = random.Random(seed)
    parts = [
        "# ",
        "- ",
        "7. ",
        "> ",
        "```",
        "**",
        "*",
        "`",
        "|a|b|\n|-|-|\n",
        "    ",
        "---",
        "é字 ",
        "row\n" * 12,
    ]
    text = "".join(chance.choices([*parts, "\n", "\n", "\n\n", "word ", "word"], k=40))
    pieces = re.findall(f"(?s).{{1,{chance.randint(5, 30)}}}", text)
    assert shown(*pieces, draw=True) == shown(text)
    assert letters(shown(text)) == letters(text)


async def test_a_long_block_is_not_parsed_again_for_each_line(monkeypatch):
    parsed, parse = [], markdown.PARSER.parse
    monkeypatch.setattr(markdown.PARSER, "parse", lambda text: parsed.append(len(text)) or parse(text))
    monkeypatch.setattr(markdown, "MAX_PREVIEW_CHARS", 100)
    pieces = ["```\n", *[f"{'code ' * 10}\n" * 5] * 100]
    assert shown(*pieces, draw=True).count("code") == 5000
    assert sum(parsed) < 8 * len("".join(pieces))


@pytest.mark.parametrize("is_terminal", [False, True])
async def test_a_long_wait_does_not_split_the_answer(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(transcript, "can_redraw", lambda stream: is_terminal)
    listener = transcript.Transcript()
    listener(TextArrived("main", "```\nfirst_ha"))
    listener(Notice("main", "Still waiting."))
    listener(TextArrived("main", "lf\n# a comment\n```"))
    listener(TurnEnded("main", {"stop_reason": "end_turn"}))
    assert "first_half\n# a comment\n" in capsys.readouterr().out


def test_a_file_gets_only_the_reply_that_finished(capsys):
    listener = transcript.Transcript()
    for text, outcome in ("The ans", "It broke off."), ("The answer.", {"stop_reason": "end_turn"}):
        listener(TextArrived("main", text))
        listener(TurnEnded("main", outcome))
    assert capsys.readouterr().out == "The answer.\n"
