"""The keys and values of an entry, however they are spelled. A complaint names the key, never the value."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

YES_OR_NO = {"true": True, "yes": True, "on": True, "1": True}
YES_OR_NO |= {"false": False, "no": False, "off": False, "0": False}
LONGEST_IN_SECONDS = 3600


class BadEntry(Exception):
    """A fault that costs one server."""


class WrittenFloat(float):
    """A number that remembers its spelling, so that a version such as 3.10 isn't passed on as 3.1."""

    def __init__(self, written: object) -> None:
        self.written = str(written)

    def __str__(self) -> str:
        return self.written


def plain_key(key: object) -> str:
    """One spelling for excludeTools, exclude_tools and ExcludeTools."""
    return str(key).lower().replace("_", "").replace("-", "").replace(".", "").replace(" ", "")


def is_comment(key: object) -> bool:
    return str(key).startswith("//") or key in ("_comment", "$comment")


def given(table: Any, *names: str) -> list[tuple[str, Any]]:
    """Each key and value that the table has under any spelling of these names. Null counts as absent."""
    if not isinstance(table, Mapping):
        return []
    wanted = set(map(plain_key, names))
    return [(key, value) for key, value in table.items() if plain_key(key) in wanted and value is not None]


def setting(table: Any, *names: str) -> Any:
    """The one value under these names, or None."""
    found = given(table, *names)
    for key, value in found[1:]:
        if value != found[0][1]:
            raise BadEntry(f"'{found[0][0]}' and '{key}' mean the same but differ. Keep one.")
    return found[0][1] if found else None


def as_text(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float | os.PathLike):
        raise BadEntry(f"'{key}' holds something other than text. Write the value in quotes.")
    text = str(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if re.search("[\x00\ud800-\udc7f\udd00-\udfff]", text):
        raise BadEntry(f"'{key}' holds a character that no program can be given. Type the value again.")
    return text


def as_table(key: str, value: Any) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping) and value != []:
        raise BadEntry(f'\'{key}\' must hold names and values, such as {{"NAME": "value"}}.')
    return value or {}


def as_flag(key: str, value: Any) -> bool:
    flag = YES_OR_NO.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if flag is None:
        raise BadEntry(f"'{key}' must be true or false.")
    return flag


def as_names(key: str, value: Any) -> list[str]:
    """A list of names. A lone name counts as a list of one, which is how PowerShell saves such a list."""
    if isinstance(value, str) and re.fullmatch(r"[^\s,;\[\]]+", value):
        return [value]
    if not isinstance(value, list | tuple | set | frozenset) or not all(isinstance(v, str) for v in value):
        raise BadEntry(f'\'{key}\' must be a list of names, such as ["one", "two"].')
    return [name.strip() for name in value]


def as_seconds(key: str, value: Any) -> float:
    """Hosts disagree on the unit, so unless the key names one, the size of the number decides."""
    try:
        number = float(as_text(key, value))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise BadEntry(f"'{key}' must be a number of seconds above 0, such as 60.")
    if plain_key(key).endswith("sec"):
        return number
    return number / 1000 if plain_key(key).endswith("ms") or number > LONGEST_IN_SECONDS else number
