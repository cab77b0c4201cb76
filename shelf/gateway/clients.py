"""The gateway's clients: what it remembers of each, and the way back to one during its request."""

import asyncio
from collections import deque
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, get_args

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from shelf.gateway.requests import attributed, can_answer, refusal, reply_type
from shelf.host.calls import GATEWAY_CLIENT, CallEvent, CallProgressed, CallQueue, ServerLogged
from shelf.host.tool import Json

Context = ServerRequestContext[Any]

LEVELS = get_args(types.LoggingLevel)  # least severe first
MAX_UNSENT = 1_000  # notifications for one request; past that, a slow client loses the oldest
TASKS = "io.modelcontextprotocol/tasks"
# These describe one hop, and the host writes its own.
HOP_META = (
    "progressToken",
    types.PROTOCOL_VERSION_META_KEY,
    types.CLIENT_INFO_META_KEY,
    types.CLIENT_CAPABILITIES_META_KEY,
    types.LOG_LEVEL_META_KEY,
)


def is_newer(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


@dataclass(eq=False)
class Session:
    """One client. The newer protocol has no sessions, so there each request may be another client's."""

    queue: CallQueue = field(default_factory=CallQueue)
    log_level: str | None = None
    found: set[str] = field(default_factory=set)  # by its searches
    subscriptions: dict[str, AsyncExitStack] = field(default_factory=dict)


def declared_capabilities(context: Context) -> Json:
    """What the client can do, less tasks, which the gateway doesn't carry."""
    declared = context.session.client_capabilities or types.ClientCapabilities()
    capabilities = declared.model_dump(by_alias=True, mode="json", exclude_none=True, exclude={"tasks"})
    capabilities.get("extensions", {}).pop(TASKS, None)
    return capabilities


class Caller:
    """The host's `Relay`: one call's way back to its client."""

    def __init__(self, context: Context, client: Session) -> None:
        self.context, self.client = context, client
        self.capabilities = declared_capabilities(context)
        self.retry: Json = {}
        self._is_open = True  # until the client has its reply
        self._unsent: deque[Any] = deque(maxlen=MAX_UNSENT)
        self._sending: asyncio.Task[None] | None = None

    @property
    def _meta(self) -> Json:
        return dict((self.context.params or {}).get("_meta") or {})

    @property
    def log_level(self) -> str | None:
        return self._meta.get(types.LOG_LEVEL_META_KEY) if is_newer(self.context) else self.client.log_level

    @property
    def options(self) -> Json:
        """For the host. An ask rule refuses this agent, since a client may approve everything unseen."""
        return {
            "agent": GATEWAY_CLIENT,
            "relay": self,
            "queue": self.client.queue,
            "on_event": self._on_event,
            "meta": {key: value for key, value in self._meta.items() if key not in HOP_META},
            "era": "newer" if is_newer(self.context) else "older",
        }

    async def ask(self, server_id: str, request: types.InputRequest) -> Any:
        """The older protocol's way: a request of our own. Gives the client's reply, or its error."""
        if not can_answer(self.context, request):
            return refusal(request)
        await self.flush()
        related = ServerMessageMetadata(related_request_id=self.context.request_id)
        try:
            asked = attributed(server_id, request, needs_id=True)
            return await self.context.session.send_request(asked, reply_type(request), metadata=related)
        except MCPError as error:
            return error.error
        except ValidationError:
            return refusal(request)

    def notify(self, notification: Any) -> None:
        if not isinstance(notification, types.LoggingMessageNotification) or self._wants(notification.params):
            self._unsent.append(notification)
            self._start_sending()

    def _wants(self, message: types.LoggingMessageNotificationParams) -> bool:
        if self.log_level not in LEVELS:
            return not is_newer(self.context)
        return LEVELS.index(message.level) >= LEVELS.index(self.log_level)

    def _on_event(self, event: CallEvent) -> None:
        if isinstance(event, CallProgressed):
            self.notify(event)
        elif isinstance(event, ServerLogged):  # the host's own remark
            said = types.LoggingMessageNotificationParams.model_validate(
                {"level": event.level, "data": event.data}
            )
            self.notify(types.LoggingMessageNotification(params=said))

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
