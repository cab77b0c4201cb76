"""A stdio server's output, a whole line at a time, before the SDK parses it.

The SDK buffers a line without bound, and drops one that it can't parse, so that the request which the
line answers waits out its deadline. Here the length is bounded, and lines are mended where they can be.
"""

import re
from collections.abc import Awaitable, Callable

from pydantic_core import from_json

from shelf.host.limits import MAX_MESSAGE_BYTES

MAX_NESTING = 150  # the SDK's parser gives up near 200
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
                if messages := [mended(line) + b"\n" for line in lines if b'"jsonrpc"' in line]:
                    return b"".join(messages)

    return receive_lines


def mended(line: bytes) -> bytes:
    try:
        from_json(line)
    except ValueError:
        line = line[max(0, line.find(b"{")) :]  # a banner that ended without a newline
        line = ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line)
        return without_deep_parts(line)
    return line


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
