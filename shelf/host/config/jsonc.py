"""JSON as editors allow it, with comments and trailing commas. A fault is named by its place, not quoted."""

import json
import re
from contextlib import suppress
from typing import Any

from shelf.errors import ConfigError
from shelf.host.config.values import WrittenFloat, is_comment

# An unclosed string or comment still matches, to its end, so that no text is scanned twice.
STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
PASTED_SPACE = "[\u00a0\u200b\ufeff]"
MAX_JSON5_CHARACTERS = 16_000  # json5 needs half a second for this much

BACKSLASH_ADVICE = "In a Windows path, double each backslash or use forward slashes: C:/tools/server.py"


class RepeatedKey(Exception):
    """Parsers keep the last of two equal keys, which would drop a server or a hiding rule in silence."""


def place(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"


def parse_json(text: str) -> Any:
    try:
        with suppress(json.JSONDecodeError):
            return json.loads(text, object_pairs_hook=_unique, parse_float=WrittenFloat)
        return _parse_loosely(_blank_extras(text))
    except RepeatedKey:
        where = _repeat_place(_blank_extras(text))
        raise ConfigError(f"repeats the key {where}. Rename or remove one of the two.") from None


def _parse_loosely(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique, parse_float=WrittenFloat)
    except json.JSONDecodeError as error:
        fault = error
    _refuse_unknown_escapes(text)  # json5 would drop their backslashes without a word
    if len(text) <= MAX_JSON5_CHARACTERS:
        import json5

        with suppress(ValueError):  # single quotes and bare keys
            return json5.loads(text, object_pairs_hook=_unique, parse_float=WrittenFloat)
    raise ConfigError(f"is not valid JSON at {place(text, fault.pos)}: {_advice(fault)}")


def _blank_extras(text: str) -> str:
    """Spaces in place of comments and trailing commas, so that everything else keeps its line and column."""

    def blank(found: re.Match[str]) -> str:
        unclosed = found[0].startswith("/*") and not found[0].endswith("*/")
        return found[0] if found[1] or unclosed else re.sub(".", " ", found[0])

    text = re.sub(f"({STRING})|{COMMENT}|{PASTED_SPACE}", blank, text)
    return re.sub(rf"({STRING})|,(?=\s*+[\]}}])", blank, text)


def _unique(pairs: Any) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        keys = [key for key, _ in pairs if not is_comment(key)]
        if len(set(keys)) < len(keys):
            raise RepeatedKey
    return table


def _repeat_place(text: str) -> str:
    open_objects: list[set[str]] = []
    for token in re.finditer(rf"({STRING}|[\w$]++)(\s*+:)?|[{{}}]", text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1]) if token[1].startswith('"') else token[1].strip("'")
            if key in open_objects[-1] and not is_comment(key):
                return f"'{key[:60]}' at {place(text, token.start())}"
            open_objects[-1].add(key)
    return "of one object"


def _refuse_unknown_escapes(text: str) -> None:
    for string in re.finditer(STRING, text):
        # "C:\tools\" holds only known escapes, but one of them swallows its closing quote.
        is_path = re.match(r"""["'][A-Za-z]:\\(?![\\/])""", string[0])
        for escape in re.finditer(r"""\\(["'\\/bfnrt]|u[0-9a-fA-F]{4})?""", string[0]):
            if not escape[1] or is_path:
                where = place(text, string.start() + escape.start())
                raise ConfigError(f"has a single backslash at {where}. {BACKSLASH_ADVICE}")


def paste_advice(rest: str) -> str:
    """What to do if the text from the fault onward starts with something that a web page or chat adds."""
    if re.match("[“”‘’„]", rest):
        return 'that is a curly quote. Use straight ones: "'
    if re.match(PASTED_SPACE, rest):
        return "that is a special space, which looks like a plain one or like nothing. Retype it."
    return "that is a Markdown fence. Remove the lines of backticks." if rest.startswith("```") else ""


def _advice(fault: json.JSONDecodeError) -> str:
    rest = fault.doc[fault.pos :]
    if not rest.strip():
        return "the text ends too soon. Add the missing closing brackets."
    if pasted := paste_advice(rest):
        return pasted
    if fault.msg == "Extra data":
        return "more text follows the end of the config. Put everything inside one pair of { }."
    if "control character" in fault.msg or "Unterminated" in fault.msg:
        return "a string is left open, or holds a tab. Close it with a quote on the same line."
    return f"{fault.msg.lower()}. Look for a missing comma, quote or bracket there or just before."
