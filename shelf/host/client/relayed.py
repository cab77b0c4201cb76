"""A request that is made for a client of the gateway, and so is sent as that client would have sent it."""

from functools import cache
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.dispatcher import ProgressFnT
from pydantic import TypeAdapter

from shelf.host.calls import CallContext, Relay
from shelf.host.tool import Json, Tool

METHODS: dict[str, tuple[Any, Any]] = {
    "tools/call": (types.CallToolRequest, types.CallToolResult),
    "resources/read": (types.ReadResourceRequest, types.ReadResourceResult),
    "prompts/get": (types.GetPromptRequest, types.GetPromptResult),
    "completion/complete": (types.CompleteRequest, types.CompleteResult),
}


@cache
def reply_type(method: str, needs_input: bool) -> TypeAdapter[Any]:
    result = METHODS[method][1]
    return TypeAdapter(result | types.InputRequiredResult if needs_input else result)


async def send_relayed(
    client: Client, tool: Tool, arguments: Json, context: CallContext, relay: Relay, on_progress: ProgressFnT
) -> Any:
    """One round. An `input_required` is returned, for the gateway's client to answer."""
    is_newer = client.session.discover_result is not None
    params = {"name": tool.name, "arguments": arguments} if tool.method == "tools/call" else arguments
    meta = dict(context.meta or {})
    # A client of the older protocol gets log messages without asking. A newer server has to be asked.
    if is_newer and (level := relay.log_level or ("debug" if context.era == "older" else None)):
        meta[types.LOG_LEVEL_META_KEY] = level
    request = METHODS[tool.method][0](params=params | (relay.retry if is_newer else {}) | {"_meta": meta})
    expected = reply_type(tool.method, is_newer)
    try:
        return await client.session.send_request(request, expected, progress_callback=on_progress)
    except MCPError as error:
        if error.code != types.HEADER_MISMATCH:
            raise
    await client.list_tools()  # the call did not run, and the listing says which headers it needs now
    return await client.session.send_request(request, expected, progress_callback=on_progress)


def url_question_ids(error: MCPError) -> list[str]:
    """The ids of the pages that a server wants visited before it will take a call."""
    match error.error.data:
        case {"elicitations": list(asked)} if error.code == types.URL_ELICITATION_REQUIRED:
            return [str(each.get("elicitationId")) for each in asked if isinstance(each, dict)]
    return []
