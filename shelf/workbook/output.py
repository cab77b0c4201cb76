"""What a lesson's displays return: a rich form for the reader, and a text form for the tests."""

import html
from dataclasses import dataclass
from typing import Any

from shelf.text import printable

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
