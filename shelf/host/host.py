"""The host: many servers behind one list of tools, and the one door that every call goes through."""

import json
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from shelf import toys
from shelf.errors import ServerUnavailable, ShelfError, UnknownTool, UsageError
from shelf.host.client.status import NotSent, Status
from shelf.host.config import load_config
from shelf.host.config.spec import Config, ServerSpec
from shelf.host.decision_log import DecisionLog
from shelf.host.lookup import find_bare, find_full, find_offered, might_offer, named_server, unavailable
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.names import offered_name
from shelf.host.questions import AskPerson
from shelf.host.registry import Registry
from shelf.host.results import Result
from shelf.host.rulebook import Rulebook
from shelf.host.rules import Decision
from shelf.host.schemas import restore_names
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool, api_tool
from shelf.launch import quick_imports
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from shelf.host.client.connection import Connection
    from shelf.host.search.index import SearchIndex

STRICT_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
Source = str | os.PathLike[str] | Mapping[str, Any]


class Host:
    def __init__(
        self, config: Config, *, wait: bool = True, log: str | os.PathLike[str] | None = None
    ) -> None:
        self.config = config
        self.specs: dict[str, ServerSpec] = {spec.id: spec for spec in config.servers}
        self.secrets = [secret for spec in config.servers for secret in spec.secrets]
        self.rulebook = Rulebook(config.rules, str(config.path or "The config"))
        self._log = DecisionLog(Path(log), self.secrets) if log else None
        self._wait = wait
        self._connections: dict[str, Connection] = {}
        self._listeners: list[Callable[[], None]] = []

    @classmethod
    def from_config(
        cls, source: Source | None = None, *, wait: bool = True, log: str | os.PathLike[str] | None = None
    ) -> Self:
        """A host for a config file or mapping. With neither, the bundled shelf of toy servers."""
        return cls(load_config(toys.bundled() if source is None else source), wait=wait, log=log)

    # Opening and closing

    async def open(self) -> Self:
        with quick_imports():
            from shelf.host.client.connection import Connection

        for spec in self.specs.values():
            self._connections.setdefault(spec.id, Connection(spec, self._changed)).start()
        try:
            if self._wait:
                await self.settled()
        except BaseException:
            await self.close()
            raise
        return self

    async def close(self) -> None:
        await settle_all({id: server.stop() for id, server in self._connections.items()}, timeout=None)

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def settled(self) -> None:
        """Wait until every server is up or has failed. Each keeps its own deadline."""
        await settle_all({id: self._connection(id).settled() for id in self.specs}, timeout=None)

    async def stop(self, server_id: str) -> None:
        await self._connection(server_id).stop()

    async def start(self, server_id: str) -> None:
        """Start a server that was stopped or has failed."""
        await self._connection(server_id).restart()
        await self._connection(server_id).settled()

    # What is on the shelf

    @property
    def servers(self) -> dict[str, Status]:
        return {id: server.status for id, server in self._connections.items()}

    @cached_property
    def registry(self) -> Registry:
        listings = {id: server.listing for id, server in self._connections.items() if server.listing}
        return Registry(self.specs.values(), listings)

    @cached_property
    def offered(self) -> dict[str, Tool]:
        """The tools that a model is offered, under the names that it sees."""
        running = {id for id, status in self.servers.items() if status.state in ("up", "reconnecting")}
        return {name: tool for name, tool in self.registry.offered.items() if tool.server_id in running}

    @property
    def warnings(self) -> list[str]:
        listed = [*self.registry.tools.values(), *self.registry.hidden.values()]
        return self.registry.warnings + self.rulebook.idle(listed)

    def tools(self) -> list[Json]:
        return [api_tool(name, tool.description, tool.input_schema) for name, tool in self.offered.items()]

    def public_tool_list(self) -> list[MergedTool]:
        return merge_tools(self.registry.tools.values())

    def search(self, query: str, limit: int = 5) -> list[Json]:
        index, tools = self._search_index
        return [tools[position] for position in index.search(query, limit)]

    @cached_property
    def _search_index(self) -> tuple["SearchIndex", list[Json]]:
        from shelf.host.search.index import Entry, SearchIndex

        about = {id: status.instructions for id, status in self.servers.items()}
        tools = self.offered.values()
        entries = [
            Entry(t.server_id, t.name, t.description, t.input_schema, about[t.server_id]) for t in tools
        ]
        return SearchIndex(entries), self.tools()

    def curate(
        self, server_id: str, *, include: Sequence[str] | None = None, exclude: Sequence[str] = ()
    ) -> None:
        """Replace one server's `includeTools` and `excludeTools`, from the next call on."""
        if isinstance(include, str) or isinstance(exclude, str):
            raise UsageError("include and exclude each take a list of names or globs, not one string.")
        self._connection(server_id)
        self.specs[server_id] = replace(self.specs[server_id], include_tools=include, exclude_tools=exclude)
        self._changed()

    def on_change(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call the listener whenever a server's state or the shelf changes. Returns a way to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _changed(self) -> None:
        for snapshot in ("registry", "offered", "_search_index"):
            vars(self).pop(snapshot, None)
        for listener in tuple(self._listeners):
            try:
                listener()
            except Exception:  # it runs in a server's own task, and must not end that
                logging.getLogger(__name__).exception("An on_change listener failed.")

    # Calling

    async def dispatch(
        self, name: str, arguments: Json | None = None, *, ask_person: AskPerson | None = None
    ) -> Result:
        """A model's call. Every failure comes back as a result that the model can read."""
        try:
            tool = await self.find(name)
        except ShelfError as error:
            return self.refuse(name, arguments or {}, str(error))
        return await self.run(tool, arguments, ask_person=ask_person)

    async def call(
        self,
        name: str,
        arguments: Json | None = None,
        *,
        server_id: str | None = None,
        ask_person: AskPerson | None = None,
    ) -> Result:
        """A person's call. Raises unless the name means exactly one visible tool."""
        return await self.run(await self.resolve(name, server_id), arguments, ask_person=ask_person)

    async def resolve(self, name: str, server_id: str | None = None) -> Tool:
        """The tool behind a bare name, an offered name or a key. Only a bare name waits for every server."""
        prefix = named_server(name, list(self.specs))
        if target := server_id or prefix:
            await self._connection(target).settled()
        if prefix and server_id in (None, prefix) and (tool := find_full(name, server_id, self.registry)):
            return tool
        if server_id is None:
            await self.settled()
        silent = {
            id: self._connection(id).status
            for id, spec in self.specs.items()
            if self._connection(id).listing is None and (id == target or might_offer(spec, name))
        }
        return find_bare(name, server_id, self.registry, silent)

    async def find(self, name: str) -> Tool:
        """The tool behind an offered name. Waits for its server and no other."""
        if name not in self.offered and (server_id := named_server(name, list(self.specs))):
            server = self._connection(server_id)
            await server.settled()
            if server.listing is None:
                raise ServerUnavailable(unavailable(server_id, server.status))
        return find_offered(name, self.registry)

    async def run(
        self,
        tool: Tool,
        arguments: Json | None,
        *,
        ask_person: AskPerson | None = None,
        approval: Decision | None = None,
    ) -> Result:
        """The one door. `approval` says who allowed the call, for the log; it opens nothing."""
        arguments = {} if arguments is None else arguments
        if not isinstance(arguments, dict):
            return self.refuse(tool, {}, "The arguments must be a JSON object, so the tool was not called.")
        server = self._connection(tool.server_id)
        for attempt in range(2):
            await server.settled(revive=attempt == 0)
            # Checked after every wait, since the shelf can change during one.
            if objection := self._objection(tool, arguments):
                return self.refuse(tool, arguments, objection)
            if self._log and attempt == 0:
                allowed = approval or Decision("allow", "no rule denies it")
                try:
                    self._log.record(tool.server_id, tool.name, arguments, allowed)
                except ShelfError as error:
                    return Result.of(f"{error} The call was not sent.", is_error=True)
            with suppress(NotSent):
                return await server.call(tool.name, restore_names(arguments, tool.renamed), ask_person)
        return Result.of(
            f"{unavailable(tool.server_id, server.status)}\nThe call was not sent.", is_error=True
        )

    def refuse(self, tool: Tool | str, arguments: Json, reason: str) -> Result:
        """The result for a call that is not made."""
        if self._log:
            server_id, name = (None, tool) if isinstance(tool, str) else (tool.server_id, tool.name)
            try:
                self._log.record(server_id, name, arguments, Decision("deny", reason))
            except ShelfError as error:
                reason += f"\n{error}"
        return Result.of(reason, is_error=True)

    def _objection(self, tool: Tool, arguments: Json) -> str | None:
        listed = self.registry.tools.get(tool.key)
        if listed is None:
            return (
                f"Tool '{offered_name(tool.server_id, tool.name)}' has left the shelf, so it was not called."
            )
        if listed is not tool and listed != tool:
            return f"Tool '{offered_name(tool.server_id, tool.name)}' has just changed, so it was not called."
        try:
            STRICT_JSON.encode(arguments).encode("utf-8")
        except (TypeError, ValueError, RecursionError) as error:
            return f"The arguments can't be sent as JSON, so the tool was not called: {error}"
        decision = self.rulebook.decide(tool, arguments)
        if decision and decision.verdict == "deny":
            return f"The host denied this call: {decision.reason}."
        return None

    def _connection(self, server_id: str) -> "Connection":
        if server_id not in self.specs:
            nearest = did_you_mean(server_id, self.specs) or f" The servers are: {', '.join(self.specs)}."
            raise UnknownTool(f"There is no server called '{server_id}'.{nearest}")
        if server_id not in self._connections:
            raise UsageError("The host is not open. Use `async with host:` or `await host.open()` first.")
        return self._connections[server_id]
