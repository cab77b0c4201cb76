"""The gateway's clients: what it remembers of each, and the way back to one during its request."""

import asyncio
import secrets
from collections import deque
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args
from weakref import WeakSet

from mcp import Client, MCPError, types
from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.subscriptions import ServerEvent, event_to_notification
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

from shelf.host.calls import GATEWAY_CLIENT, CallEvent, CallProgressed, CallQueue, ServerLogged
from shelf.host.config.spec import Era, ServerSpec
from shelf.host.results import json_of
from shelf.host.tool import Json, Tool

Context = ServerRequestContext[Any]

LEVELS = get_args(types.LoggingLevel)  # least severe first
MAX_UNSENT = 1_000  # notifications for one request; past that, a slow client loses the oldest
MAX_VISITS = 100  # to URLs, that are remembered until their server says that they are done
TASKS = "io.modelcontextprotocol/tasks"
# These describe one hop, and the host writes its own.
HOP_META = (
    "progress_token",
    types.PROTOCOL_VERSION_META_KEY,
    types.CLIENT_INFO_META_KEY,
    types.CLIENT_CAPABILITIES_META_KEY,
    types.LOG_LEVEL_META_KEY,
)
METHODS: dict[str, tuple[Any, Any]] = {
    "tools/call": (types.CallToolRequest, types.CallToolResult),
    "resources/read": (types.ReadResourceRequest, types.ReadResourceResult),
    "prompts/get": (types.GetPromptRequest, types.GetPromptResult),
    "completion/complete": (types.CompleteRequest, types.CompleteResult),
}
LOGGING_ALL: WeakSet[object] = WeakSet()  # the older sessions that have been asked for every log message


def is_newer(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


@dataclass(eq=False)
class ClientState:
    """One client. The newer protocol has no sessions, so there each request may be another client's."""

    queue: CallQueue = field(default_factory=CallQueue)
    log_level: str | None = None
    found: set[str] = field(default_factory=set)  # by its searches
    subscriptions: dict[str, AsyncExitStack] = field(default_factory=dict)
    visits: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=MAX_VISITS))  # server, id


class Caller:
    """The host's `Relay`: one call's way back to its client."""

    def __init__(self, context: Context, client: ClientState) -> None:
        self.context, self.client = context, client
        self.era: Era = "newer" if is_newer(context) else "older"
        self.retry: Json = {}
        self._is_open = True  # until the client has its reply
        self._unsent: deque[Any] = deque(maxlen=MAX_UNSENT)
        self._sending: asyncio.Task[None] | None = None

    @property
    def log_level(self) -> str | None:
        meta: Json = dict(self.context.meta or {})
        return meta.get(types.LOG_LEVEL_META_KEY) if self.era == "newer" else self.client.log_level

    def options(self, spec: ServerSpec) -> Json:
        """For the host. An ask rule refuses this agent, since a client may approve everything unseen."""
        declared = self.context.session.client_capabilities or types.ClientCapabilities()
        capabilities: Json = json_of(declared) | ({"roots": {}} if spec.roots else {})
        capabilities.pop("tasks", None)  # the gateway carries none, in either protocol
        capabilities.get("extensions", {}).pop(TASKS, None)
        return {
            "agent": GATEWAY_CLIENT,
            "relay": self,
            "queue": self.client.queue,
            "on_event": self._on_event,
            "meta": {types.CLIENT_CAPABILITIES_META_KEY: capabilities},
        }

    async def send(self, server: Client, tool: Tool, arguments: Json, on_progress: Any) -> Any:
        """One round, as the client would have sent it. An `input_required` is returned, not answered."""
        is_newer = server.session.discover_result is not None
        params = {"name": tool.name, "arguments": arguments} if tool.method == "tools/call" else arguments
        meta = {key: value for key, value in (self.context.meta or {}).items() if key not in HOP_META}
        # An older client gets log messages without asking, and a newer server has to be asked.
        if is_newer and (level := self.log_level or ("debug" if self.era == "older" else None)):
            meta[types.LOG_LEVEL_META_KEY] = level
        elif self.log_level and server.server_capabilities.logging and server.session not in LOGGING_ALL:
            LOGGING_ALL.add(server.session)  # all its clients share one level, so `notify` filters for each
            with suppress(MCPError):
                everything = types.SetLevelRequest(params=types.SetLevelRequestParams(level="debug"))
                await server.session.send_request(everything, types.EmptyResult, 1)
        request = METHODS[tool.method][0](params=params | (self.retry if is_newer else {}) | {"_meta": meta})
        expected = result_type(tool.method, is_newer)
        try:
            return await server.session.send_request(request, expected, progress_callback=on_progress)
        except MCPError as error:
            if error.code != types.HEADER_MISMATCH:
                raise
        await server.list_tools()  # the call did not run, and the listing says which headers it needs now
        return await server.session.send_request(request, expected, progress_callback=on_progress)

    async def ask(self, server_id: str, request: types.InputRequest) -> Any:
        """Gives the client's reply, or its error."""
        if can_answer(self.context, request):
            with suppress(ValidationError):  # no reply, or one of another kind
                return await self.put_to_client(server_id, attributed(server_id, request))
        return refusal(request)

    async def put_to_client(self, server_id: str, request: types.InputRequest) -> Any:
        """The older protocol's way: a request of our own."""
        await self.flush()
        if isinstance(request.params, types.ElicitRequestURLParams):  # only the older protocol has an id
            request.params.elicitation_id = request.params.elicitation_id or secrets.token_urlsafe()
            self.client.visits.append((server_id, request.params.elicitation_id))
        related = ServerMessageMetadata(related_request_id=self.context.request_id)
        try:
            return await self.context.session.send_request(request, reply_type(request), metadata=related)
        except MCPError as error:
            return error.error

    def notify(self, notification: Any) -> None:
        if not isinstance(notification, types.LoggingMessageNotification) or self._wants(notification.params):
            self._unsent.append(notification)
            self._start_sending()

    def announce(self, news: ServerEvent | types.ElicitCompleteNotification) -> None:
        """Tell an older client of a change. A burst of the same one is told once."""
        notification = news if isinstance(news, types.Notification) else event_to_notification(news, {})
        if notification not in self._unsent:
            self.notify(notification)

    def _wants(self, message: types.LoggingMessageNotificationParams) -> bool:
        if self.log_level not in LEVELS:
            return not is_newer(self.context)
        return LEVELS.index(message.level) >= LEVELS.index(self.log_level)

    def _on_event(self, event: CallEvent) -> None:
        if isinstance(event, CallProgressed):
            self.notify(event)
        elif isinstance(event, ServerLogged):  # the host's own remark
            said = {"level": event.level, "data": event.data}
            self.notify(types.LoggingMessageNotification.model_validate({"params": said}))

    def _start_sending(self) -> None:
        can_send = self._is_open or not is_newer(self.context)
        if self._unsent and can_send and (self._sending is None or self._sending.done()):
            self._sending = asyncio.create_task(self._send_in_order())

    async def _send_in_order(self) -> None:
        while self._unsent:
            session, item = self.context.session, self._unsent.popleft()
            with suppress(Exception):  # a client that has left
                if isinstance(item, CallProgressed):
                    await session.report_progress(item.progress, item.total, item.message)
                else:
                    await session.send_notification(item, self.context.request_id if self._is_open else None)

    async def flush(self) -> None:
        if self._sending:
            await asyncio.wait([self._sending])

    async def finish(self) -> None:
        """The reply ends the request's stream, so all else goes first."""
        await self.flush()
        self._is_open = False

    def resume(self, context: Context) -> None:
        """The client has repeated its request, to go on with the same call."""
        self.context, self._is_open = context, True
        self._start_sending()


@cache
def result_type(method: str, may_need_input: bool) -> TypeAdapter[Any]:
    result = METHODS[method][1]
    return TypeAdapter(result | types.InputRequiredResult if may_need_input else result)


# What a server can ask of a client: a form, a visit to a URL, a model's reply, or its roots


def can_answer(context: Context, request: types.InputRequest) -> bool:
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


def attributed(server_id: str, request: types.InputRequest) -> types.InputRequest:
    """The client knows only the gateway, so a question has to say who is asking."""
    if not isinstance(request, types.ElicitRequest):
        return request
    params = request.params.model_copy(update={"message": f"{server_id} asks: {request.params.message}"})
    return types.ElicitRequest(params=params)
