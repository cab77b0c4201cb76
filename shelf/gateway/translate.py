"""Tools and results as the gateway's client gets them. Its protocol may be older than their server's."""

from mcp import types
from mcp_types.methods import serialize_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from shelf.host.client.content import as_text, structured_text
from shelf.host.client.repair import is_sound
from shelf.host.results import Result
from shelf.host.tool import Json, Tool

# Not "execution": it offers to run the tool as a task, which the gateway doesn't do.
KEPT = ("title", "annotations", "outputSchema", "icons", "_meta")


def definition(name: str, tool: Tool, protocol_version: str) -> types.Tool:
    """The offered name and the repaired input schema, with the rest as the server listed it."""
    kept = {key: tool.definition[key] for key in KEPT if key in tool.definition}
    if kept and not can_be_listed(kept, protocol_version):  # one bad field would fail the whole listing
        kept = {key: value for key, value in kept.items() if can_be_listed({key: value}, protocol_version)}
    if kept.get("outputSchema") and not is_sound(kept["outputSchema"]):
        del kept["outputSchema"]
    return types.Tool(name=name, description=tool.description, input_schema=tool.input_schema, **kept)


def can_be_listed(fields: Json, protocol_version: str) -> bool:
    tool = {"name": "any", "inputSchema": {"type": "object"}} | fields
    page = {"tools": [tool], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    try:
        types.Tool.model_validate(tool)
        serialize_server_result("tools/list", protocol_version, page)
    except ValueError:
        return False
    return True


def call_result(result: Result, protocol_version: str) -> types.CallToolResult:
    """What the server sent, whole. Cutting and converting it for a model is the client's job."""
    raw: types.CallToolResult | None = result.raw
    if raw is None:  # the host's own words
        content: list[types.ContentBlock] = [types.TextContent(text=as_text(b)) for b in result.content]
        return types.CallToolResult(content=content, is_error=result.is_error)
    structured = raw.structured_content
    if protocol_version in MODERN_PROTOCOL_VERSIONS or isinstance(structured, dict | None):
        return raw
    # The older protocol takes only an object here, so any other value travels as text.
    content = list(raw.content)
    if text := structured_text(raw):
        content.append(types.TextContent(text=text))
    return raw.model_copy(update={"content": content, "structured_content": None})
