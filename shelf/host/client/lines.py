"""A stdio server's output, a whole line at a time, before the SDK parses it.

The SDK buffers a line without bound, and drops one that it can't parse, so that the request which the
line answers waits out its deadline. Here the length is bounded, and lines are mended where they can be.
"""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from mcp.types import INTERNAL_ERROR
from pydantic_core import from_json

from shelf.host.client.limits import MAX_MESSAGE_BYTES

MAX_NESTING = 150  # the SDK's parser gives up near 200
MAX_PIECES = 20  # of one line that is not JSON
# JavaScript servers that cut a string in the middle of an emoji send half of a surrogate pair.
ESCAPE = re.compile(rb"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")
STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')


def whole_lines(
    receive: Callable[[], Awaitable[bytes]], on_flood: Callable[[], None]
) -> Callable[..., Awaitable[bytes]]:
    pending = bytearray()

    async def receive_lines(max_bytes: int = 0) -> bytes:
        while True:
            chunk = await receive()
            pending.extend(chunk)
            if len(pending) > MAX_MESSAGE_BYTES:
                pending.clear()
                on_flood()
            elif b"\n" in chunk:
                *lines, rest = bytes(pending).split(b"\n")
                pending[:] = rest
                if messages := [found for line in lines if b'"jsonrpc"' in line for found in mended(line)]:
                    return b"\n".join([*messages, b""])

    return receive_lines


def mended(line: bytes) -> list[bytes]:
    """The messages in one line, as the SDK can take them."""
    try:
        parsed = from_json(line)
    except ValueError:
        found = list(salvaged(line))
    else:
        if isinstance(parsed, dict) and is_sound(parsed):
            return [line]
        found = parsed if isinstance(parsed, list) else [parsed]
    messages = [message for message in found if isinstance(message, dict) and "jsonrpc" in message]
    return [json.dumps(each if is_sound(each) else as_reply(each)).encode() for each in messages]


def is_sound(message: dict[str, Any]) -> bool:
    has_result = isinstance(message.get("result"), dict) and not message.get("error")
    return "method" in message or (has_result and type(message.get("id")) is not float)


def as_reply(message: dict[str, Any]) -> dict[str, Any]:
    """An error, or a result, in whatever shape it came."""
    id, result, error = message.get("id"), message.get("result"), message.get("error")
    reply = {"jsonrpc": "2.0", "id": int(id) if isinstance(id, float) and id.is_integer() else id}
    if not error:
        return reply | {"result": result if isinstance(result, dict) else {"content": result}}
    error = error if isinstance(error, dict) else {"message": error}
    code = error["code"] if type(error.get("code")) is int else INTERNAL_ERROR
    return reply | {"error": error | {"code": code, "message": str(error.get("message", error))}}


def salvaged(line: bytes) -> Iterator[Any]:
    """The objects in a line that has other text too, such as a banner that ended without a newline."""
    text = without_deep_parts(whole_characters(line)).decode("utf-8-sig", "replace")
    end = 0
    for _ in range(MAX_PIECES):
        if (start := text.find("{", end)) < 0:
            return
        follows_text = bool(text[end:start].strip())
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            if not (follows_text and "method" in found and "id" in found):  # its log of our own request
                yield found


def whole_characters(data: bytes) -> bytes:
    if b"\\ud" not in data and b"\\uD" not in data:
        return data
    return ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def without_deep_parts(line: bytes) -> bytes:
    kept: list[bytes] = []
    depth = start = 0
    for token in STRING_OR_BRACKET.finditer(line):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_NESTING:
                kept += [line[start : token.start()], b'"[The host cut a part that was nested too deeply.]"']
        elif token[0] in (b"]", b"}"):
            if depth == MAX_NESTING:
                start = token.end()
            depth -= 1
    return b"".join([*kept, line[start:]])
