"""From a file to plain data. A message follows the file's name, and gives a place, never a quote."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from shelf.errors import ConfigError
from shelf.text import did_you_mean

MAX_CONFIG_BYTES = 16 * 1024 * 1024
MAX_JSON5_CHARACTERS = 16_000  # json5 needs half a second for this much
BACKSLASH_ADVICE = "In a Windows path, double each backslash or use forward slashes: C:/tools/server.py"

# An unclosed string or comment still matches, to its end, so that no text is scanned twice.
STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
PASTED_SPACE = "[\u00a0\u200b\ufeff]"
# What to say if the text at a fault starts so. Web pages and chats add most of these.
ADVICE = {
    "[“”‘’„]": 'that is a curly quote. Use straight ones: "',
    PASTED_SPACE: "that is a special space, which looks like a plain one or like nothing. Retype it.",
    "```": "that is a Markdown fence. Remove the lines of backticks.",
    r"\s*\Z": "the text ends too soon. Add the missing closing quote or brackets.",
    "\n": "a value is left open at the end of the line. Close it with a quote.",
}


def is_comment(key: object) -> bool:
    return str(key).startswith("//") or key in ("_comment", "$comment")


def read_text(path: Path, limit: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise ConfigError(f"does not exist.{_nearest_file(path) or ' Check the path.'}") from None
    except (OSError, ValueError) as error:
        reason = "it is a folder" if os.path.isdir(path) else getattr(error, "strerror", "it is no file name")
        raise ConfigError(f"can't be read: {reason}. Name a file that you can open.") from None
    if len(data) > limit:
        raise ConfigError(f"is over the limit of {limit // 1024:,} KB. Copy what is needed to a new file.")
    try:
        return re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(errors="replace")
        raise ConfigError(f"is not UTF-8 at {_place(before, len(before))}. Save it as UTF-8.") from None


def parse(text: str, is_toml: bool, parse_float: Callable[[str], float] = float) -> Any:
    try:
        return tomllib.loads(text, parse_float=parse_float) if is_toml else _parse_json(text, parse_float)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(_toml_fault(str(error), text)) from None
    except (RecursionError, ValueError):
        raise ConfigError("is nested too deeply or holds an endless number. Remove that part.") from None


def _parse_json(text: str, parse_float: Callable[[str], float]) -> Any:
    unique = partial(_unique, text)
    with suppress(json.JSONDecodeError):
        return json.loads(text, object_pairs_hook=unique, parse_float=parse_float)
    text = _without_comments(text)  # json5 reads these too, but would take minutes over a large file
    try:
        return json.loads(text, object_pairs_hook=unique, parse_float=parse_float)
    except json.JSONDecodeError as error:
        fault = error
    # json5 would drop a backslash that escapes nothing. In "C:\tools\" one swallows the closing quote.
    for escape in re.finditer(r"""\\(?:["'\\/bfnrt]|u[0-9a-fA-F]{4})|(\\|["'][A-Za-z]:\\(?![\\/]))""", text):
        if escape[1]:
            raise ConfigError(
                f"has a single backslash at {_place(text, escape.end() - 1)}. {BACKSLASH_ADVICE}"
            )
    if len(text) <= MAX_JSON5_CHARACTERS:
        import json5

        with suppress(ValueError):  # single quotes and bare keys
            return json5.loads(text, object_pairs_hook=unique, parse_float=parse_float)
    advice = _advice(text[fault.pos :], fault.msg.removesuffix(" at"))
    raise ConfigError(f"is not valid JSON at {_place(text, fault.pos)}: {advice}")


def _without_comments(text: str) -> str:
    """Spaces in place of comments and trailing commas, so that everything else keeps its line and column."""

    def blank(found: re.Match[str]) -> str:
        unclosed = found[0].startswith("/*") and not found[0].endswith("*/")
        return found[0] if found[1] or unclosed else re.sub(".", " ", found[0])

    text = re.sub(f"({STRING})|{COMMENT}|{PASTED_SPACE}", blank, text)
    return re.sub(rf"({STRING})|,(?=\s*+[\]}}])", blank, text)


def _unique(text: str, pairs: Any) -> dict[str, Any]:
    """Parsers keep the last of two equal keys, which would drop a server or a restriction in silence."""
    keys = [key for key, _ in pairs if not is_comment(key)]
    if len(set(keys)) < len(keys):
        raise ConfigError(f"repeats {_repeated_key(text)}. Rename or remove one of the two.")
    return dict(pairs)


def _repeated_key(text: str) -> str:
    open_objects: list[set[str]] = []
    for token in re.finditer(rf"({STRING}|[\w$]++)(\s*+:)?|[{{}}]", _without_comments(text)):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = token[1].strip("'\"")
            if key in open_objects[-1] and not is_comment(key):
                return f"the key '{key[:60]}' at {_place(text, token.start())}"
            open_objects[-1].add(key)
    return "a key"


def _toml_fault(message: str, text: str) -> str:
    reason, _, where = message.removesuffix(")").rpartition(" (at ")
    where = where.replace("end of document", _place(text, len(text)))
    line, column = map(int, re.findall(r"\d+", where))
    rest = text.split("\n", line - 1)[-1]
    if re.search("Unescaped|hex value|Unicode scalar", reason) or re.match(r'.*"[A-Za-z]:\\\w', rest):
        return f"has a single backslash at {where}. {BACKSLASH_ADVICE}"
    if re.search("overwrite|twice|Duplicate|redefine", reason):
        return f"repeats a key at {where}. Rename or remove one of the two."
    return f"is not valid TOML at {where}: {_advice(rest[column - 1 :], reason)}"


def _advice(rest: str, reason: str) -> str:
    known = (advice for start, advice in ADVICE.items() if re.match(start, rest))
    return next(known, f"{reason}. Look for a missing comma, quote or bracket there or just before.")


def _place(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"


def _nearest_file(path: Path) -> str:
    with suppress(OSError):  # whole names alone would make any two .json files look alike
        alike = [file for file in path.parent.iterdir() if did_you_mean(path.stem, [file.stem])]
        return did_you_mean(path.name, sorted(file.name for file in alike if file.is_file()))
    return ""
