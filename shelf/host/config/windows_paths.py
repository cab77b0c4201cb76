r"""Finds Windows paths that parse without complaint and come out wrong: "C:\new" holds a line break."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from shelf.errors import ConfigError
from shelf.host.config.jsonc import BACKSLASH_ADVICE, STRING, place
from shelf.host.config.values import plain_key

ESCAPED = r"[\a\b\f\n\r\t\v]"
DRIVE = r"(?<![^ ;,\"'])[A-Z]:"
ROOT = rf"(?:{DRIVE}|(?<![^=])(?:[A-Za-z]:|\.\.?|~|%\w+%|\$\{{[\w:]+\}}|\\\\?[\w.-]+))"
MANGLED = re.compile(
    rf"{ROOT}(?:\\[^\x00-\x1f]{{0,260}})?{ESCAPED}\w"  # C:\new, .\tools, C:\\Users\me, \\nas\files
    rf"|^[\w.\\-]++(?:{ESCAPED}[\w.\\-]++)++(?:(?<=\.py)|(?<=\.js)|(?<=\.exe))\Z"  # src\tool.py
)
PATH_KEYS = ("command", "path", "cwd", "envfile")


def refuse_mangled_paths(entries: Mapping[str, Any], text: str) -> None:
    """Only the servers' entries are searched: other settings in the file may hold any prose."""
    for name, entry in entries.items():
        for key, value in _strings("", entry):
            one_path = plain_key(key) in PATH_KEYS and not re.search("['\"]", value)
            if MANGLED.search(value) or (one_path and re.search(rf"{ESCAPED}\w", value)):
                where = f"in '{key}' of server '{name}'{_place_of(value, text)}"
                raise ConfigError(f"has a single backslash {where}. {BACKSLASH_ADVICE}")


def _strings(key: object, value: Any, depth: int = 3) -> Iterator[tuple[object, str]]:
    if isinstance(value, str):
        yield key, value
    elif depth and isinstance(value, Mapping):
        for inner_key, inner in value.items():
            if "headers" not in plain_key(inner_key):
                yield from _strings(inner_key, inner, depth - 1)
    elif depth and isinstance(value, list | tuple):
        for inner in value:
            yield from _strings(key, inner, depth - 1)


def _place_of(value: str, text: str) -> str:
    for string in re.finditer(STRING, text):
        with suppress(ValueError):
            if "\\" in string[0] and json.loads(f'"{string[0][1:-1]}"') == value:
                return f" at {place(text, string.start())}"
    return ""
