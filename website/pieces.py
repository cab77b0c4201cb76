"""Cuts a notebook into the pieces that a slide might show, and leaves out what only a notebook needs."""

import ast
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shelf.workbook import display
from shelf.workbook.notebooks import PREDICT, stored_outputs, visible_cells
from shelf.workbook.output import fenced
from website.markup import blocks

COLUMNS, LINES = 88, 24  # of code, on one slide
TURN = "**Your turn:**"
DISPLAY_CALL = re.compile(rf"\b({'|'.join(['display', *display.__all__])})\(")
LONG_TABLE = re.compile(r"(?<=<tbody>\n)((?:<tr>.*\n){8})(?:<tr>.*\n){2,}")  # it keeps eight rows
FOR_READERS = ("**Shift+Enter**", "Next:", "*Optional", "Back to the route")  # such a paragraph is left out
IN_EVERY_LESSON = {"lesson", "chosen", "model", "MODEL"}

# A kind, and its Markdown. The kinds are heading, paragraph, list_item, blockquote, figure, code and output;
# question, for a prediction or a turn; answer and solution, for the words and the code in a fold; and grade.
Piece = tuple[str, str]


def pieces(notebook: Path) -> Iterator[Piece]:
    """A side trip is left out, as far as the next heading."""
    skipping = False
    for kind, text in _all_pieces(notebook):
        skipping = text.lstrip("#* ").startswith("Side trip") or (skipping and kind != "heading")
        if not skipping:
            yield kind, text


def _all_pieces(notebook: Path) -> Iterator[Piece]:
    cells, predicting = visible_cells(notebook), False
    for number, cell in enumerate(cells):
        if cell["cell_type"] != "code":
            predicting = PREDICT in cell["source"]
            yield from _prose_pieces(cell["source"])
        elif number == 1 and "\n## " not in cells[0]["source"]:  # under a heading, it is part of the story
            yield from _set_up_pieces(cell["source"], cells[number + 1 :])
        else:
            yield from _code_pieces(cell["source"], stored_outputs(cell), predicting)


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
        elif not text.startswith(FOR_READERS):
            yield kind if kind in ("heading", "paragraph", "list_item", "blockquote") else "figure", text


def _set_up_pieces(source: str, later: list[dict[str, Any]]) -> Iterator[Piece]:
    """Of a lesson's first cell, what later code uses and no prose explains."""
    code = [cell["source"] for cell in later if cell["cell_type"] == "code"]
    prose = "\n".join(cell["source"] for cell in later if cell["cell_type"] != "code")
    explained = IN_EVERY_LESSON | set(re.findall(r"`(\w+)`", prose))
    needed = {name for cell in code for name in _names(ast.parse(cell), ast.Load)} - explained
    lines = source.split("\n")
    for statement in reversed(ast.parse(source).body):
        if needed & _defined(statement):
            needed |= _names(statement, ast.Load) - IN_EVERY_LESSON
        else:
            del lines[statement.lineno - 1 : statement.end_lineno]
    if listings := list(_listings("\n".join(lines))):
        yield from [("heading", "Set-up"), *listings]


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _defined(statement: ast.stmt) -> set[str]:
    """The names that a statement binds, and those of the dicts that it fills."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    filled = [n for n in ast.walk(statement) if isinstance(n, ast.Subscript) and isinstance(n.ctx, ast.Store)]
    return _names(statement, ast.Store) | {ast.unparse(subscript.value) for subscript in filled}


def _code_pieces(source: str, outputs: str, predicting: bool) -> Iterator[Piece]:
    if source.startswith("# grade("):  # the learner takes off the "#"
        yield "grade", fenced(source, "python")
        return
    if predicting:  # its arguments name the error that the room is to predict
        source = re.sub(r"with fails_with\(.*\):", "with fails_with(...):", source)
    yield from _listings(_worth_showing(source, is_drawn="<table" in outputs or "<img" in outputs))
    if outputs.startswith("```python"):  # the source of a file
        yield from _listings(_unfenced(outputs))
    elif outputs and "lesson.verdict(" not in source:
        yield "output", LONG_TABLE.sub(r"\1<tr><td>…</td></tr>\n", outputs)


def _worth_showing(source: str, is_drawn: bool) -> str:
    """A cell without its imports, the lesson's housekeeping, and the code that only draws its output."""
    lines, statements = source.split("\n"), ast.parse(source).body
    for statement in reversed(statements):
        text, place = ast.unparse(statement), slice(statement.lineno - 1, statement.end_lineno)
        is_result = statement is statements[-1] and isinstance(statement, ast.Expr)
        only_draws = (DISPLAY_CALL.search(text) or (is_drawn and is_result)) and "await " not in text
        match statement:
            case ast.Assign(value=ast.Constant(value=str(script))) if "\nfrom " in script:
                lines[place] = [script, ""]  # a server, kept in a string until it is saved
            case _ if only_draws or text.startswith(("import ", "from ", "lesson =", "await lesson.")):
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
