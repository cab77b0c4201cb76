"""The three lists on the page: tools, resources and prompts, each with its twins merged."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property, partial

from shelf.app.forms import resource_as_tool
from shelf.app.masking import handle
from shelf.app.tasks import Tasks
from shelf.errors import UsageError
from shelf.host.client.catalogue import Status
from shelf.host.host import Host
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.search import SearchIndex
from shelf.host.tool import Json, Tool
from shelf.host.uris import hides_uri

KINDS = ("tools", "resources", "prompts")
SEARCH_LIMIT = 20
RELIST_PAUSE_SECONDS = 0.2  # a burst of changes costs one listing


class Listing:
    """One list at one moment. It has the hidden ones too: the model never learns of them, but you should."""

    def __init__(self, visible: Collection[Tool], hidden: Collection[Tool], about: dict[str, str]) -> None:
        self.hidden = {tool.key for tool in hidden}
        self.tools, self._about = [*visible, *hidden], about
        shared_first = sorted(merge_tools(self.tools), key=lambda entry: len(entry.tools) == 1)
        self.entries = {handle(entry.name): entry for entry in shared_first}

    def find(self, id: str) -> MergedTool:
        if id not in self.entries:
            raise UsageError("That has left the shelf.")
        return self.entries[id]

    async def search(self, query: str) -> list[str]:
        """The handles of the best matches, ranked as they are for a model in search mode."""
        index = await asyncio.shield(self._index)
        found = (self.tools[position] for position in index.search(query, SEARCH_LIMIT))
        return list(dict.fromkeys(handle(tool.name) for tool in found))

    @cached_property
    def _index(self) -> asyncio.Task[SearchIndex]:
        return asyncio.create_task(asyncio.to_thread(SearchIndex, self.tools, self._about))


class Listings:
    """The host keeps only tools, so the rest is fetched when a server comes up or announces a change."""

    def __init__(self, host: Host, tasks: Tasks, on_change: Callable[[], None]) -> None:
        self._host, self._tasks, self._on_change = host, tasks, on_change
        self._made: dict[str, Listing] = {}
        self._fetched: dict[str, dict[str, dict[str, Json]]] = {}  # server id -> kind -> its entries
        self._statuses: dict[str, Status] = {}
        self._followed: set[object] = set()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._queued: set[str] = set()  # the servers with a listing that has yet to begin
        host.on_change(self._host_changed)

    def __getitem__(self, kind: str) -> Listing:
        if kind not in self._made:
            self._made[kind] = Listing(*self._visible_and_hidden(kind), self._host.instructions)
        return self._made[kind]

    def _visible_and_hidden(self, kind: str) -> tuple[Collection[Tool], Collection[Tool]]:
        """The visible ones and the hidden ones, in the config's order."""
        host = self._host
        fetched = {id: self._fetched[id] for id in host.specs if id in self._fetched}
        if kind != "resources":
            prompts = {id: lists["prompts"] for id, lists in fetched.items()}
            registry = host.registry if kind == "tools" else host.prompts.registry(prompts)
            return registry.tools.values(), registry.hidden.values()
        visible: list[Tool] = []
        hidden: list[Tool] = []
        for id, lists in fetched.items():
            for uri, definition in (lists["templates"] | lists["resources"]).items():
                group = hidden if hides_uri(host.specs[id], uri) else visible
                group.append(resource_as_tool(id, uri, definition))
        return visible, hidden

    def _host_changed(self) -> None:
        self._made.clear()
        for id, status in self._host.servers.items():
            server = self._host.connection(id)
            if server not in self._followed:  # the first, or one for a changed entry
                self._followed.add(server)
                self._fetched[id] = {"resources": {}, "templates": {}, "prompts": {}}
                server.listeners.append(partial(self.refetch, id))
            if status is not self._statuses.get(id):
                self._statuses[id] = status
                self.refetch(id)

    def refetch(self, server_id: str, _announcement: object = None) -> None:
        if self._host.servers[server_id].state == "up" and server_id not in self._queued:
            self._queued.add(server_id)
            self._tasks.start(self._fetch(server_id))

    async def _fetch(self, id: str) -> None:
        async with self._locks[id]:
            self._queued.remove(id)
            warnings, old, new = self._host.warnings, self._fetched[id], {}
            for kind in old:
                entries = await self._host.connection(id).list_entries(kind, wait=False)
                # Like its tools, the old ones stay listed while a server can't be asked.
                new[kind] = old[kind] if entries is None else entries
            if new != old or self._host.warnings != warnings:
                self._fetched[id] = new
                self._made.clear()
                self._on_change()
            await asyncio.sleep(RELIST_PAUSE_SECONDS)
