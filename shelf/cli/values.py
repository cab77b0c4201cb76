"""Turning what a person types into a tool's arguments."""

import json
from collections.abc import Iterable
from typing import Any

from shelf.errors import UsageError


def read_json_arguments(text: str) -> dict[str, Any]:
    how = 'Give an object such as \'{"message": "hi"}\', or use KEY=VALUE, which needs no quotes.'
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--args is not valid JSON: {error}.\n{how}") from None
    if not isinstance(arguments, dict):
        raise UsageError(f"--args is not a JSON object.\n{how}")
    return arguments


def read_pairs(pairs: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    typed: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise UsageError(
                f"'{pair}' is not KEY=VALUE.\n"
                'Name each argument, as in message="hello there", or give them as JSON with --args.'
            )
        if key in typed or key in taken:
            raise UsageError(f"'{key}' is given twice.")
        typed[key] = value
    return typed
