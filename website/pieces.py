"""Cuts a notebook into the pieces that a slide might show, and leaves out what only a notebook needs."""

import ast
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from shelf.workbook import display
from shelf.workbook.notebooks import PREDICT, stored_outputs, visible_cells
from shelf.workbook.output import fenced
from website.markup import blocks

COLUMNS, LINES = 88, 24  # of code, on one slide
TURN = "**Your turn:**"
DISPLAY_CALL = re.compile(rf"\b({'|'.join(['display', *display.__all__])})\(")
LONG_TABLE = re.compile(r"(?<=<tbody>\n)((?:<tr>.*\n){8})(?:<tr>.*\n){2,}")  # it keeps eight rows

# A kind, and its Markdown. The kinds are heading, paragraph, list_item, figure, code and output;
# question, for a prediction or a turn; and answer and solution, for the words and the code in a fold.
Piece = tuple[str, str]


def pieces(notebook: Path) -> Iterator[Piece]:
    """A side trip is left out, as far as the next heading."""
    skipping = False
    for kind, text in _all_pieces(notebook):
        skipping = text.lstrip("#* ").startswith("Side trip") or (skipping and kind != "heading")
        if not skipping:
            yield kind, text


def _all_pieces(notebook: Path) -> Iterator[Piece]:
    predicting = False
    for cell in visible_cells(notebook):
        if cell["cell_type"] == "code":
            yield from _code_pieces(cell["source"], stored_outputs(cell), predicting)
        else:
            predicting = PREDICT in cell["source"]
            yield from _prose_pieces(cell["source"])


def _prose_pieces(source: str) -> Iterator[Piece]:
    in_fold = False
    for kind, text in blocks(source):
        if text.startswith(("<details", "</details")):
            in_fold = text.startswith("<details")
        elif in_fold and text.startswith("```python"):
            yield "solution", fenced(_narrowed(_unfenced(text)), "python")
        elif in_fold:
            yield "answer", text
        elif text.startswith((PREDICT, TURN)):
            yield "question", text
        else:
            yield kind if kind in ("heading", "paragraph", "list_item") else "figure", text


def _code_pieces(source: str, outputs: str, predicting: bool) -> Iterator[Piece]:
    if checked := re.search(r"^check\((.*?)\)", source, re.MULTILINE):
        yield "figure", fenced(" ".join(["uv run shelf check", *re.findall(r"\w+", checked[1])]), "text")
        return
    is_setup = "start_lesson(" in source and not predicting
    is_drawn = "<table" in outputs or "<img" in outputs
    if predicting:  # its arguments name the error that the room is to predict
        source = re.sub(r"with fails_with\(.*\):", "with fails_with(...):", source)
    yield from _listings(_worth_showing(source, is_setup, is_drawn))
    if outputs.startswith("```python"):  # the source of a file
        yield from _listings(_unfenced(outputs))
    elif outputs and "lesson.verdict(" not in source and (is_drawn or not is_setup):
        yield "output", LONG_TABLE.sub(r"\1<tr><td>…</td></tr>\n", outputs)


def _worth_showing(source: str, is_setup: bool, is_drawn: bool) -> str:
    """A cell without its imports, the lesson's housekeeping, and the code that only draws its output."""
    lines, statements = source.split("\n"), ast.parse(source).body
    for statement in reversed(statements):
        text, place = ast.unparse(statement), slice(statement.lineno - 1, statement.end_lineno)
        is_result = statement is statements[-1] and isinstance(statement, ast.Expr)
        only_draws = (DISPLAY_CALL.search(text) or (is_drawn and is_result)) and "await " not in text
        match statement:
            case ast.Assign(value=ast.Constant(value=str(script))) if "\nfrom " in script:
                lines[place] = [script, ""]  # a server, kept in a string until it is saved
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not only_draws:
                pass
            case _ if (
                is_setup or only_draws or text.startswith(("import ", "from ", "lesson =", "await lesson."))
            ):
                del lines[place]
    return "\n".join(lines)


def _listings(code: str) -> Iterator[Piece]:
    """Code in pieces that fit a slide, cut between definitions, or failing that at a blank line."""
    if not ast.parse(code).body:
        return
    for definition in _narrowed(code).split("\n\n\n"):
        listing, *paragraphs = definition.split("\n\n")
        for paragraph in paragraphs:
            if f"{listing}\n\n{paragraph}".count("\n") < LINES:
                listing += f"\n\n{paragraph}"
            else:
                yield "code", fenced(listing, "python")
                listing = paragraph
        yield "code", fenced(listing, "python")


def _narrowed(code: str) -> str:
    """The same Python in shorter lines, so that it can be set larger."""
    # A long line's comment goes above it, or ruff would break the code to make room.
    code = re.sub(rf"^(?=.{{{COLUMNS + 1}}})( *)(\S.*?)  (# .*)$", r"\1\3\n\1\2", code, flags=re.MULTILINE)
    command = ["ruff", "format", "--isolated", "--line-length", str(COLUMNS), "-"]
    return subprocess.check_output(command, input=code, encoding="utf-8").strip()


def _unfenced(block: str) -> str:
    return "\n".join(block.split("\n")[1:-1])
