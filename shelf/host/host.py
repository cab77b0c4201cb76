"""The host: many servers behind one list of tools, and the way that every call takes."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from shelf import toys
from shelf.errors import ServerUnavailable, ShelfError, UsageError
from shelf.host.calls import PERSON, Call, CallContext, CallQueue, Listener, Relay, Relaying
from shelf.host.checks import final_decision, refusal_reason
from shelf.host.client.authorizer import OpenUrl
from shelf.host.client.status import NotSent
from shelf.host.config import load_config
from shelf.host.config.spec import Config, Era
from shelf.host.decision_log import DecisionLog
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.prompts import Prompts
from shelf.host.questions import AskPerson
from shelf.host.registry import Registry, visible_names
from shelf.host.resources import Resources
from shelf.host.results import Result
from shelf.host.rulebook import Rulebook
from shelf.host.rules import Decision
from shelf.host.schemas import restore_names
from shelf.host.servers import ServerGroup
from shelf.host.tool import Json, Tool, api_tool

if TYPE_CHECKING:
    from shelf.host.search.index import SearchIndex

Source = str | os.PathLike[str] | Mapping[str, Any]


class Host(ServerGroup):
    def __init__(
        self,
        config: Config,
        *,
        wait: bool = True,
        log: str | os.PathLike[str] | None = None,
        open_url: OpenUrl | None = None,
        token_folder: str | os.PathLike[str] | None = None,
        for_gateway: bool = False,
    ) -> None:
        super().__init__(config, wait, open_url, token_folder, Relaying(for_gateway))
        self.rulebook = read_rules(config)
        self._log = DecisionLog(Path(log), self.secrets) if log else None
        self.resources, self.prompts = Resources(self), Prompts(self)
        self._config_lock = asyncio.Lock()
        self._dispatched = CallQueue()

    @classmethod
    def from_config(
        cls,
        source: Source | None = None,
        *,
        wait: bool = True,
        log: str | os.PathLike[str] | None = None,
        open_url: OpenUrl | None = None,
        token_folder: str | os.PathLike[str] | None = None,
        for_gateway: bool = False,
    ) -> Self:
        """A host for a config file or mapping. With neither, the bundled shelf of toy servers."""
        config = load_config(toys.bundled() if source is None else source)
        return cls(
            config, wait=wait, log=log, open_url=open_url, token_folder=token_folder, for_gateway=for_gateway
        )

    # What is on the shelf

    @cached_property
    def registry(self) -> Registry:
        catalogues = {id: server.catalogue for id, server in self._connections.items() if server.catalogue}
        return Registry(self.specs.values(), catalogues)

    @cached_property
    def running_tools(self) -> dict[str, Tool]:
        running = {id for id, status in self.servers.items() if status.state in ("up", "reconnecting")}
        return {name: tool for name, tool in self.registry.by_name.items() if tool.server_id in running}

    @cached_property
    def offered(self) -> dict[str, Tool]:
        """The tools that a model is offered, under the names that it sees."""
        return {name: tool for name, tool in self.running_tools.items() if tool.is_for_model}

    @property
    def warnings(self) -> list[str]:
        listed = [*self.registry.tools.values(), *self.registry.hidden.values()]
        listed += [Tool(id, method) for id in self.specs for method in ("resources/read", "prompts/get")]
        notes = [f"{id}: {note}" for (id, _), notes in self._notes.items() for note in notes]
        return self.registry.warnings + notes + self.rulebook.unused_rules(listed)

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

        about = self.instructions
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
        self.connection(server_id)
        self.specs[server_id] = replace(self.specs[server_id], include_tools=include, exclude_tools=exclude)
        self._changed()

    async def reconfigure(self, config: Config) -> list[str]:
        """Take a new reading of the config. Gives the ids of the entries that are new, changed or gone.

        Those servers are left stopped. Rules and entries change in one step, since a restriction may have
        moved from one to the other, and nothing changes if a rule can't be read.
        """
        rulebook = read_rules(config)
        async with self._config_lock:
            changed = await self._stop_changed(config)
            self.rulebook = rulebook
            await self._replace_entries(config, changed)
        return changed

    def _changed(self) -> None:
        for snapshot in ("registry", "running_tools", "offered", "_search_index"):
            vars(self).pop(snapshot, None)
        super()._changed()

    # Calling

    async def dispatch(
        self, name: str, arguments: Json | None = None, *, agent: str = "main", **options: Any
    ) -> Result:
        """A model's call. Every failure comes back as a result that the model can read."""
        call = Call(name, {} if arguments is None else arguments, agent)
        with self.begin(call, queue=self._dispatched, **options) as context:
            try:
                tool = await self.find(name)
            except ShelfError as error:
                return context.refuse(str(error))
            return await self.run(tool, context)

    async def call(
        self, name: str, arguments: Json | None = None, *, server_id: str | None = None, **options: Any
    ) -> Result:
        """A person's call. Raises unless the name means exactly one visible tool."""
        with self.begin(Call(name, {} if arguments is None else arguments, PERSON), **options) as context:
            return await self.run(await self.resolve(name, server_id), context)

    async def request(self, tool: Tool, arguments: Json, *, agent: str = PERSON, **options: Any) -> Result:
        """A read, a prompt or a completion, whose server has been found."""
        with self.begin(Call(tool.name, arguments, agent, tool=tool), **options) as context:
            return await self.run(tool, context)

    def begin(
        self,
        call: Call,
        *,
        ask_person: AskPerson | None = None,
        on_event: Listener | None = None,
        meta: Json | None = None,
        era: Era | None = None,
        relay: Relay | None = None,
        queue: CallQueue | None = None,
    ) -> CallContext:
        listeners = [listener for listener in (self._log and self._log.on_event, on_event) if listener]
        context = CallContext(call, listeners, ask_person, meta, era, relay, queue or CallQueue())
        context.start()
        return context

    async def find(self, name: str) -> Tool:
        """The tool behind an offered name. Waits for its server and no other."""
        if name not in self.running_tools and self.registry.named_server(name) is None:
            # A name with no prefix could belong to any server that keeps its names.
            await asyncio.gather(
                *(self.connection(s.id).settled() for s in self.specs.values() if s.keep_names)
            )
        if name not in self.running_tools and (server_id := self.registry.named_server(name)):
            server = self.connection(server_id)
            await server.settled()
            if server.catalogue is None:
                raise ServerUnavailable(server.status.unavailable(server_id))
        return self.registry.find_offered(name)

    async def resolve(self, name: str, server_id: str | None = None) -> Tool:
        """The tool behind a bare name, an offered name or a key. Only a bare name waits for every server."""
        prefix = self.registry.named_server(name)
        if target := server_id or prefix:
            await self.connection(target).settled()
        if prefix and server_id in (None, prefix) and (tool := self.registry.find_full(name, server_id)):
            return tool
        if server_id is None:
            await self.settled()
        silent = {
            id: self.connection(id).status
            for id, spec in self.specs.items()
            if self.connection(id).catalogue is None
            if id == target or (not spec.disabled and visible_names(spec, [name]))
        }
        return self.registry.find_bare(name, server_id, silent)

    async def run(self, tool: Tool, context: CallContext, approval: Decision | None = None) -> Result:
        """Every call goes through here. `approval` satisfies an ask rule, and nothing else."""
        if context.call.tool is not tool:
            context.call = context.call.updated(tool=tool)
        await context.wait_for_turn(tool)
        server = self.connection(tool.server_id)
        for is_first in (True, False):  # a call is sent again only if it can't have arrived
            await server.settled(revive=is_first)
            # Checked after every wait, since the shelf can change during one.
            if reason := refusal_reason(tool, context.call, self.registry):
                return context.refuse(reason)
            decision = final_decision(
                context.call, self.rulebook.decide(tool, context.call.arguments), approval
            )
            if decision.verdict != "allow":
                return context.refuse(decision.reason)
            try:
                if is_first:
                    context.allow(decision)
            except ShelfError as error:
                return context.finish(Result.of(f"{error} The call was not sent.", is_error=True))
            with suppress(NotSent):
                arguments = restore_names(context.call.arguments, tool.renamed)
                return context.finish(await server.call(tool, arguments, context))
        problem = f"{server.status.unavailable(tool.server_id)}\nThe call was not sent."
        return context.finish(Result.of(problem, is_error=True))


def read_rules(config: Config) -> Rulebook:
    return Rulebook(config.rules, str(config.path or "The config"))
