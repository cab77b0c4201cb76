"""The URIs that a client sees. Two servers can offer the same one, so each gets its server in front."""

import asyncio
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote

from shelf.errors import AmbiguousTool, UnknownTool
from shelf.host.curation import matches
from shelf.host.host import Host
from shelf.host.uris import hides_uri, template_glob

Outward = Callable[[str, str], str]  # a server and its URI -> the client's
WEB = re.compile(r"https?:", re.IGNORECASE)


def join_uri(server_id: str, uri: str) -> str:
    """A client knows an app's page by its `ui:` scheme, so that is kept."""
    return f"{'ui' if uri.startswith('ui:') else 'shelf'}://{quote(server_id, safe='')}/{uri}"


def split_uri(uri: str, server_ids: Iterable[str]) -> tuple[str, str] | None:
    """Undo `join_uri`. None for a URI that it can't have made."""
    server, _, inner = uri.partition("://")[2].partition("/")
    server_id = unquote(server)
    return (server_id, inner) if server_id in server_ids and join_uri(server_id, inner) == uri else None


class Offers:
    """What each server lists at one moment."""

    def __init__(self, host: Host, listed: dict[str, list[str]], silent: list[str]) -> None:
        self._specs, self._silent = host.specs, silent
        self._uris = {id: set(listed[id]) for id in listed}
        self._globs = {id: [template_glob(each) for each in listed[id] if "{" in each] for id in listed}

    def has(self, server_id: str, uri: str) -> bool:
        return uri in self._uris[server_id] or matches(uri, self._globs[server_id])

    def owners(self, uri: str) -> list[str]:
        """The servers that a bare URI could mean. Those that keep their names have first claim."""
        able = [id for id in self._uris if not hides_uri(self._specs[id], uri)]
        keepers = [id for id in able if self._specs[id].keep_names]
        for group in (keepers, able):
            if any(self.has(id, uri) for id in group):
                return [id for id in group if self.has(id, uri) or id in self._silent]
        return keepers  # a link can lead to a resource that is not listed


class Uris:
    def __init__(self, host: Host) -> None:
        self._host = host
        enabled = [spec for spec in host.specs.values() if not spec.disabled]
        self._keepers = [spec.id for spec in enabled if spec.keep_names]
        self._is_alone = len(enabled) == len(self._keepers) == 1  # then nothing can clash

    async def _offers(self, server_id: str | None = None) -> Offers:
        return Offers(self._host, *await self._host.resources.addresses(server_id, wait=False))

    async def inward(self, uri: str) -> tuple[str, str]:
        """The server that a client's URI means, and that server's own URI."""
        if parts := split_uri(uri, self._host.specs):
            return await self._host.resources.resolve(parts[1], parts[0]), parts[1]
        if self._is_alone:
            return await self._host.resources.resolve(uri, self._keepers[0]), uri
        await asyncio.gather(
            *(self._host.connection(id).settled() for id in self._keepers or self._host.specs)
        )
        match (await self._offers()).owners(uri):
            case []:
                raise UnknownTool(f"There is no resource '{uri}' on any server.")
            case [server_id]:
                return server_id, uri
            case owners:
                choices = ", ".join(join_uri(id, uri) for id in owners)
                raise AmbiguousTool(
                    f"Resource '{uri}' could be on more than one server. Use one of: {choices}."
                )

    async def outward(self, server_ids: Iterable[str]) -> Outward:
        """How to write these servers' URIs, so that `inward` leads back to them."""
        may_clash = not self._is_alone and any(id in self._keepers for id in server_ids)
        offers = await self._offers() if may_clash else None

        def written(server_id: str, uri: str) -> str:
            is_kept = server_id in self._keepers and not split_uri(uri, self._host.specs)
            if is_kept and (offers is None or offers.owners(uri) == [server_id]):
                return uri
            return join_uri(server_id, uri)

        return written

    async def for_links(self, server_id: str, uris: list[str]) -> dict[str, str]:
        """The same for a result. A web link that its server doesn't list is the client's to fetch."""
        if not uris:
            return {}
        if not self._is_alone and any(map(WEB.match, uris)):
            own = await self._offers(server_id)
            uris = [uri for uri in uris if not WEB.match(uri) or own.has(server_id, uri)]
        written = await self.outward([server_id])
        return {uri: written(server_id, uri) for uri in uris}

    async def clashes(self) -> list[str]:
        """A line for each resource that has a prefix although its server keeps its names."""
        if len(self._keepers) < 2:
            return []
        written, resources = await self.outward(self._keepers), self._host.resources
        return [
            f"{each.server_id}: '{each.uri}' may clash with another URI, so it is {shown}."
            for each in [*await resources.listed(), *await resources.templates()]
            if each.server_id in self._keepers and (shown := written(each.server_id, each.uri)) != each.uri
        ]
