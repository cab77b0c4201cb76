"""How the terminal and the page both read a model's Markdown."""

import re
from collections import Counter
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_BLOCK_CHARS = 20_000  # a longer one is shown as written, since formatting is not linear in its length
# These match at a mark that could open or close emphasis, but belongs to a name, a sum, a glob or some code.
OPENS_NOTHING = re.compile(r"_|(?<=[\w/.)\]])|\*[.,/)]", re.ASCII)
CLOSES_NOTHING = re.compile(r"(?<=/)|\*+\.?\w", re.ASCII)
ESCAPED_MARK = re.compile(r"\\[\\*_`~\[\]<]")


def new_parser() -> MarkdownIt:
    """Make a parser. What is switched off stays as written.

    Each would hide a link's target, make a control code out of `&#27;`, or join lines.
    """
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.inline.ruler.at("escape", keep_escape)
    return parser.disable(["link", "image", "autolink", "reference", "entity", "newline", "lheading"])


def keep_escape(state: StateInline, silent: bool) -> bool:
    """An escaped mark formats nothing. Its backslash stays too, since it may be part of `C:\\*.log`."""
    if found := ESCAPED_MARK.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


BLOCK_PARSER = new_parser().disable("inline")


def split_blocks(text: str) -> list[str]:
    """The top-level blocks, each with the blank lines after it. There is always at least one."""
    lines = re.split(r"(?<=\n)", text)
    starts = [token.map[0] for token in BLOCK_PARSER.parse(text) if token.level == 0 and token.map]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *starts[1:], len(lines)])]


def letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def keep_literal_marks(inline: list[Token]) -> None:
    """The marks in `__init__`, `2*3*4`, `COUNT(*)` and `src/*/*.py` are not emphasis."""
    pieces = [token.content if token.type == "text" else token.markup for token in inline]
    text, opened = "".join(pieces), []
    for token, position in zip(inline, accumulate(map(len, pieces), initial=0), strict=False):
        if token.type in ("em_open", "strong_open"):
            opened.append((token, position))
        elif token.type in ("em_close", "strong_close"):
            opening, start = opened.pop()
            if OPENS_NOTHING.match(text, start) or CLOSES_NOTHING.match(text, position):
                for mark in opening, token:
                    mark.type, mark.content = "text", mark.markup
