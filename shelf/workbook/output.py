"""What a lesson's displays return: a rich form for the reader, and a text form for the tests."""

import html
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shelf.text import printable
from shelf.workbook.folder import mine, workbook_root

# In an output's metadata: the picture differs from run to run, though its text form does not.
TIMED = "timing_dependent"


@dataclass(frozen=True, repr=False)
class Output:
    """Shown richly as a cell's last value or by `display`, and as text by `print`."""

    text: str
    mime_type: str
    rich: str
    timed: bool = False

    def __repr__(self) -> str:
        return printable(self.text)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        return {"text/plain": repr(self), self.mime_type: self.rich}, {TIMED: True} if self.timed else {}


def escaped(value: object) -> str:
    """A value as text inside HTML or SVG."""
    return html.escape(printable(str(value)))


def fenced(code: str, language: str) -> str:
    """A Markdown code block, whose fence outruns any in the code."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def link_to_mine(*files: Path) -> None:
    """In a notebook, show links that open these files of the learner's in JupyterLab's editor."""
    ipython = sys.modules.get("IPython")
    if not (files and ipython and ipython.get_ipython()):
        return
    links = []
    for file in files:
        target = os.path.relpath(workbook_root() / "mine" / file.relative_to(mine()))
        links.append(f'<a href="{escaped(Path(target).as_posix())}">{escaped(file.name)}</a>')
    sentence = "Click to edit: {}. Save your changes, and run the check again."
    text = sentence.format(", ".join(file.name for file in files))
    ipython.display.display(Output(text, "text/html", f"<p>{sentence.format(', '.join(links))}</p>"))
