"""Sits between the SDK and the wire, so that one bad part of a reply doesn't spoil the rest."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mcp import ConnectionClosedError, MCPError
from mcp.client import MCPMessage, SendNext
from mcp.types import METHOD_NOT_FOUND, ContentBlock
from pydantic import TypeAdapter, ValidationError

from shelf.host.client.catalogue import KINDS, validate_tools
from shelf.host.client.content import note, text_block
from shelf.host.client.faults import never_arrived
from shelf.host.config.spec import ServerSpec
from shelf.host.tool import Json
from shelf.text import masked_json

# An old server may ignore the question "which protocol do you speak?". The SDK would wait 10 s. If the
# server was only slow to start, the SDK still settles on the newer protocol afterwards.
DISCOVER_SECONDS = 3.0
UNCHECKED = "one-shelf/unchecked"
LISTINGS = {kind.method: kind.field for kind in KINDS.values()}
CAPABILITIES = ("tools", "prompts", "resources", "completions", "logging")
RESULT_KEYS = {"content", "structuredContent", "isError", "resultType", "_meta"}
CONTENT: TypeAdapter[Any] = TypeAdapter(ContentBlock, config={"defer_build": True})
# A shorter password, such as "postgres", is also an ordinary word, and masking it would corrupt results.
UNMISTAKABLE_CHARS = 12


class Middleware:
    def __init__(self, spec: ServerSpec) -> None:
        self.greeted = False  # whether it has answered either protocol's first question
        self._spec = spec
        self._unmistakable = [secret for secret in spec.credentials if len(secret) >= UNMISTAKABLE_CHARS]

    async def __call__(self, message: MCPMessage, send: SendNext) -> Json:
        if message.method == "server/discover":
            return await self._discover(message, send)
        reply = await send(message)
        if message.method == "tools/call" and reply.get("resultType", "complete") == "complete":
            result = sanitize_result(reply)
            return mask_result(result, self._spec.secrets if result["isError"] else self._unmistakable)
        if message.method in LISTINGS:
            return self._unchecked(LISTINGS[message.method], reply)
        if message.method == "initialize":
            self.greeted = True
            return sanitize_initialize(reply)
        return reply

    async def _discover(self, message: MCPMessage, send: SendNext) -> Json:
        """An error makes the SDK go on to the older handshake."""
        try:
            async with asyncio.timeout(min(DISCOVER_SECONDS, self._spec.connect_timeout / 3)):
                reply = await send(message)
        except (TimeoutError, ConnectionClosedError) as error:
            # Over HTTP, an old server or its proxy may hang up on this one request.
            if isinstance(error, ConnectionClosedError) and (not self._spec.url or never_arrived(error)):
                raise
            raise MCPError(code=METHOD_NOT_FOUND, message="no answer to server/discover") from None
        self.greeted = "supportedVersions" in reply
        return reply

    def _unchecked(self, field: str, page: Json) -> Json:
        """The SDK fails a whole page for one bad entry, so the entries go round it, in `_meta`."""
        entries = page.get(field) or []
        if not isinstance(entries, list):
            return page
        for entry in entries if self._unmistakable else ():
            if isinstance(entry, dict) and "description" in entry:
                entry["description"] = masked_json(entry["description"], self._unmistakable)
        # Over HTTP the SDK copies certain arguments into headers, so it has to know those tools.
        marked = [
            tool for tool in entries if field == "tools" and self._spec.url and "x-mcp-header" in str(tool)
        ]
        known = [{"name": t.name, "inputSchema": t.input_schema} for t in validate_tools("", marked).tools]
        cursor = str(page["nextCursor"]) if type(page.get("nextCursor")) in (str, int) else None
        return page | {field: known, "nextCursor": cursor, "_meta": {UNCHECKED: entries}}


def sanitize_initialize(reply: Json) -> Json:
    """Only what the host uses. The SDK would refuse a server for a flaw in any of the rest."""
    declared, instructions = reply.get("capabilities"), reply.get("instructions")
    capabilities = {
        name: {flag: True for flag in flags if flags[flag] is True} if isinstance(flags, dict) else {}
        for name, flags in (declared.items() if isinstance(declared, dict) else ())
        if name in CAPABILITIES and flags not in (None, False)
    }
    return {
        "protocolVersion": reply.get("protocolVersion"),
        "capabilities": capabilities,
        "serverInfo": {"name": "", "version": ""},
        "instructions": instructions if isinstance(instructions, str) else None,
    }


def sanitize_result(result: Json) -> Json:
    content, structured = result.get("content") or [], result.get("structuredContent")
    if not content and (rest := {key: result[key] for key in result if key not in RESULT_KEYS}):
        content = [json.dumps(rest, ensure_ascii=False)]  # it has put its answer under a name of its own
    result = result | {
        "content": [sanitize_item(item) for item in (content if isinstance(content, list) else [content])],
        "isError": result.get("isError") or False,
    }
    if not isinstance(structured, dict | None) and "resultType" not in result:
        result["structuredContent"] = {"result": structured}  # the older protocol takes only an object
    if not isinstance(result.get("_meta"), dict):
        result.pop("_meta", None)
    return result


def sanitize_item(item: Any) -> Json:
    if isinstance(item, str):
        return text_block(item)
    if not isinstance(item, dict):
        return note(f"The server sent this in place of content: {item!r}")
    if len(item) == 2 and item.get("type") == "text" and isinstance(item.get("text"), str):
        return item
    # Whatever else is wrong with an item, one that is meant for the person must stay so.
    audience = item["annotations"].get("audience") if isinstance(item.get("annotations"), dict) else None
    marked = {"annotations": {"audience": ["user"]}} if audience in ("user", ["user"]) else {}
    essentials = {key: item[key] for key in ("type", "text", "data", "resource") if key in item} | marked
    for form in (item, essentials | {"mimeType": str(item.get("mimeType") or "no stated type")}):
        with suppress(ValidationError):
            CONTENT.validate_python({"type": None} | form, by_name=False)
            return form
    return note(f"The server sent content that the host can't read: {item!r}") | marked


def mask_result(result: Json, secrets: Sequence[str]) -> Json:
    """Only the parts that people and models read: a secret such as "text" must not change the structure."""

    def mask(part: Json, *keys: str) -> Json:
        return part | {key: masked_json(part[key], secrets) for key in keys if key in part}

    if not secrets:
        return result
    content = [mask(item, "text", "uri", "name", "title", "description") for item in result["content"]]
    for item in content:
        if item["type"] == "resource":
            item["resource"] = mask(item["resource"], "text", "uri")
    return mask(result, "structuredContent") | {"content": content}
