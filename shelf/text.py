"""Small pieces of wording that messages share."""

import json
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

# Control codes, marks that reverse the reading order, and halves of characters that can't be encoded.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"
MASK = "***"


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


def masked(text: str, secrets: Iterable[str]) -> str:
    """The text without the secrets, whether they stand as written, URL-encoded or escaped for JSON."""
    secrets = frozenset(filter(None, secrets))
    return secret_pattern(secrets).sub(MASK, text) if secrets else text


@lru_cache(maxsize=256)
def secret_pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    """The longest goes first, since one may hold another."""
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in sorted(secrets, key=len)[::-1]))


def _spellings(character: str) -> str:
    """Encoders differ in which characters they escape, and a text may have been through several."""
    if character.isascii() and character.isalnum():
        return character
    utf8, utf16 = character.encode("utf-8", "surrogatepass"), character.encode("utf-16-be", "surrogatepass")
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in utf8)
    numbered = "".join(rf"\\{{1,4}}u{unit}" for unit in utf16.hex(" ", 2).split())
    other = {" ": r"|\+", "\n": r"|\\{1,4}n", "\r": r"|\\{1,4}r", "\t": r"|\\{1,4}t"}.get(character, "")
    return rf"(?:(?i:{percent}|{numbered})|\\{{0,3}}{re.escape(character)}{other})"


def masked_json(value: Any, secrets: Sequence[str]) -> Any:
    """A copy of JSON data with every string masked."""
    if isinstance(value, dict):
        return {masked_json(key, secrets): masked_json(part, secrets) for key, part in value.items()}
    if isinstance(value, list):
        return [masked_json(part, secrets) for part in value]
    return masked(value, secrets) if isinstance(value, str) else value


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
