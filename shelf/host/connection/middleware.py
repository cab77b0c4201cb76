"""Sits between the SDK and the wire, so that one bad part of a reply doesn't spoil the rest."""

import asyncio
from typing import Any

from mcp import MCPError
from mcp.types import METHOD_NOT_FOUND, ContentBlock
from pydantic import TypeAdapter, ValidationError

from shelf.host.content import note, text_block
from shelf.host.listing import sort_out
from shelf.host.spec import ServerSpec
from shelf.host.tool import Json

# An old server may ignore the question "which protocol do you speak?". The SDK would wait 10 s. If the
# server was only slow to start, the SDK still settles on the newer protocol afterwards.
DISCOVER_SECONDS = 3.0
UNCHECKED_TOOLS = "one-shelf/tools"
CONTENT: TypeAdapter[Any] = TypeAdapter(ContentBlock, config={"defer_build": True})


class Middleware:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self.ended_on_discover = True

    async def __call__(self, message: Any, call_next: Any) -> Json:
        if message.method == "tools/call":
            return with_readable_content(await call_next(message))
        if message.method == "tools/list":
            return self._with_tools_unchecked(await call_next(message))
        if message.method == "server/discover":
            return await self._briefly(call_next(message))
        reply: Json = await call_next(message)
        self.ended_on_discover = False
        return reply

    async def _briefly(self, discovering: Any) -> Json:
        try:
            reply: Json = await asyncio.wait_for(
                discovering, min(DISCOVER_SECONDS, self._spec.connect_timeout / 3)
            )
        except TimeoutError:
            raise MCPError(code=METHOD_NOT_FOUND, message="no answer to server/discover") from None
        self.ended_on_discover = False
        return reply

    def _with_tools_unchecked(self, page: Json) -> Json:
        """The SDK fails a whole page for one bad tool, so the tools go round it, in `_meta`."""
        tools = page.get("tools") or []
        if not isinstance(tools, list):
            return page
        # Over HTTP the SDK copies certain arguments into headers, so it has to know those tools.
        marked = [tool for tool in tools if self._spec.url and "x-mcp-header" in str(tool)]
        known = [{"name": tool.name, "inputSchema": tool.input_schema} for tool in sort_out("", marked).tools]
        return page | {"tools": known, "_meta": {UNCHECKED_TOOLS: tools}}


def with_readable_content(result: Json) -> Json:
    if result.get("resultType", "complete") != "complete":
        return result
    content = result.get("content") or []
    return result | {
        "content": [readable(item) for item in (content if isinstance(content, list) else [content])]
    }


def readable(item: Any) -> Any:
    if isinstance(item, str):
        return text_block(item)
    if not isinstance(item, dict):
        return note(f"The server sent this in place of content: {item!r:.2000}")
    if len(item) == 2 and item.get("type") == "text" and isinstance(item.get("text"), str):
        return item
    try:
        CONTENT.validate_python({"type": None} | item, by_name=False)
    except ValidationError:
        return note(f"The server sent content that the host can't read: {item!r:.2000}")
    return item
