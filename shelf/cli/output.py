"""Printing. Results go to stdout and the rest to stderr, and a server's text is never read as markup."""

import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import IO, TYPE_CHECKING, Any, AnyStr, TextIO

from shelf.errors import ShelfError
from shelf.text import printable

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)


def can_redraw(stream: TextIO) -> bool:
    return stream.isatty() and console(stream).is_terminal and not console(stream).is_dumb_terminal


def write(stream: TextIO, text: str, style: str | None, end: str) -> None:
    if style and stream.isatty():
        console(stream).print(printable(text), style=style, end=end)
    else:
        write_exactly(stream, printable(text) + end)


def write_exactly(stream: IO[AnyStr], text: AnyStr) -> None:
    try:
        # In two writes: an unbuffered stream reports a full disk only at the write after the short one.
        stream.writelines([text[:-1], text[-1:]])
        stream.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ShelfError(f"The output can't be written: {error.strerror}.") from None


def out(text: str = "", style: str | None = None) -> None:
    write(sys.stdout, text, style, "\n")


def err(text: str = "", style: str | None = None, end: str = "\n") -> None:
    write(sys.stderr, text, style, end)


def out_json(value: Any) -> None:
    write_exactly(sys.stdout, json.dumps(value) + "\n")


def indented(text: str, spaces: int = 2) -> str:
    return textwrap.indent(text, " " * spaces)


def one_line(text: str, width: int) -> str:
    line = " ".join(printable(text[: width * 4]).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Aligned text. The last column is cut to fit the terminal."""
    from rich.cells import cell_len, set_cell_size  # a Chinese character takes two columns

    cells = [[one_line(cell, 200) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)][:-1]
    room = max(30, shutil.get_terminal_size((120, 24)).columns - sum(widths) - 2 * len(widths))
    lines = ("  ".join([*map(set_cell_size, row, widths), one_line(row[-1], room)]) for row in cells)
    return "\n".join(line.rstrip() for line in lines)
