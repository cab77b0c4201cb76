"""Small pieces of wording that messages share."""

import json
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable

# Control codes, marks that reverse the reading order, and halves of characters that can't be encoded.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def printable(text: str) -> str:
    """Text that a terminal will show and not obey."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def visible(text: str) -> str:
    """The text, with a JSON escape for each character that would show as nothing."""

    def spelled(found: re.Match[str]) -> str:
        letter = found[0]
        is_blank = letter in BLANK_LETTERS or "VARIATION SELECTOR" in unicodedata.name(letter, "")
        return json.dumps(letter)[1:-1] if is_blank or not letter.isprintable() else letter

    return re.sub(r"[^\n -~]", spelled, text)


def shown_name(name: str, width: int = 200) -> str:
    """A name that someone else chose, on one line, with nothing hidden in it and its start always in view."""

    def spelled(blanks: re.Match[str]) -> str:
        return json.dumps(blanks[0])[1:-1] if len(blanks[0]) == 1 else f"<{len(blanks[0])} blanks>"

    line = visible(re.sub(r"\s+", spelled, name))
    return line if len(line) <= width else line[: width - 3] + "..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that offers the nearest name, or nothing if none is near."""
    import difflib

    nearest = difflib.get_close_matches(name[:200], list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def shelf_command(*words: str) -> str:
    """A `shelf` command that runs as pasted into the user's shell."""
    start = ["uv", "run", "shelf"] if "UV_RUN_RECURSION_DEPTH" in os.environ else ["shelf"]
    if sys.platform == "win32":
        import subprocess

        return subprocess.list2cmdline([*start, *words])
    return shlex.join([*start, *words])
