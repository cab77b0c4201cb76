"""Listings and results as the gateway's client gets them. Its protocol may be older than their server's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp import MCPError, types
from mcp_types.methods import serialize_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from shelf.gateway.uris import Outward, Uris, join_uri
from shelf.host.client.catalogue import KINDS
from shelf.host.client.repair import repair_schema
from shelf.host.results import Result, as_text, structured_text
from shelf.host.schemas import follow
from shelf.host.tool import Json, Tool, Unusable

# Not "execution": it offers to run the tool as a task, which the gateway doesn't do.
KEPT = ("title", "annotations", "outputSchema", "icons", "_meta")
# A client is meant to act on these. Any other error of a tool is for its model to read.
FOR_THE_CLIENT = (types.MISSING_REQUIRED_CLIENT_CAPABILITY, types.URL_ELICITATION_REQUIRED)
# The newer protocol forbids these codes. The first meant "no such resource".
RETIRED_CODES = {-32002: types.INVALID_PARAMS, types.URL_ELICITATION_REQUIRED: types.INTERNAL_ERROR}


def page(kind: str, entries: list[Json], protocol_version: str) -> Json:
    """Raises ValueError unless a client of this version would take every entry."""
    listing = {KINDS[kind].field: entries, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    return serialize_server_result(KINDS[kind].method, protocol_version, listing)


def listing(kind: str, entries: list[tuple[Json, Json]], protocol_version: str) -> Json:
    """Each entry is the fields that surely fit, and those to lay over them. A bad one costs only itself."""

    def fits(entry: Json) -> bool:
        try:
            page(kind, [entry], protocol_version)
        except ValueError:
            return False
        return True

    def fitted(sure: Json, more: Json) -> Json:
        if fits(sure | more):
            return sure | more
        return sure | {key: value for key, value in more.items() if fits(sure | {key: value})}

    try:
        return page(kind, [sure | more for sure, more in entries], protocol_version)
    except ValueError:
        return page(kind, [fitted(sure, more) for sure, more in entries], protocol_version)


def entry(kind: str, identifier: str, definition: Json) -> tuple[Json, Json]:
    """A prompt, a resource or a template, under the name or URI that the client knows it by."""
    key = KINDS[kind].identifier
    return {"name": definition[key], key: identifier}, definition | {key: identifier}


def tool_entry(name: str, tool: Tool, written: Outward = join_uri) -> tuple[Json, Json]:
    """The offered name, with the rest as the server listed it. The repaired schema is only a fallback."""
    more = {key: tool.definition[key] for key in KEPT if key in tool.definition}
    if isinstance(more.get("outputSchema"), dict) and not is_valid_schema(more["outputSchema"]):
        del more["outputSchema"]
    if isinstance(meta := more.get("_meta"), dict):
        more["_meta"] = with_page_uri(meta, tool.server_id, written)
    sure = {"name": name, "description": tool.description, "inputSchema": tool.input_schema}
    return sure, more | {"inputSchema": input_schema(tool)}


def input_schema(tool: Tool) -> Json:
    """The server's own, if it is valid. Most repairs are for the Messages API, which a client may not use."""
    own = tool.definition.get("inputSchema")
    if not isinstance(own, dict) or own.get("type") != "object":
        return tool.input_schema
    return own if own == tool.input_schema or is_valid_schema(own) else tool.input_schema


def is_valid_schema(schema: Json) -> bool:
    """Some clients compile every output schema as they list, and give up on the list if one is broken."""
    plain = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    with suppress(Unusable):
        if repair_schema(plain)[0] == plain:  # nearly all are, and the full check is slow
            return True
    from jsonschema import Draft7Validator, Draft202012Validator

    dialect = Draft7Validator if "draft-0" in str(schema.get("$schema")) else Draft202012Validator
    well_formed = dialect(dialect.META_SCHEMA).is_valid(schema)
    return well_formed and all(follow(schema, target) is not None for target in references(schema))


def references(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    if isinstance(node, dict | list):
        for part in node.values() if isinstance(node, dict) else node:
            yield from references(part)


def with_page_uri(meta: Json, server_id: str, written: Outward) -> Json:
    """A tool with a user interface names the resource that holds its page, in one of two places."""
    if isinstance(ui := meta.get("ui"), dict) and isinstance(ui.get("resourceUri"), str):
        meta = meta | {"ui": ui | {"resourceUri": written(server_id, ui["resourceUri"])}}
    if isinstance(meta.get("ui/resourceUri"), str):
        meta = meta | {"ui/resourceUri": written(server_id, meta["ui/resourceUri"])}
    return meta


def call_result(result: Result, protocol_version: str) -> types.CallToolResult | types.InputRequiredResult:
    """What the server sent, whole. Cutting and converting it for a model is the client's job."""
    if result.error and result.error.code in FOR_THE_CLIENT:
        reply(result, protocol_version)  # which raises it
    raw: types.CallToolResult | types.InputRequiredResult | None = result.raw
    if isinstance(raw, types.InputRequiredResult):
        return raw
    if raw is None:  # the host's own words
        content: list[types.ContentBlock] = [types.TextContent(text=as_text(b)) for b in result.content]
        return types.CallToolResult(content=content, is_error=result.is_error)
    texts, structured = [f"[{note}]" for note in result.notes], raw.structured_content
    # The older protocol takes only an object here, so any other value travels as text.
    if protocol_version not in MODERN_PROTOCOL_VERSIONS and not isinstance(structured, dict | None):
        texts, structured = [*filter(None, [structured_text(raw)]), *texts], None
    content = [*raw.content, *(types.TextContent(text=text) for text in texts)]
    return raw.model_copy(update={"content": content, "structured_content": structured})


def reply(result: Result, protocol_version: str) -> Any:
    """A read, a prompt and a completion have no error results. A server's error keeps its code, if it may."""
    if not result.is_error:
        return result.raw
    error = result.error or types.ErrorData(code=types.INTERNAL_ERROR, message=result.text)
    retired = RETIRED_CODES if protocol_version in MODERN_PROTOCOL_VERSIONS else {}
    raise MCPError(retired.get(error.code, error.code), error.message, error.data)


async def readdress(raw: Any, server_id: str, uris: Uris, asked: dict[str, str]) -> None:
    """Make a server's result the gateway's own. `asked` has the client's spelling of a URI that it read."""
    if raw.meta:
        raw.meta = {
            key: value for key, value in raw.meta.items() if key != types.SERVER_INFO_META_KEY
        } or None
    if isinstance(raw, types.ReadResourceResult):
        raw.cache_scope = "private"  # it may have been read with this user's credentials
    parts = [
        *getattr(raw, "contents", ()),
        *getattr(raw, "content", ()),
        *(message.content for message in getattr(raw, "messages", ())),
    ]
    holders = [part.resource if isinstance(part, types.EmbeddedResource) else part for part in parts]
    holders = [part for part in holders if "uri" in vars(part)]
    written = await uris.for_links(server_id, [part.uri for part in holders if part.uri not in asked]) | asked
    for part in holders:
        part.uri = written.get(part.uri, part.uri)
