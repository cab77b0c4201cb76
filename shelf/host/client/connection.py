"""One server: connected by a task of its own, and connected again when it is lost."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mcp import ConnectionClosedError, MCPError, types
from pydantic import ValidationError

from shelf.host.client.calls import OpenCalls
from shelf.host.client.faults import http_status, never_arrived
from shelf.host.client.link import Link, Way
from shelf.host.client.listing import Listing
from shelf.host.client.status import NotSent, Status
from shelf.host.config.spec import ServerSpec
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.tool import Json
from shelf.text import masked

BACK_OFF_SECONDS = (0.05, 0.25, 1.0, 2.0, 4.0)
STOPPED = Status("stopped", "it was stopped.")
STEADY_SECONDS = 10.0  # a server that lasted this long is not in a crash loop
UNKNOWN_OUTCOME = (
    "The outcome is unknown: the call may have run. It was not sent again; check before repeating it."
)
# The SDK itself makes up errors with these codes, for a reply that it can't read.
MAY_HAVE_RUN = (types.INTERNAL_ERROR, types.PARSE_ERROR, types.INVALID_REQUEST, types.CONNECTION_CLOSED)


class Connection:
    def __init__(self, spec: ServerSpec, on_change: Callable[[], None]) -> None:
        self.spec = spec
        self.status = STOPPED
        self.listing: Listing | None = None  # the last that it sent, kept while it is down
        self._on_change = on_change
        self._calls = OpenCalls(spec)
        self._way: Way = "http" if spec.transport == "url" else spec.transport
        self._link: Link | None = None
        self._owner: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._began = 0.0
        self._stops = 0

    def start(self) -> None:
        if self._owner and not self._owner.done():
            return
        if self.spec.disabled:
            self._set(Status("disabled", "it is switched off in the config."))
        elif self.spec.problem:
            self._set(Status("failed", self.spec.problem))
        else:
            self._set(Status("connecting"))
            self._owner = asyncio.create_task(self._keep_up(), context=contextvars.Context())

    async def restart(self) -> None:
        """Start it, after any stop that is still under way, unless another stop comes meanwhile."""
        stops = self._stops
        if self._owner and self.status.state == "stopped":
            await asyncio.wait([self._owner])
        if stops == self._stops:
            self.start()

    async def stop(self) -> None:
        self._stops += 1
        if self._owner is None or self._owner.done():
            if self.listing:  # or the next call would revive it
                self._set(STOPPED)
            return
        if self.status.state != "stopped":
            self._set(STOPPED)
            if self._link:
                self._link.end()
            if not (self._link and self._link.was_up):
                self._owner.cancel()
        await asyncio.wait([self._owner])

    async def settled(self, *, revive: bool = False) -> None:
        """Wait until it is up or has failed. With `revive`, one that was given up on gets another try."""
        if revive and self.status.state == "failed" and self.listing:
            self.start()
        while not self._settled.is_set():
            await self._settled.wait()

    async def call(self, name: str, arguments: Json, ask_person: AskPerson | None) -> Result:
        link = self._link
        if link is None or self.status.state != "up":
            raise NotSent
        if not link.alive:
            link.end()
            raise NotSent
        try:
            return Result.from_mcp(await self._calls.send(link.client, name, arguments, ask_person))
        except TimeoutError:
            what = f"did not answer within {self.spec.call_timeout:g} s. {UNKNOWN_OUTCOME}"
        except ConnectionClosedError as error:
            what = await self._after_closing(link, error)
        except MCPError as error:
            doubt = f"\n{UNKNOWN_OUTCOME}" if error.code in MAY_HAVE_RUN else ""
            what = f"answered with an error: {error}{doubt}"
        except Exception as error:
            detail = "it does not follow the protocol" if isinstance(error, ValidationError) else error
            what = f"gave no usable reply: {detail}\n{UNKNOWN_OUTCOME}"
        return Result.of(masked(f"Server '{self.spec.id}' {what}", self.spec.secrets), is_error=True)

    async def _after_closing(self, link: Link, error: ConnectionClosedError) -> str:
        if never_arrived(error):  # the calls beside it were probably turned away too
            await self._calls.answered()
        if link.is_broken_by(error):
            link.end(error)
            with suppress(TimeoutError):  # for its exit status and its last words
                await asyncio.wait_for(link.finished.wait(), 1)
        if never_arrived(error):
            raise NotSent
        if http_status(error) in (401, 403, 429):
            return f"did not take the call: {link.explain(error).reason}"
        return f"failed during the call: {link.explain(error).reason}\n{UNKNOWN_OUTCOME}"

    async def _keep_up(self) -> None:
        link = await self._attempt()
        pauses = list(BACK_OFF_SECONDS) if link.was_up else []
        while pauses and self.status.state != "stopped":
            self._set(Status("reconnecting", *link.explain()))
            await asyncio.sleep(pauses.pop(0))
            link = await self._attempt()
            if link.was_up and time.monotonic() - self._began > STEADY_SECONDS:
                pauses = list(BACK_OFF_SECONDS)
            elif isinstance(link.error, TimeoutError):  # calls are waiting, and one deadline is enough
                break
        if self.status.state != "stopped":
            self._set(Status("failed", *link.explain(), seconds=time.monotonic() - self._began))

    async def _attempt(self) -> Link:
        """Connect, and stay until the link ends. Returns the link that best explains why it did."""
        self._began = time.monotonic()
        connect_by = asyncio.get_running_loop().time() + self.spec.connect_timeout
        first = await self._run(self._way, connect_by)
        if first.was_up or first.other_way is None or self.status.state == "stopped":
            return first
        second = await self._run(first.other_way, connect_by)
        if second.was_up:
            self._way = second.way
        return second

    async def _run(self, way: Way, connect_by: float) -> Link:
        link = Link(self.spec, way, self._calls.on_question, self._on_lost)
        self._link = link
        try:
            await link.run(connect_by, self._on_listing)
        finally:
            self._link = None
        return link

    def _on_listing(self, link: Link, listing: Listing) -> None:
        if self.status.state == "stopped" or (self.status.state == "up" and listing == self.listing):
            return
        self.listing = listing
        if self.status.state == "up":
            self._on_change()
        elif link.alive:
            client, seconds = link.client, time.monotonic() - self._began
            self._set(Status("up", None, None, client.protocol_version, seconds, client.instructions or ""))

    def _on_lost(self, link: Link) -> None:
        if link is self._link and self.status.state == "up":
            self._set(replace(self.status, state="reconnecting", reason="the connection was lost."))

    def _set(self, status: Status) -> None:
        self.status = status
        if status.state in ("connecting", "reconnecting"):
            self._settled.clear()
        else:
            self._settled.set()
        self._on_change()
