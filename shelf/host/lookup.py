"""`route` and `resolve` on a live shelf, where servers can be down and names can be mistyped."""

from collections.abc import Mapping, Sequence

from shelf.errors import AmbiguousTool, HiddenTool, ServerUnavailable, UnknownTool
from shelf.host.client.status import Status
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden
from shelf.host.names import SEPARATOR, server_half
from shelf.host.registry import Registry
from shelf.host.routing import resolve, route
from shelf.host.tool import Tool, registry_key
from shelf.text import did_you_mean


def named_server(name: str, server_ids: Sequence[str]) -> str | None:
    """The server that a `server__tool` name or a `server::tool` key starts with."""
    for server_id in sorted(server_ids, key=lambda server_id: server_half(server_id) != server_id):
        if name.startswith((server_half(server_id) + SEPARATOR, registry_key(server_id, ""))):
            return server_id
    return None


def unavailable(server_id: str, status: Status) -> str:
    return f"Server '{server_id}' is not available: {status.reason}"


def find_offered(name: str, registry: Registry) -> Tool:
    try:
        return route(name, registry.shelves, registry.hidden)
    except UnknownTool as error:
        raise UnknownTool(f"{error}{suggestion(name, registry)}") from None


def find_full(name: str, server_id: str | None, registry: Registry) -> Tool | None:
    """The tool whose key or offered name this is. None if it should be read as a bare name."""
    twins = [tool for tool in registry.by_bare_name.get(name, []) if server_id in (None, tool.server_id)]
    if name in registry.hidden and not twins:
        raise hidden(name)
    try:
        tool = registry.tools.get(name) or route(name, registry.shelves, registry.hidden)
    except UnknownTool:
        return None
    if twins and server_id is None:
        raise AmbiguousTool(
            f"'{name}' is both a tool of {tool.server_id} and the bare name of one on {twins[0].server_id}. "
            "Specify the target server using the 'server_id' field."
        )
    return None if twins else tool


def might_offer(spec: ServerSpec, name: str) -> bool:
    return not (spec.disabled or is_hidden(name, spec.include_tools, spec.exclude_tools))


def hidden(name: str) -> HiddenTool:
    return HiddenTool(f"Tool '{name}' is hidden on this shelf, so it was not called.")


def find_bare(name: str, server_id: str | None, registry: Registry, silent: Mapping[str, Status]) -> Tool:
    """`silent` holds the servers that might have this tool but have never listed theirs."""
    if server_id is not None and server_id in silent:
        raise ServerUnavailable(unavailable(server_id, silent[server_id]))
    try:
        tool = resolve(name, server_id, registry.by_bare_name.get(name, []))
    except UnknownTool as error:
        if any(t.name == name and server_id in (None, t.server_id) for t in registry.hidden.values()):
            raise hidden(name) from None
        for aside in registry.set_aside:
            if aside.name == name and server_id in (None, aside.server_id):
                raise UnknownTool(
                    f"Tool '{name}' of '{aside.server_id}' was set aside: {aside.reason}."
                ) from None
        if twins := registry.by_bare_name.get(name):
            raise UnknownTool(f"{error} It is on: {', '.join(t.server_id for t in twins)}.") from None
        if owner := named_server(name, list(silent)):
            raise ServerUnavailable(unavailable(owner, silent[owner])) from None
        down = "".join(f"\n{unavailable(*server)}" for server in silent.items() if server_id is None)
        known = registry.offered if SEPARATOR in name else registry.by_bare_name
        raise UnknownTool(f"{error}{did_you_mean(name, known)}{down}") from None
    if server_id is None and silent:
        raise AmbiguousTool(
            f"Tool '{name}' is provided by {tool.server_id}, but {', '.join(silent)} never listed any tools "
            "and may provide it too. Specify the target server using the 'server_id' field."
        )
    return tool


def suggestion(name: str, registry: Registry) -> str:
    """Only offered names are suggested, so a mistake never reveals a hidden tool."""
    if name in registry.by_bare_name:
        twins = [offered for offered, tool in registry.offered.items() if tool.name == name]
        return f" Use its full name: {', '.join(twins)}."
    return did_you_mean(name, registry.offered)
