"""A server that speaks both protocol eras may still have tools whose questions work in only one.

`ctx.elicit()` needs the older, and returning `input_required` needs the newer. A listing doesn't say which a
tool does. Trying the older first is the safe order: a tool that returns `input_required` expects to be
called again, but one that fails at `ctx.elicit()` has run up to that line.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from shelf.host.calls import CallContext, Relaying, ServerLogged
from shelf.host.client.authorizer import Authorizer
from shelf.host.client.connection import Connection
from shelf.host.client.status import NotSent
from shelf.host.config.spec import Era, ServerSpec
from shelf.host.results import Result
from shelf.host.tool import Json, Tool

# How fastmcp and mcp say that a tool's question does not fit the connection.
NEEDS_NEWER = re.compile(r"returned an InputRequiredResult .* only exists at MCP")
NEEDS_OLDER = re.compile(r"server-initiated requests is unavailable on|has no back-channel")
CALL_AGAIN = "The tool stopped at a question. If it is called again, the question will get through."
TWO_COPIES = "This server runs as two copies, so this tool may not know what its other tools have done."
SECOND_COPY = (
    "This tool needs the {0} protocol, so it runs in a second copy of the server, which shares no memory"
    ' with the first. To have only one, set "protocol": "{0}" in its config entry.'
)


class DualConnection(Connection):
    """Unless the entry fixes its protocol, connects in the other era too when a call needs that."""

    def __init__(
        self, spec: ServerSpec, on_change: Callable[[], None], authorizer: Authorizer, relaying: Relaying
    ) -> None:
        super().__init__(spec, on_change, authorizer, relaying)
        self._relaying = relaying
        self._other: Connection | None = None
        self._needs: dict[str, Era] = {}  # by tool name, learned from its failures
        self._has_been_called = False
        self._served: set[Era] = set()

    async def stop(self) -> None:
        other, self._other, self._served = self._other, None, set()
        try:
            await super().stop()
        finally:
            if other:
                await other.stop()

    async def roots_changed(self) -> None:
        await super().roots_changed()
        if self._other:
            await self._other.roots_changed()

    async def call(self, tool: Tool, arguments: Json, context: CallContext) -> Result:
        if self.spec.protocol or self.status.state != "up":
            return await super().call(tool, arguments, context)
        result = await self._call_in(self._era_for(tool, context), tool, arguments, context)
        if result.is_error and NEEDS_NEWER.search(result.text) and result.raw is None:
            self._needs[tool.name] = "newer"
            return await self._call_in("newer", tool, arguments, context)
        if result.is_error and NEEDS_OLDER.search(result.text) and tool.name not in self._needs:
            self._needs[tool.name] = "older"
            return result.with_note(CALL_AGAIN)
        return result

    def _era_for(self, tool: Tool, context: CallContext) -> Era | None:
        if context.relay and context.relay.retry and self.era == "newer":  # it answers an `input_required`
            return "newer"
        if tool.name in self._needs:
            return self._needs[tool.name]
        if self.spec.url and context.era == "older":
            return "older"
        meta = tool.definition.get("_meta")
        may_elicit = isinstance(meta, dict) and "fastmcp" in meta and context.can_answer
        # A local server that has been called may hold state, which another process would lack.
        return "older" if may_elicit and (self.spec.url or not self._has_been_called) else None

    async def _call_in(self, era: Era | None, tool: Tool, arguments: Json, context: CallContext) -> Result:
        is_first, self._has_been_called = not self._has_been_called, True
        if era in (None, self.era):
            return self._noted(await super().call(tool, arguments, context), self)
        if is_first and not self.spec.url:
            self.reconnect_as("stdio-legacy")
            raise NotSent
        if self._other is None or self._other.spec.protocol != era:
            spec = replace(self.spec, protocol=era)
            stale, self._other = (
                self._other,
                Connection(spec, self.list_again, self._authorizer, self._relaying),
            )
            self._other.listeners = self.listeners
            self._other.start()
            if stale:
                await stale.stop()
            if not self.spec.url:
                context.emit(ServerLogged(context.call, "warning", SECOND_COPY.format(era)))
        other = self._other
        for _ in range(2):
            await other.settled(revive=True)
            if other.catalogue is None:  # it does not speak that era
                break
            with suppress(NotSent):
                return self._noted(await other.call(tool, arguments, context), other)
        return await super().call(tool, arguments, context)

    def _noted(self, result: Result, connection: Connection) -> Result:
        """Once both processes have done work, either's answer may be wrong for want of the other's."""
        if self.spec.url or result.is_error:
            return result
        self._served.add(connection.era)
        return result.with_note(TWO_COPIES) if len(self._served) > 1 else result
