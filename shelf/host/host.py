"""The host: many servers behind one list of tools, and the way that every call takes."""

import asyncio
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
from shelf.host.calls import GATEWAY_CLIENT, PERSON, Call, CallContext, CallQueue, Listener, NotSent
from shelf.host.client.authorizer import Authorizer, is_for_same_server
from shelf.host.client.catalogue import Catalogue, Status
from shelf.host.config import load_config
from shelf.host.config.spec import Config, ServerSpec
from shelf.host.decision_log import DecisionLog
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.names import offered_name
from shelf.host.prompts import Prompts
from shelf.host.questions import OpenUrl
from shelf.host.registry import Registry, visible_names
from shelf.host.resources import Resources
from shelf.host.results import Result
from shelf.host.rulebook import Rulebook
from shelf.host.rules import Decision
from shelf.host.schemas import restore_names
from shelf.host.search import SearchIndex
from shelf.host.secrets import Secrets, holds_mask
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool, api_tool
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from shelf.host.client.connection import Connection

Source = str | os.PathLike[str] | Mapping[str, Any]

STRICT_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
HOLDS_MASK = (
    "This call was not sent: its arguments hold the host's mask in place of a secret, and the server would"
    " take that for text. Make a call that leaves that part alone, or ask the person to."
)


class Host:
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
        self.config, self.rulebook, self.secrets = config, read_rules(config), Secrets()
        self.specs: dict[str, ServerSpec] = {}
        self.authorizers: dict[str, Authorizer] = {}
        self._connections: dict[str, Connection] = {}
        self._wait, self._for_gateway = wait, for_gateway
        self._open_url, self._token_folder = open_url, token_folder
        self._log = DecisionLog(Path(log), self.secrets) if log else None
        self._listeners: list[Callable[[], None]] = []
        self._config_lock = asyncio.Lock()
        self._dispatched = CallQueue()
        for spec in config.servers:
            self._set_spec(spec)
        self.prompts = Prompts(self.specs, self.connection, self.request)
        self.resources = Resources(
            self.specs,
            self.connection,
            self.request,
            lambda tool, call: self.rulebook.decide_call(tool, call),
        )

    @classmethod
    def from_config(cls, source: Source | None = None, **options: Any) -> Self:
        """A host for a config file or mapping. With neither, the bundled shelf of toy servers."""
        return cls(load_config(toys.bundled() if source is None else source), **options)

    # Calling

    async def dispatch(self, name: str, arguments: Json | None = None, **options: Any) -> Result:
        """A model's call. Every failure comes back as a result that the model can read."""
        call = Call(name, {} if arguments is None else arguments)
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
        """A call, a read, a prompt or a completion, whose server has been found."""
        with self.begin(Call(tool.name, arguments, agent, tool=tool), **options) as context:
            return await self.run(tool, context)

    def begin(self, call: Call, *, on_event: Listener | None = None, **options: Any) -> CallContext:
        """Announce a call. The options are `CallContext`'s."""
        listeners = [listener for listener in (self._log and self._log.on_event, on_event) if listener]
        return CallContext(call, listeners, **options).start()

    async def run(self, tool: Tool, context: CallContext, approval: Decision | None = None) -> Result:
        """Every call goes through here. `approval` satisfies an ask rule, and nothing else."""
        if context.call.tool is not tool:
            context.call = replace(context.call, tool=tool)
        await context.wait_for_turn(tool)
        server = self.connection(tool.server_id)
        for is_first in (True, False):  # a call is sent again only if it can't have arrived
            await server.settled(revive=is_first)
            # Checked after every wait, since the shelf can change during one.
            if reason := self.refusal_reason(tool, context.call):
                return context.refuse(reason)
            decision = self.rulebook.decide_call(tool, context.call, approval)
            if decision.verdict != "allow":
                return context.refuse(f"The host denied this call: {decision.reason}.")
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

    def refusal_reason(self, tool: Tool, call: Call) -> str | None:
        """Why this call can't be made, whoever has approved it."""
        listed = self.registry.tools.get(tool.key) if tool.method == "tools/call" else tool
        if listed is not tool and listed != tool:
            what = "has just changed" if listed else "has left the shelf"
            return f"Tool '{offered_name(tool.server_id, tool.name)}' {what}, so it was not called."
        if not tool.is_for_model and call.agent not in (PERSON, GATEWAY_CLIENT):
            return f"Tool '{call.name}' is only for its server's own app, so it was not called."
        if not isinstance(call.arguments, dict):
            return "The arguments must be a JSON object, so the tool was not called."
        try:
            (text := STRICT_JSON.encode(call.arguments)).encode("utf-8")
        except (TypeError, ValueError, RecursionError) as error:
            return f"The arguments can't be sent as JSON, so the tool was not called: {error}"
        return HOLDS_MASK if holds_mask(text) else None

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
        noted = {id: server.notes.values() for id, server in self._connections.items()}
        notes = [f"{id}: {note}" for id in noted for of_one_kind in noted[id] for note in of_one_kind]
        return self.registry.warnings + notes + self.rulebook.unused_rules(listed)

    def tools(self) -> list[Json]:
        return [api_tool(name, tool.description, tool.input_schema) for name, tool in self.offered.items()]

    def public_tool_list(self) -> list[MergedTool]:
        return merge_tools(self.registry.tools.values())

    def search(self, query: str, limit: int = 5) -> list[Json]:
        index, tools = self._search_index
        return [tools[position] for position in index.search(query, limit)]

    @cached_property
    def _search_index(self) -> tuple[SearchIndex, list[Json]]:
        return SearchIndex(list(self.offered.values()), self.instructions), self.tools()

    def curate(
        self, server_id: str, *, include: Sequence[str] | None = None, exclude: Sequence[str] = ()
    ) -> None:
        """Replace one server's `includeTools` and `excludeTools`, from the next call on."""
        if isinstance(include, str) or isinstance(exclude, str):
            raise UsageError("include and exclude each take a list of names or globs, not one string.")
        self.connection(server_id)
        self.specs[server_id] = replace(self.specs[server_id], include_tools=include, exclude_tools=exclude)
        self._changed()

    @property
    def instructions(self) -> dict[str, str]:
        """What each server says about itself."""
        return {id: each.catalogue.instructions for id, each in self._connections.items() if each.catalogue}

    async def catalogue(self, server_id: str) -> Catalogue:
        """All that one server offers, uncurated: tools, instructions, prompts, resources and templates."""
        server = self.connection(server_id)
        await server.settled()
        if server.catalogue is None or server.status.state != "up":
            raise ServerUnavailable(server.status.unavailable(server_id))
        whole = replace(server.catalogue, entries={})
        for kind in ("prompts", "resources", "templates"):
            whole.entries[kind] = await server.list_entries(kind) or {}
            whole.notes = whole.notes + server.notes[kind]
        return whole

    async def refresh(self) -> None:
        """List again the tools of each server whose listing has outlived its `ttlMs`."""
        await settle_all({id: server.refresh() for id, server in self._connections.items()}, timeout=None)

    def on_change(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call the listener whenever a server's state or the shelf changes. Returns a way to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _changed(self) -> None:
        for snapshot in ("registry", "running_tools", "offered", "_search_index"):
            vars(self).pop(snapshot, None)
        for listener in tuple(self._listeners):
            try:
                listener()
            except Exception:  # it runs in a server's own task, and must not end that
                logging.getLogger(__name__).exception("An on_change listener failed.")

    # The servers

    @property
    def servers(self) -> dict[str, Status]:
        return {id: server.status for id, server in self._connections.items()}

    def connection(self, server_id: str) -> "Connection":
        if server_id not in self.specs:
            nearest = did_you_mean(server_id, self.specs) or f" The servers are: {', '.join(self.specs)}."
            raise UnknownTool(f"There is no server called '{server_id}'.{nearest}")
        if server_id not in self._connections:
            raise UsageError("The host is not open. Use `async with host:` or `await host.open()` first.")
        return self._connections[server_id]

    async def open(self) -> Self:
        for id in self.specs:
            self._connections.setdefault(id, self._new_connection(id)).start()
        try:
            if self._wait:
                await self.settled()
        except BaseException:
            await self.close()
            raise
        return self

    async def close(self) -> None:
        await stop_all(self._connections)

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def settled(self) -> None:
        """Wait until every server is up or has failed. Each keeps its own deadline."""
        await settle_all({id: self.connection(id).settled() for id in self.specs}, timeout=None)

    async def stop(self, server_id: str) -> None:
        await self.connection(server_id).stop()

    async def start(self, server_id: str) -> None:
        """Start a server that was stopped or has failed."""
        await self.connection(server_id).restart()
        await self.connection(server_id).settled()

    async def sign_in(self, server_id: str, open_url: OpenUrl) -> None:
        """Have the person sign in now, for whatever the server last refused. Then start it."""
        self.connection(server_id)
        authorizer = self.authorizers[server_id]
        if authorizer.spec.oauth is None:
            raise UsageError(f"{server_id} takes no sign-in.")
        if failure := await authorizer.sign_in.ask(open_url, authorizer.refusal):
            raise ShelfError(f"{server_id}: the sign-in failed: {failure}.")
        await self.stop(server_id)  # another account may have other tools
        await self.start(server_id)

    async def sign_out(self, server_id: str) -> bool:
        """Delete its tokens, and connect without them. True if the server has revoked them too."""
        await self.stop(server_id)
        is_revoked = await self.authorizers[server_id].forget()
        await self.start(server_id)
        return is_revoked

    async def reconfigure(self, config: Config) -> list[str]:
        """Take a new reading of the config. Gives the ids of the entries that are new, changed or gone.

        Those servers are left stopped. Rules and entries change in one step, since a restriction may have
        moved from one to the other, and nothing changes if a rule can't be read.
        """
        rulebook = read_rules(config)
        async with self._config_lock:
            old, new = ({spec.id: spec for spec in each.servers} for each in (self.config, config))
            changed = [id for id in old | new if not is_same_entry(old.get(id), new.get(id))]
            replaced = {id: server for id, server in self._connections.items() if id in changed}
            await stop_all(replaced)
            # Nothing is awaited until the new entries are in place, so no call sees half of them.
            self.config, self.rulebook = config, rulebook
            for id in changed:
                # One that has gone stays, switched off, since a call under way may still name it.
                self._set_spec(new.get(id) or ServerSpec(id, disabled=True))
                server = self._connections[id] = self._new_connection(id)
                if server.spec.disabled or server.spec.problem:
                    server.start()  # which only says why it can't
            self._changed()
            await stop_all(replaced)  # one may have been started again while it was stopping
        return changed

    def _set_spec(self, spec: ServerSpec) -> None:
        self.specs[spec.id] = spec
        self.authorizers[spec.id] = Authorizer(
            spec, self.secrets, self._open_url, self._token_folder, self._changed
        )

    def _new_connection(self, id: str) -> "Connection":
        from shelf.host.client.connection import Connection  # and the SDK with it, which takes a second

        return Connection(self.specs[id], self.authorizers[id], self._changed, self._for_gateway)


async def stop_all(connections: Mapping[str, "Connection"]) -> None:
    await settle_all({id: server.stop() for id, server in connections.items()}, timeout=None)


def read_rules(config: Config) -> Rulebook:
    return Rulebook(config.rules, str(config.path or "The config"))


def is_same_entry(old: ServerSpec | None, new: ServerSpec | None) -> bool:
    if old is None or new is None:
        return False
    # A connection follows a token's file by itself, so a new token is no reason to stop it.
    if old.read_again and not old.problem and is_for_same_server(new, old):
        return new == old.read_again()
    return new == old
