"""Sits between the SDK and the wire, so that one bad part of a reply doesn't spoil the rest."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from mcp import Client, ClientSession, ConnectionClosedError, MCPError
from mcp.types import METHOD_NOT_FOUND, ContentBlock
from pydantic import TypeAdapter, ValidationError

from shelf.host.client.content import note, text_block
from shelf.host.client.faults import never_arrived
from shelf.host.client.listing import sort_out
from shelf.host.config.spec import ServerSpec
from shelf.host.tool import Json

# An old server may ignore the question "which protocol do you speak?". The SDK would wait 10 s. If the
# server was only slow to start, the SDK still settles on the newer protocol afterwards.
DISCOVER_SECONDS = 3.0
UNCHECKED_TOOLS = "one-shelf/tools"
RESULT_KEYS = {"content", "structuredContent", "isError", "resultType", "_meta"}
CONTENT: TypeAdapter[Any] = TypeAdapter(ContentBlock, config={"defer_build": True})
Send = Callable[..., Awaitable[Json]]


class MendingClient(Client):
    """A client whose requests pass through a `Middleware`. The SDK's own hook adds an eighth to each call."""

    def __init__(self, transport: Any, mend: "Middleware", **options: Any) -> None:
        super().__init__(transport, cache=None, **options)
        self._mend = mend

    async def _build_session(self, exit_stack: AsyncExitStack) -> ClientSession:
        session = await super()._build_session(exit_stack)
        wire: Any = session._dispatcher
        wire.send_raw_request = partial(self._mend, wire.send_raw_request)
        return session


class Middleware:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self.greeted = False  # whether it has answered either protocol's first question

    async def __call__(self, send: Send, method: str, *rest: Any, **options: Any) -> Json:
        replying = send(method, *rest, **options)
        if method == "tools/call":
            return with_readable_content(await replying)
        if method == "tools/list":
            return self._with_tools_unchecked(await replying)
        if method == "server/discover":
            return await self._briefly(replying)
        reply = await replying
        if method == "initialize":
            self.greeted = True
            return plain_greeting(reply)
        return reply

    async def _briefly(self, discovering: Awaitable[Json]) -> Json:
        """An error makes the SDK go on to the older handshake."""
        try:
            async with asyncio.timeout(min(DISCOVER_SECONDS, self._spec.connect_timeout / 3)):
                reply = await discovering
        except (TimeoutError, ConnectionClosedError) as error:
            # Over HTTP, an old server or its proxy may hang up on this one request.
            if isinstance(error, ConnectionClosedError) and (not self._spec.url or never_arrived(error)):
                raise
            raise MCPError(code=METHOD_NOT_FOUND, message="no answer to server/discover") from None
        self.greeted = "supportedVersions" in reply
        return reply

    def _with_tools_unchecked(self, page: Json) -> Json:
        """The SDK fails a whole page for one bad tool, so the tools go round it, in `_meta`."""
        tools = page.get("tools") or []
        if not isinstance(tools, list):
            return page
        # Over HTTP the SDK copies certain arguments into headers, so it has to know those tools.
        marked = [tool for tool in tools if self._spec.url and "x-mcp-header" in str(tool)]
        known = [{"name": tool.name, "inputSchema": tool.input_schema} for tool in sort_out("", marked).tools]
        cursor = str(page["nextCursor"]) if type(page.get("nextCursor")) in (str, int) else None
        return page | {"tools": known, "nextCursor": cursor, "_meta": {UNCHECKED_TOOLS: tools}}


def plain_greeting(reply: Json) -> Json:
    """Only what the host uses. The SDK would refuse a server for a flaw in any of the rest."""
    capabilities, instructions = reply.get("capabilities"), reply.get("instructions")
    has_tools = isinstance(capabilities, dict) and capabilities.get("tools") is not None
    return {
        "protocolVersion": reply.get("protocolVersion"),
        "capabilities": {"tools": {}} if has_tools else {},
        "serverInfo": {"name": "", "version": ""},
        "instructions": instructions if isinstance(instructions, str) else None,
    }


def with_readable_content(result: Json) -> Json:
    if result.get("resultType", "complete") != "complete":
        return result
    content, structured = result.get("content") or [], result.get("structuredContent")
    if not content and (rest := {key: result[key] for key in result if key not in RESULT_KEYS}):
        content = [json.dumps(rest, ensure_ascii=False)]  # it has put its answer under a name of its own
    result = result | {
        "content": [readable(item) for item in (content if isinstance(content, list) else [content])],
        "isError": result.get("isError") or False,
    }
    if not isinstance(structured, dict | None) and "resultType" not in result:
        result["structuredContent"] = {"result": structured}  # the older protocol takes only an object
    if not isinstance(result.get("_meta"), dict):
        result.pop("_meta", None)
    return result


def readable(item: Any) -> Any:
    if isinstance(item, str):
        return text_block(item)
    if not isinstance(item, dict):
        return note(f"The server sent this in place of content: {item!r:.2000}")
    if len(item) == 2 and item.get("type") == "text" and isinstance(item.get("text"), str):
        return item
    essentials = {key: item[key] for key in ("type", "text", "data", "resource") if key in item}
    for form in (item, essentials | {"mimeType": str(item.get("mimeType") or "no stated type")}):
        with suppress(ValidationError):
            CONTENT.validate_python({"type": None} | form, by_name=False)
            return form
    return note(f"The server sent content that the host can't read: {item!r:.2000}")
