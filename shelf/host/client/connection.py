"""One server: the calls that are made to it, and the task that keeps it connected.

The SDK's client must be left by the task that entered it. So each connection has an owner task, which runs
one `Session` after another. Any task may make calls.
"""

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from mcp import ConnectionClosedError, MCPError, types
from mcp.shared.subscriptions import ResourceUpdated
from pydantic import ValidationError

from shelf.errors import ServerUnavailable, ShelfError
from shelf.host.calls import PERSON, CallContext, NotSent, ServerLogged
from shelf.host.client.authorizer import Authorizer
from shelf.host.client.catalogue import KINDS, Catalogue, Status, by_identifier
from shelf.host.client.faults import (
    Unauthorized,
    http_status,
    is_refusal,
    never_arrived,
    underlying,
    with_advice,
)
from shelf.host.client.open_calls import CutOff, OpenCalls, TooSlow
from shelf.host.client.session import Announcement, OnAnnouncement, Session, TransportKind
from shelf.host.config.spec import ServerSpec
from shelf.host.results import Result
from shelf.host.tool import Json, Tool

BACK_OFF_SECONDS = (0.05, 0.25, 1.0, 2.0, 4.0)  # calls wait during these
RETRY_SECONDS, LONGEST_RETRY_SECONDS = 3.0, 30.0  # after them, it counts as failed, and calls don't wait
STEADY_SECONDS = 10.0  # a server that lasted this long is not in a crash loop
STOPPED = Status("stopped", "it was stopped.")
UNKNOWN_OUTCOME = (
    "The outcome is unknown: the call may have run. It was not sent again; check before repeating it."
)
# The SDK itself makes up errors with these codes, for a reply that it can't read.
MAY_HAVE_RUN = (types.INTERNAL_ERROR, types.PARSE_ERROR, types.INVALID_REQUEST, types.CONNECTION_CLOSED)


class Connection:
    def __init__(
        self, spec: ServerSpec, authorizer: Authorizer, on_change: Callable[[], None], for_gateway: bool
    ) -> None:
        self.spec = spec
        self.status = STOPPED
        self.session: Session | None = None
        self.calls = OpenCalls(spec, authorizer.secrets, for_gateway)
        self.catalogue: Catalogue | None = None  # the last that it sent, kept while it is down
        self.notes: dict[str, list[str]] = {}  # on its latest listing of each other kind, and subscriptions
        self.listeners: list[OnAnnouncement] = []  # for changes to its prompts and resources
        self._authorizer, self._on_change, self._for_gateway = authorizer, on_change, for_gateway
        self._kind: TransportKind = "http" if spec.transport == "url" else spec.transport
        self._owner: asyncio.Task[None] | None = None
        self._settled, self._retry_now = asyncio.Event(), asyncio.Event()
        self._should_run = False  # between a start and a stop
        self._stops, self._began = 0, 0.0
        self._last_called: Session | None = None
        self._subscribed: list[str] = []  # the URIs to subscribe to again after a loss
        self._renewing: asyncio.Task[None] | None = None  # kept, or it could be collected
        self._older: Connection | None = None  # see `_older_for`

    # Calling

    async def call(self, tool: Tool, arguments: Json, context: CallContext) -> Result:
        """Every failure is an error result, unless the request can't have arrived. That raises `NotSent`."""
        if self._kind == "http" and (other := await self._older_for(context)):
            return await other.call(tool, arguments, context)
        session = self.session
        if session is None or self.status.state != "up":
            raise NotSent
        if not session.alive:
            session.end()
            raise NotSent
        era = session.era
        try:
            raw = await self.calls.send(session.client, tool, arguments, context)
            if isinstance(raw, types.InputRequiredResult):  # for the gateway's client to answer
                return Result([], raw=raw)
            whole = context.call.agent == PERSON
            result = Result.from_reply(tool.method, raw, whole=whole, server_id=self.spec.id)
        except Exception as error:
            said = f"Server '{self.spec.id}' {await self._explain_failure(error, session, tool, context)}"
            result = Result.of(self._authorizer.secrets.mask_error(said), is_error=True)
            if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                result = replace(result, error=error.error)
        if result.is_error:
            result = with_advice(result, era, is_relayed=context.relay is not None)
        return self._with_restart_note(result, session, tool, context)

    async def _explain_failure(
        self, error: Exception, session: Session, tool: Tool, context: CallContext
    ) -> str:
        if isinstance(error, TooSlow):
            return f"{error}. {UNKNOWN_OUTCOME}"
        if isinstance(error, CutOff):
            return f"went away while its question waited: {await self._cause(session)}\n{UNKNOWN_OUTCOME}"
        if isinstance(error, ConnectionClosedError):
            return await self._explain_closed_connection(error, session, context.call.id)
        if isinstance(error, MCPError):
            may_have_run = error.code in MAY_HAVE_RUN and tool.method == "tools/call"
            return f"answered with an error: {error}" + (f"\n{UNKNOWN_OUTCOME}" if may_have_run else "")
        detail = "it does not follow the protocol" if isinstance(error, ValidationError) else error
        return f"gave no usable reply: {detail}\n{UNKNOWN_OUTCOME}"

    async def _explain_closed_connection(
        self, error: ConnectionClosedError, session: Session, call_id: str
    ) -> str:
        if never_arrived(error):
            await self.calls.answered()  # the calls beside it were probably turned away too
            session.end(error)
            await self._cause(session)
            raise NotSent
        if session.is_broken_by(error):
            session.end(error)
        refusal, may_have_run = underlying(error), False
        if isinstance(refusal, Unauthorized):
            may_have_run = refusal.may_have_run
            if await self._authorizer.ask_person(refusal, once_for=call_id) and not may_have_run:
                raise NotSent
        if http_status(error) in (401, 403, 429) and not may_have_run:
            return f"did not take the call: {session.explain(error).reason}"
        cause = await self._cause(session, error if session.kind == "http" else None)
        return f"failed during the call: {cause}\n{UNKNOWN_OUTCOME}"

    async def _cause(self, session: Session, error: BaseException | None = None) -> str | None:
        if not session.alive:  # wait a moment for its exit status and the end of its stderr
            with suppress(TimeoutError):
                await asyncio.wait_for(session.finished.wait(), 1)
        return session.explain(error).reason if self._should_run else STOPPED.reason

    def _with_restart_note(
        self, result: Result, session: Session, tool: Tool, context: CallContext
    ) -> Result:
        """Tell each caller when the server that answers is not the one that its last call reached."""
        before = context.queue.sessions.get(self.spec.id) or self._last_called
        is_first = before is None and self.spec.id not in context.queue.sessions
        if tool.method == "tools/call":
            context.queue.sessions[self.spec.id] = self._last_called = session
        if is_first or before is session or tool.method not in ("tools/call", "resources/read"):
            return result
        what = "reconnected" if self.spec.url else "restarted"
        said = f"Server '{self.spec.id}' has {what}, and may have forgotten what earlier calls did."
        context.emit(ServerLogged(context.call, "warning", said))
        is_a_file = tool.method == "resources/read" and context.call.agent == PERSON  # which must stay exact
        return result if is_a_file else result.with_note(said)

    async def _older_for(self, context: CallContext) -> "Connection | None":
        """A second connection, if this call needs the older era. One remote server can speak both at once.

        It is for the gateway's older clients, and for fastmcp, whose `ctx.get_state` forgets in the newer.
        """
        if self.spec.protocol or not (self.session and self.catalogue and self.status.state == "up"):
            return None
        is_fastmcp = any("fastmcp" in str(tool.definition.get("_meta")) for tool in self.catalogue.tools[:1])
        wants_older = context.relay.era == "older" if context.relay else is_fastmcp
        if not wants_older or self.session.era == "older":
            return None
        if (other := self._older) is None:
            spec = replace(self.spec, protocol="older")
            other = self._older = Connection(spec, self._authorizer, self._list_again, self._for_gateway)
            other.listeners = self.listeners
            other.start()
        other.calls.between_calls = self.calls.between_calls
        await other.settled(revive=True)
        return other if other.catalogue else None  # without one, it may speak only the newer

    def _list_again(self) -> None:
        if self.session:
            self.session.stale.set()

    # The owner task

    async def _own_connection(self) -> None:
        """Stay connected. Once that is given up, try again now and then."""
        pause = RETRY_SECONDS
        while True:
            session = await self._stay_connected()
            if not self._should_run:
                return
            # Trying a refused token again could lock an account, so that waits for another.
            refused = await self._authorizer.snapshot() if is_refusal(session.error) else None
            self._retry_now.clear()
            self._set(Status("failed", *session.explain(), seconds=time.monotonic() - self._began))
            if not (self.catalogue or self.spec.url):  # a program that never started won't by itself
                return
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_SECONDS if refused else pause):
                        await self._retry_now.wait()
                if not refused or self._retry_now.is_set() or await self._authorizer.snapshot() != refused:
                    break
            pause = min(1.3 * pause, LONGEST_RETRY_SECONDS)

    async def _stay_connected(self) -> Session:
        """Connect, and reconnect quickly after each loss. Returns the session at which that was given up."""
        session = await self._connect()
        pauses = list(BACK_OFF_SECONDS) if session.catalogue else []
        while pauses and self._should_run:
            self._set(Status("reconnecting", *session.explain()))
            await asyncio.sleep(pauses.pop(0))
            session = await self._connect()
            if session.catalogue and time.monotonic() - self._began > STEADY_SECONDS:
                pauses = list(BACK_OFF_SECONDS)
            elif isinstance(session.error, TimeoutError):  # calls are waiting, and one deadline is enough
                break
            if session.catalogue is None and is_refusal(session.error):
                break
        return session

    async def _connect(self) -> Session:
        """Connect, and stay until the session ends. Returns the one that best explains why it did."""
        occasion = object()
        while True:
            self.spec = replace(self._authorizer.reread(), protocol=self.spec.protocol)
            self._began = time.monotonic()
            connect_by = asyncio.get_running_loop().time() + self.spec.connect_timeout
            session = await self._run_session(self._kind, connect_by)
            if session.catalogue is None and session.may_be_sse and self._should_run:
                session = await self._run_session("sse", connect_by)
                self._kind = "sse" if session.catalogue else self._kind
            refusal = underlying(session.error)
            if session.catalogue or not self._should_run or not isinstance(refusal, Unauthorized):
                return session
            # The person is asked again only if the last sign-in got us further.
            step = occasion, refusal.method, refusal.status
            if not await self._authorizer.ask_person(refusal, once_for=step):
                return session

    async def _run_session(self, kind: TransportKind, connect_by: float) -> Session:
        session = Session(
            self.spec, kind, self.calls, self._authorizer, self._session_changed, self.listeners
        )
        self.session = session
        try:
            await session.run(connect_by)
        finally:
            self.session = None
        return session

    def _session_changed(self) -> None:
        session, is_up = self.session, self.status.state == "up"
        if session is None or not self._should_run:
            return
        has_changed = session.catalogue is not None and session.catalogue != self.catalogue
        self.catalogue = session.catalogue if has_changed else self.catalogue
        if is_up and not session.alive:
            self._set(replace(self.status, state="reconnecting", reason="the connection was lost."))
        elif not is_up and session.alive:
            seconds = time.monotonic() - self._began
            self._set(Status("up", protocol_version=session.client.protocol_version, seconds=seconds))
            self._renewing = asyncio.create_task(self._subscribe_again(session, set(self._subscribed)))
        elif has_changed:
            self._on_change()

    def _set(self, status: Status) -> None:
        self.status = status
        if status.state in ("connecting", "reconnecting"):
            self._settled.clear()
        else:
            self._settled.set()
        self._on_change()

    # Starting and stopping

    def start(self) -> None:
        if self.spec.disabled:
            self._set(Status("disabled", "it is switched off in the config."))
        elif self.spec.problem:
            self._set(Status("failed", self.spec.problem))
        elif self._owner is None or self._owner.done():
            self._should_run = True
            self._set(Status("connecting"))
            self._owner = asyncio.create_task(self._own_connection(), context=contextvars.Context())
        elif self._should_run and self.status.state == "failed":
            self._set(Status("connecting"))
            self._retry_now.set()

    async def restart(self) -> None:
        """Start it, after any stop that is still under way, unless another stop comes meanwhile."""
        stops = self._stops
        if self._owner and not self._should_run:
            await asyncio.wait([self._owner])
        if stops == self._stops:
            self.start()

    async def stop(self) -> None:
        self._stops += 1
        if self._owner is None:
            return
        if self._should_run:
            self._should_run = False
            if self.catalogue or self.status.state != "failed":  # one that never came up keeps its reason
                self._set(STOPPED)
            if self.session:
                self.session.end()
            if not (self.session and self.session.catalogue):
                self._owner.cancel()
        other, self._older = self._older, None
        if other:
            await other.stop()
        await asyncio.wait([self._owner])

    async def settled(self, *, revive: bool = False) -> None:
        """Wait until it is up or has failed. With `revive`, one that was lost is tried again at once."""
        if revive and self.status.state == "failed" and self.catalogue:
            self.start()
        while not self._settled.is_set():
            await self._settled.wait()

    # What it offers besides tools

    async def refresh(self) -> None:
        if self.session and self.status.state == "up":
            await self.session.refresh()

    async def list_entries(self, kind: str, *, wait: bool = True) -> dict[str, Json] | None:
        """Its prompts, resources or templates as it lists them now. None if it could not be asked."""
        if wait:
            await self.settled()
        self.notes[kind] = []
        if self.catalogue and KINDS[kind].capability not in self.catalogue.capabilities:
            return {}
        if (session := self.session) is None or self.status.state != "up":
            return None
        try:
            async with asyncio.timeout(self.spec.connect_timeout):
                listed, notes = await session.list_all(kind)
        except Exception as error:
            if session.alive:
                self.notes[kind] = [f"its {kind} can't be listed: {session.explain(error).reason}"]
            return None
        entries, set_aside = by_identifier(self.spec.id, kind, listed)
        self.notes[kind] = notes + [
            f"of its {kind}, '{e.name}' was set aside: {e.reason}." for e in set_aside
        ]
        return entries

    @asynccontextmanager
    async def subscribed(self, uri: str, listener: Callable[[str], None]) -> AsyncIterator[None]:
        def on_announcement(news: Announcement) -> None:
            # A server may name a part of the resource that was subscribed to.
            if isinstance(news, ResourceUpdated) and f"{news.uri}/".startswith(f"{uri.rstrip('/')}/"):
                listener(news.uri)

        await self.settled()
        if (session := self.session) is None or self.status.state != "up":
            raise ServerUnavailable(self.status.unavailable(self.spec.id))
        self._subscribed.append(uri)
        self.listeners.append(on_announcement)
        try:
            await session.subscribe(uri)
            yield
        finally:
            self.listeners.remove(on_announcement)
            self._subscribed.remove(uri)
            if self.session and uri not in self._subscribed:
                self.session.unsubscribe(uri)

    async def _subscribe_again(self, session: Session, uris: set[str]) -> None:
        self.notes["subscriptions"] = []
        for uri in uris:
            try:
                await session.subscribe(uri)
            except ShelfError as error:
                self.notes["subscriptions"].append(f"changes to {uri} are no longer heard of. {error}")
            session.announce(ResourceUpdated(uri))  # it may have changed while the server was away
