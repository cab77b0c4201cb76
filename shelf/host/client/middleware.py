"""Sits between the SDK and the wire: it chooses the protocol era, and masks and repairs each reply."""

import asyncio
import json
from contextlib import suppress
from typing import Any, cast

from mcp import ConnectionClosedError, MCPError, RequestTimeoutError, types
from mcp.client import MCPMessage, SendNext
from mcp_types.version import LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

from shelf.errors import ShelfError
from shelf.host.client.catalogue import KINDS
from shelf.host.client.faults import never_arrived
from shelf.host.client.open_calls import CURRENT_CALL
from shelf.host.config.spec import ServerSpec
from shelf.host.results import note, text_block
from shelf.host.secrets import Secrets
from shelf.host.tool import Json
from shelf.host.uris import hides_uri

DISCOVER_SECONDS = 3.0  # the SDK would wait 10
UNCHECKED = "one-shelf/unchecked"
LISTINGS = {kind.method: kind.field for kind in KINDS.values()}
CAPABILITIES = ("tools", "prompts", "resources", "completions", "logging")
RESULT_KEYS = {"content", "structuredContent", "isError", "resultType", "_meta"}
CONTENT: TypeAdapter[Any] = TypeAdapter(types.ContentBlock, config={"defer_build": True})
SENT_BACK = ("nextCursor", "requestState")  # to their server alone, which needs them as they were


class Middleware:
    def __init__(self, spec: ServerSpec, secrets: Secrets) -> None:
        self.has_answered_handshake = False  # of either era
        self._spec, self._secrets = spec, secrets
        self._older_refusal: MCPError | None = None
        self._newer_failure: Exception | None = None

    async def __call__(self, message: MCPMessage, send: SendNext) -> Json:
        """A call's listeners are told of each request that is sent for it, and of each reply."""
        if message.method in ("initialize", "server/discover"):
            handshake = self._initialize if message.method == "initialize" else self._discover
            return cast(Json, self._secrets.mask(await handshake(message, send)))
        call = CURRENT_CALL.get()
        report = call.context.report if call else lambda sender, message: None
        report("host", {"method": message.method, "params": message.params})
        if call and call.context.meta and types.CLIENT_CAPABILITIES_META_KEY in message.meta:
            message = message.with_meta(call.context.meta)  # the SDK has written over the caller's own
        try:
            sent = await send(message)
        except ConnectionClosedError:
            raise
        except MCPError as error:
            said = self._secrets.mask_error(error.error.model_dump(exclude_none=True))
            report("server", {"error": said})
            error.error = types.ErrorData(**said)
            raise
        reply: Json = self._secrets.mask_error(sent) if sent.get("isError") else self._secrets.mask(sent)
        if reply.get("resultType", "complete") == "complete":
            reply = self._repaired(message.method, reply)
        if not message.is_notification:
            report("server", {"result": reply})
        return reply | {key: sent[key] for key in SENT_BACK if isinstance(sent.get(key), str)}

    async def _discover(self, message: MCPMessage, send: SendNext) -> Json:
        """The newer era's handshake, which the SDK tries first. After an error it tries the older.

        A process keeps the era of its first request. What needs the other era fails loudly in the older, but
        may go wrong in silence in the newer. So a local server is not asked unless it has refused the older.
        A remote one is always asked, as MCP's conformance suite requires.
        """
        spec = self._spec
        if not (spec.protocol or spec.url or self._older_refusal):
            raise MCPError(types.METHOD_NOT_FOUND, "The older handshake goes first.")
        may_be_old = bool(spec.url) and not spec.protocol
        try:
            async with asyncio.timeout(
                min(DISCOVER_SECONDS, spec.connect_timeout / 3) if may_be_old else None
            ):
                reply = await send(message)
        except RequestTimeoutError:  # the SDK's own, which a slow start outlasts. "connectTimeout" decides
            return await self._discover(message, send)
        except (TimeoutError, MCPError) as error:
            # Over HTTP, an old server or its proxy may ignore this one request, or hang up on it.
            is_unanswered = isinstance(error, TimeoutError | ConnectionClosedError)
            if may_be_old and is_unanswered and not never_arrived(error):
                raise MCPError(types.METHOD_NOT_FOUND, "no answer to server/discover") from None
            self._newer_failure = error
            raise
        self.has_answered_handshake = "supportedVersions" in reply
        return reply

    async def _initialize(self, message: MCPMessage, send: SendNext) -> Json:
        """The older era's handshake."""
        if self._spec.protocol == "newer":
            if isinstance(failure := self._newer_failure, ConnectionClosedError):
                raise failure
            said = f" ({failure})" if failure else ""
            raise ShelfError(f'its "protocol" is "newer", and it may speak only the older protocol{said}')
        if self._older_refusal:
            raise self._older_refusal
        try:
            reply = await send(message)
        except MCPError as error:
            if self._spec.protocol or self._spec.url or isinstance(error, ConnectionClosedError):
                raise
            self._older_refusal = error
            # This error, whichever the server gave, has the SDK try the newer era again.
            versions = {"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": LATEST_HANDSHAKE_VERSION}
            raise MCPError(types.UNSUPPORTED_PROTOCOL_VERSION, error.message, versions) from None
        self.has_answered_handshake = True
        return sanitize_initialize(reply)

    def _repaired(self, method: str, reply: Json) -> Json:
        """So that one bad part of a reply doesn't spoil the rest."""
        if method == "tools/call":
            result = sanitize_result(reply)
            return result | {"content": [self._unless_hidden(item) for item in result["content"]]}
        if method == "resources/read":
            contents = objects(reply, "contents")
            return reply | {"contents": [c for c in contents if not hides_uri(self._spec, str(c.get("uri")))]}
        if method == "prompts/get":
            messages = [
                each | {"content": self._unless_hidden(sanitize_item(each.get("content")))}
                for each in objects(reply, "messages")
            ]
            return reply | {"messages": messages}
        return self._unchecked(LISTINGS[method], reply) if method in LISTINGS else reply

    def _unless_hidden(self, item: Json) -> Json:
        """A hidden resource can't come inside a result either."""
        uri = item["resource"]["uri"] if item["type"] == "resource" else item.get("uri")
        if item["type"] in ("resource", "resource_link") and hides_uri(self._spec, str(uri)):
            return note("The host left out a resource that is hidden on this shelf.")
        return item

    def _unchecked(self, field: str, page: Json) -> Json:
        """The SDK fails a whole page for one bad entry, so the entries go round it, in `_meta`."""
        entries = page.get(field) or []
        if not isinstance(entries, list):
            return page
        # Over HTTP the SDK copies certain arguments into headers, so it has to know those tools.
        known = [
            {"name": str(tool.get("name")), "inputSchema": tool["inputSchema"] | {"type": "object"}}
            for tool in (entries if field == "tools" and self._spec.url else ())
            if isinstance(tool, dict) and isinstance(tool.get("inputSchema"), dict)
            if "x-mcp-header" in str(tool["inputSchema"])
        ]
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


def objects(reply: Json, field: str) -> list[Json]:
    """Anything else in that field fails the request, since leaving it out would be a silent loss."""
    if not isinstance(listed := reply.get(field), list) or not all(isinstance(each, dict) for each in listed):
        raise ValueError(f"its '{field}' is not a list of objects")
    return listed
