"""Every tool that the servers have listed, sorted into offered, hidden and set aside, and found by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from shelf.errors import AmbiguousTool, HiddenTool, ServerUnavailable, UnknownTool
from shelf.host.client.catalogue import Catalogue, Status
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden, unmatched
from shelf.host.names import MAX_NAME, SEPARATOR, offered_name, server_half, split_name, tool_half
from shelf.host.routing import resolve, route
from shelf.host.tool import SetAside, Tool, registry_key
from shelf.text import did_you_mean

MAX_SUGGESTIONS = 3  # for one list of globs, since each compares a typo with every name
HOST_TOOLS = ("search_tools", "delegate", "read_resource")  # no server may take these names
USE_SERVER_ID = "Specify the target server using the 'server_id' field."


class Registry:
    """A snapshot, in config order. The host makes a new one when a list or a curation rule changes."""

    def __init__(self, specs: Iterable[ServerSpec], catalogues: Mapping[str, Catalogue]) -> None:
        self.tools: dict[str, Tool] = {}  # server::tool -> tool
        self.hidden: dict[str, Tool] = {}
        self.set_aside: list[SetAside] = []

        self.by_name: dict[str, Tool] = {}  # server__tool -> tool
        self.by_bare_name: dict[str, list[Tool]] = {}
        self._shelves: dict[str, dict[str, Tool]] = {}  # what `route` looks in, hidden tools included

        self._specs, self._catalogues = {spec.id: spec for spec in specs}, catalogues
        for server_id, catalogue in catalogues.items():
            self._add_server(self._specs[server_id], catalogue)
        self._kept: set[str] = set()
        self._clashes: list[str] = []
        if keepers := [spec.id for spec in self._specs.values() if spec.keep_names and not spec.disabled]:
            self._keep_names(keepers)

    def _add_server(self, spec: ServerSpec, catalogue: Catalogue) -> None:
        half = server_half(spec.id)
        # Decided by the config alone, so that a name's meaning can't depend on who connects first.
        half_is_taken = half != spec.id and half in self._specs
        shelf = {} if half_is_taken else self._shelves.setdefault(half, {})
        visible = visible_names(spec, names_in(catalogue))

        for tool in catalogue.tools:
            name = offered_name(spec.id, tool.name)
            _, own_half = split_name(name)
            if tool.name not in visible:
                self.hidden[tool.key] = tool
                shelf.setdefault(own_half, tool)
            elif half_is_taken or name in self.by_name or (own_half != tool.name and own_half in visible):
                reason = f"its cleaned name, {name}, belongs to another tool or server"
                self.set_aside.append(SetAside(spec.id, tool.name, reason))
            else:
                self.tools[tool.key] = self.by_name[name] = shelf[own_half] = tool
                self.by_bare_name.setdefault(tool.name, []).append(tool)
        self.set_aside += [tool for tool in catalogue.set_aside if tool.name in visible]

    def _keep_names(self, keepers: list[str]) -> None:
        """Take the prefix off these servers' names, unless that could shadow anything."""
        if len(keepers) > 1 and (silent := [id for id in keepers if id not in self._catalogues]):
            self._clashes.append(
                f"keepNames is off until {', '.join(silent)} has listed, since names may clash."
            )
            return
        prefixed, self.by_name = self.by_name, {}
        bare = {name: tool_half(t.name, MAX_NAME) for name, t in prefixed.items() if t.server_id in keepers}
        takers = Counter([*bare.values(), *HOST_TOOLS])
        for name, tool in prefixed.items():
            if name in bare and (takers[bare[name]] > 1 or self.named_server(bare[name])):
                self._clashes.append(
                    f"{tool.server_id}: '{tool.name}' clashes with another name, so it is {name}."
                )
                del bare[name]
            self.by_name[bare.get(name, name)] = tool
        self._kept = set(bare.values())

    @cached_property
    def warnings(self) -> list[str]:
        warnings = list(self._clashes)
        for server_id, catalogue in self._catalogues.items():
            spec, names = self._specs[server_id], names_in(catalogue)
            warnings += [f"{server_id}: {note}" for note in catalogue.notes]
            excluded = [bare_glob(server_id, glob) for glob in spec.exclude_tools]
            for key, globs in (("includeTools", spec.include_tools), ("excludeTools", excluded)):
                near = GlobIndex(globs or ()).names_near_each(names)
                for n, typo in enumerate(typo for glob in near for typo in unmatched([glob], near[glob])):
                    nearest = did_you_mean(typo, names) if n < MAX_SUGGESTIONS else ""
                    warnings.append(f"{server_id}: '{typo}' in {key} matches none of its tools.{nearest}")
        return warnings

    # `route` and `resolve` on a live shelf, where servers can be down and names can be mistyped

    def named_server(self, name: str) -> str | None:
        """The server that a `server__tool` name or a `server::tool` key starts with."""
        for server_id in sorted(self._specs, key=lambda server_id: server_half(server_id) != server_id):
            if name.startswith((server_half(server_id) + SEPARATOR, registry_key(server_id, ""))):
                return server_id
        return None

    def find_offered(self, name: str) -> Tool:
        try:
            return self.by_name[name] if name in self._kept else route(name, self._shelves, self.hidden)
        except UnknownTool as error:
            self._explain_absence(name, None, hidden=False)  # a mistake never reveals a hidden tool
            offered = {full: tool for full, tool in self.by_name.items() if tool.is_for_model}
            twins = ", ".join(full for full, tool in offered.items() if tool.name == name)
            advice = f" Use its full name: {twins}." if twins else did_you_mean(name, offered)
            raise UnknownTool(f"{error}{advice}") from None

    def find_full(self, name: str, server_id: str | None) -> Tool | None:
        """The tool whose key or offered name this is. None if it should be read as a bare name."""
        tool = self.tools.get(name)
        with suppress(UnknownTool, HiddenTool):
            tool = tool or route(name, self._shelves, self.hidden)
        twins = [twin for twin in self.by_bare_name.get(name, []) if server_id in (None, twin.server_id)]
        if tool and twins and server_id is None:
            raise AmbiguousTool(
                f"'{name}' is both a tool of {tool.server_id} and the bare name of one on "
                f"{twins[0].server_id}. {USE_SERVER_ID}"
            )
        if not (tool or twins):
            self._explain_absence(name, server_id)
        return None if twins else tool

    def find_bare(self, name: str, server_id: str | None, silent: Mapping[str, Status]) -> Tool:
        """`silent` holds the servers that might have this tool but have never listed theirs."""
        if server_id is not None and server_id in silent:
            raise ServerUnavailable(silent[server_id].unavailable(server_id))
        try:
            tool = resolve(name, server_id, self.by_bare_name.get(name, []))
        except UnknownTool as error:
            self._explain_absence(name, server_id)
            if twins := self.by_bare_name.get(name):
                raise UnknownTool(f"{error} It is on: {', '.join(t.server_id for t in twins)}.") from None
            if (owner := self.named_server(name)) and owner in silent:
                raise ServerUnavailable(silent[owner].unavailable(owner)) from None
            down = "".join(
                f"\n{status.unavailable(id)}" for id, status in silent.items() if server_id is None
            )
            known = self.by_name if SEPARATOR in name else self.by_bare_name
            raise UnknownTool(f"{error}{did_you_mean(name, known)}{down}") from None
        if server_id is None and silent:
            raise AmbiguousTool(
                f"Tool '{name}' is provided by {tool.server_id}, but {', '.join(silent)} never listed any "
                f"tools and may provide it too. {USE_SERVER_ID}"
            )
        return tool

    def _explain_absence(self, name: str, server_id: str | None, *, hidden: bool = True) -> None:
        """Raise the reason, if the name is right but its tool is not on the shelf."""

        def is_meant(tool: Tool | SetAside) -> bool:
            names = (
                tool.name,
                offered_name(tool.server_id, tool.name),
                registry_key(tool.server_id, tool.name),
            )
            return name in names and server_id in (None, tool.server_id)

        if hidden and any(map(is_meant, self.hidden.values())):
            raise HiddenTool(f"Tool '{name}' is hidden on this shelf, so it was not called.") from None
        for tool in filter(is_meant, self.set_aside):
            raise UnknownTool(
                f"Tool '{tool.name}' of '{tool.server_id}' was set aside: {tool.reason}."
            ) from None


def names_in(catalogue: Catalogue) -> list[str]:
    return [tool.name for tool in catalogue.tools] + [tool.name for tool in catalogue.set_aside]


def bare_glob(server_id: str, glob: str) -> str:
    """People exclude a tool by the name that they saw, which has its server in front."""
    return glob.removeprefix(server_half(server_id) + SEPARATOR).removeprefix(registry_key(server_id, ""))


def visible_names(spec: ServerSpec, names: Iterable[str]) -> set[str]:
    """`is_hidden` for many names, each against only the globs that could fit it."""
    include = GlobIndex(spec.include_tools or ())
    exclude = GlobIndex({*spec.exclude_tools, *(bare_glob(spec.id, glob) for glob in spec.exclude_tools)})
    return {
        name
        for name in names
        if not is_hidden(name, None if spec.include_tools is None else include.near(name), exclude.near(name))
    }


class GlobIndex:
    """Many globs against many names. A name can fit a glob only if it has its plain start and end."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = list(globs)
        self._by_ends: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for glob in self._globs:
            start, *rest = re.split(r"[*?\[\]]", glob)
            self._by_ends[start, rest[-1] if rest else ""].append(glob)
        self._lengths = {(len(start), len(end)) for start, end in self._by_ends}

    def near(self, name: str) -> list[str]:
        """The globs that might fit this name."""
        ends = {(name[:start], name[len(name) - end :]) for start, end in self._lengths}
        return [glob for pair in ends for glob in self._by_ends.get(pair, ())]

    def names_near_each(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Each glob, with the names that might fit it."""
        near: dict[str, list[str]] = {glob: [] for glob in self._globs}
        for name in names if near else ():
            for glob in self.near(name):
                near[glob].append(name)
        return near
