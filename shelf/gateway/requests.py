"""What a server can ask of a client: a form, a visit to a URL, a model's reply, or its roots."""

import secrets
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext


def can_answer(context: ServerRequestContext[Any], request: types.InputRequest) -> bool:
    needed: dict[str, Any]
    if isinstance(request, types.ElicitRequest):
        needed = {"elicitation": {request.params.mode: {}}}
    elif isinstance(request, types.CreateMessageRequest):
        needed = {"sampling": {"tools": {}} if uses_tools(request) else {}}
    else:
        needed = {"roots": {}}
    return context.session.check_client_capability(types.ClientCapabilities.model_validate(needed))


def uses_tools(request: types.CreateMessageRequest) -> bool:
    return request.params.tools is not None or request.params.tool_choice is not None


def reply_type(request: types.InputRequest) -> Any:
    if isinstance(request, types.CreateMessageRequest):
        return types.CreateMessageResultWithTools if uses_tools(request) else types.CreateMessageResult
    return types.ElicitResult if isinstance(request, types.ElicitRequest) else types.ListRootsResult


def refusal(request: types.InputRequest) -> types.ElicitResult | types.ErrorData:
    """What the server is told when the client can't answer. Only a question can be declined."""
    if isinstance(request, types.ElicitRequest):
        return types.ElicitResult(action="decline")
    message = f"The gateway's client does not answer this {request.method} request."
    return types.ErrorData(code=types.INVALID_REQUEST, message=message)


def attributed(server_id: str, request: types.InputRequest, *, needs_id: bool = False) -> types.InputRequest:
    """The client knows only the gateway, so a question has to say who is asking."""
    if not isinstance(request, types.ElicitRequest):
        return request
    params = request.params.model_copy(update={"message": f"{server_id} asks: {request.params.message}"})
    if needs_id and isinstance(params, types.ElicitRequestURLParams):  # only the older protocol has one
        params.elicitation_id = params.elicitation_id or secrets.token_urlsafe()
    return types.ElicitRequest(params=params)
