"""Every tool that the servers have listed, sorted into offered, hidden and set aside."""

from collections.abc import Iterable, Mapping

from shelf.host.client.listing import Listing
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden, unmatched
from shelf.host.names import offered_name, server_half, split_name
from shelf.host.tool import SetAside, Tool
from shelf.text import did_you_mean


class Registry:
    """A snapshot, in config order. The host makes a new one when a list or a curation rule changes."""

    def __init__(self, specs: Iterable[ServerSpec], listings: Mapping[str, Listing]) -> None:
        self.tools: dict[str, Tool] = {}  # server::tool -> tool
        self.hidden: dict[str, Tool] = {}
        self.set_aside: list[SetAside] = []
        self.warnings: list[str] = []

        self.offered: dict[str, Tool] = {}  # server__tool -> tool
        self.shelves: dict[str, dict[str, Tool]] = {}  # what `route` looks in, hidden tools included
        self.by_bare_name: dict[str, list[Tool]] = {}

        self._specs = {spec.id: spec for spec in specs}
        for spec in self._specs.values():
            if listing := listings.get(spec.id):
                self._add_server(spec, listing)

    def _add_server(self, spec: ServerSpec, listing: Listing) -> None:
        half = server_half(spec.id)
        # Decided by the config alone, so that a name's meaning can't depend on who connects first.
        half_is_taken = half != spec.id and half in self._specs
        shelf = {} if half_is_taken else self.shelves.setdefault(half, {})
        hidden = {t.name for t in listing.tools if is_hidden(t.name, spec.include_tools, spec.exclude_tools)}
        visible = {tool.name for tool in listing.tools} - hidden

        for tool in listing.tools:
            name = offered_name(spec.id, tool.name)
            _, own_half = split_name(name)
            if tool.name in hidden:
                self.hidden[tool.key] = tool
                shelf.setdefault(own_half, tool)
            elif half_is_taken or name in self.offered or (own_half != tool.name and own_half in visible):
                reason = f"its cleaned name, {name}, belongs to another tool or server"
                self.set_aside.append(SetAside(spec.id, tool.name, reason))
            else:
                self.tools[tool.key] = self.offered[name] = shelf[own_half] = tool
                self.by_bare_name.setdefault(tool.name, []).append(tool)

        self.set_aside += [
            tool
            for tool in listing.set_aside
            if not is_hidden(tool.name, spec.include_tools, spec.exclude_tools)
        ]
        self.warnings += [f"{spec.id}: {note}" for note in listing.notes]
        self._report_typos(spec, listing)

    def _report_typos(self, spec: ServerSpec, listing: Listing) -> None:
        names = [tool.name for tool in listing.tools] + [tool.name for tool in listing.set_aside]
        for key, globs in (("includeTools", spec.include_tools or ()), ("excludeTools", spec.exclude_tools)):
            for glob in unmatched(globs, names):
                nearest = did_you_mean(glob, names)
                self.warnings.append(f"{spec.id}: '{glob}' in {key} matches none of its tools.{nearest}")
