"""The stdio transport: one JSON-RPC message a line, over the pipes of a server's process.

The SDK has one, but it keeps the process to itself, buffers a line without bound, and drops a reply that
it can't parse, so that the request waits out its deadline.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteSendStream, ObjectSendStream
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, jsonrpc_message_adapter
from pydantic_core import from_json

from shelf.host.client.faults import MAX_MESSAGE_BYTES, TooLarge
from shelf.host.client.process import ServerProcess
from shelf.host.tool import Json

OnLost = Callable[[BaseException | None], None]
MAX_NESTING = 80  # the SDK gives up near 200, and on Windows near 100
# JavaScript servers that cut a string in the middle of an emoji send half of a surrogate pair.
ESCAPE = re.compile(rb"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")
STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
CLOSED = (anyio.IncompleteRead, anyio.ClosedResourceError, anyio.BrokenResourceError, OSError)


@asynccontextmanager
async def stdio(process: ServerProcess, on_lost: OnLost) -> AsyncIterator[Any]:
    """Start the process, and give the two streams that the SDK's client reads and writes."""
    received, incoming = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        try:
            with suppress(*CLOSED), received:
                async for message in read_messages(process.pipes.stdout):
                    with suppress(anyio.BrokenResourceError):  # we are closing, but it may need to flush
                        await received.send(message)
        except anyio.DelimiterNotFound:
            on_lost(TooLarge("the line is too long"))
            await process.kill()

    async def watch() -> None:
        await process.pipes.wait()
        await process.kill()  # its children could keep its pipes open
        await asyncio.wait([reader], timeout=1)  # for a reply that it sent just before exiting
        on_lost(None)

    tasks: list[asyncio.Task[None]] = []
    try:
        with received, incoming:
            await process.start()
            reader = asyncio.create_task(read())
            tasks += [reader, asyncio.create_task(watch())]
            try:
                yield incoming, Outgoing(process.pipes.stdin, on_closed=received.close)
            finally:
                current = asyncio.current_task()
                if not (current and current.cancelling()):  # one that never came up gets no polite wait
                    incoming.close()
                    await process.ask_to_exit()
    finally:
        for task in tasks:
            task.cancel()
        await process.close()


class Outgoing(ObjectSendStream[SessionMessage]):
    """The stream that the SDK writes to."""

    def __init__(self, stdin: ByteSendStream, on_closed: Callable[[], None]) -> None:
        self._stdin, self._on_closed = stdin, on_closed
        self._lock = asyncio.Lock()  # on Windows a thread may do the writing, and two could change places

    async def send(self, item: SessionMessage) -> None:
        # Escaped, since a server on Windows may read its stdin in a code page.
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True, ensure_ascii=True)
        try:
            async with self._lock:
                await self._stdin.send(line.encode("ascii") + b"\n")
        except CLOSED as error:
            self._on_closed()  # no reply can come either
            raise anyio.BrokenResourceError from error

    async def aclose(self) -> None:
        """Leaves stdin open, since closing it is how the server is asked to exit."""


async def read_messages(stdout: Any) -> AsyncIterator[SessionMessage]:
    lines, is_first = BufferedByteReceiveStream(stdout), True
    while True:
        line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
        for found in messages_in(line, after_banner=is_first):
            try:
                message = jsonrpc_message_adapter.validate_python(well_formed(found), by_name=False)
            except ValueError:
                continue
            is_first = False
            yield SessionMessage(message)


def messages_in(line: bytes, *, after_banner: bool) -> list[Json]:
    """A line with other text in it is a log line, even if it quotes a message.

    Only the first message may follow text, since a start-up banner sometimes lacks its newline.
    """
    if b'"jsonrpc"' not in line:
        return []
    try:
        values = [from_json(line)]
    except ValueError:
        text = without_deep_parts(whole_characters(line)).decode("utf-8-sig", "replace")
        banner, brace, rest = text.partition("{")
        values = json_values(brace + rest if after_banner else text)
        if banner.strip():  # with a method, it is the server's log of our own request
            values = [value for value in values if not (isinstance(value, dict) and "method" in value)]
    batch = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    return batch if all(isinstance(value, dict) and "jsonrpc" in value for value in batch) else []


def json_values(text: str) -> list[Any]:
    """The values that make up the whole text, or none."""
    values, decoder, end = [], json.JSONDecoder(strict=False), 0
    text = text.strip()
    while end < len(text):
        try:
            value, end = decoder.raw_decode(text, end)
        except (ValueError, RecursionError):
            return []
        values.append(value)
    return values


def well_formed(message: Json) -> Json:
    """A reply as JSON-RPC wants it, in whatever shape it came."""
    if "method" in message:
        return message
    id, result, error = message.get("id"), message.get("result"), message.get("error")
    reply = {"jsonrpc": "2.0", "id": int(id) if isinstance(id, float) and id.is_integer() else id}
    if not error:
        return reply | {"result": result if isinstance(result, dict) else {"content": result}}
    error = error if isinstance(error, dict) else {"message": error}
    code = error["code"] if type(error.get("code")) is int else INTERNAL_ERROR
    return reply | {"error": error | {"code": code, "message": str(error.get("message", error))}}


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
