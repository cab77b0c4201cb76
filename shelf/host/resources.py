"""The resources of every server: listed, read, completed and watched."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shelf.errors import AmbiguousTool, HiddenTool, ShelfError, UnknownTool
from shelf.host.calls import PERSON, Call
from shelf.host.checks import final_decision
from shelf.host.curation import matches
from shelf.host.registry import USE_SERVER_ID
from shelf.host.results import Result
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool
from shelf.host.uris import hides_uri, resolve_uri, template_glob
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from shelf.host.host import Host

LONG_LISTING_SECONDS = 3.0


@dataclass(frozen=True)
class Resource:
    server_id: str
    uri: str  # or a template, such as file:///notes/{name}
    definition: Json  # as the server listed it


def reader(server_id: str) -> Tool:
    """Reading, as a tool of that server, so that rules, approvals and the log apply to it too."""
    return Tool(server_id, "resources/read", "Read one of this server's resources.", method="resources/read")


async def completion(
    host: "Host",
    server_id: str,
    ref: Json,
    argument: str,
    value: str,
    known: Json | None = None,
    **options: Any,
) -> Result:
    """Ask a server for completions. One that offers none has none, and is not asked."""
    await host.connection(server_id).settled()
    catalogue = host.connection(server_id).catalogue
    if catalogue and "completions" not in catalogue.capabilities:
        return Result([])
    asked = {
        "ref": ref,
        "argument": {"name": argument, "value": value},
        "context": {"arguments": known or {}},
    }
    completer = Tool(server_id, "completion/complete", method="completion/complete")
    return await host.request(completer, asked, **options)


def values_of(result: Result) -> list[str]:
    if result.is_error:
        raise ShelfError(result.text)
    return list(result.raw.completion.values) if result.raw else []


class Resources:
    def __init__(self, host: "Host") -> None:
        self._host = host

    async def listed(self, server_id: str | None = None, *, wait: bool = True) -> list[Resource]:
        """The visible resources of every running server, or of one. Twins each have their own entry."""
        return await self._visible("resources", server_id, wait)

    async def templates(self, server_id: str | None = None, *, wait: bool = True) -> list[Resource]:
        return await self._visible("templates", server_id, wait)

    async def servers(self) -> list[str]:
        """The running servers that may have something to read."""

        async def has_any(server_id: str) -> bool:
            catalogue, spec = self._host.connection(server_id).catalogue, self._host.specs[server_id]
            hides_all = hides_uri(spec, "*") and not spec.include_resources
            if hides_all or not (catalogue and "resources" in catalogue.capabilities):
                return False
            # Python's SDKs declare prompts and resources for every server, so theirs have to be asked.
            if "prompts" not in catalogue.capabilities:
                return True
            return bool(await self.templates(server_id) or await self.listed(server_id))

        running = [id for id, status in self._host.servers.items() if status.state == "up"]
        outcomes = await settle_all({id: has_any(id) for id in running}, LONG_LISTING_SECONDS)
        return [id for id, outcome in outcomes.items() if outcome]  # a timeout counts: the list is long

    async def _visible(self, kind: str, server_id: str | None, wait: bool) -> list[Resource]:
        listings = await self._host.list_everywhere(kind, server_id, wait=wait)
        return [
            Resource(id, uri, definition)
            for id, entries in listings.items()
            for uri, definition in (entries or {}).items()
            if not hides_uri(self._host.specs[id], uri)
        ]

    async def resolve(self, uri: str, server_id: str | None = None) -> str:
        """The server to ask. With `server_id`, the URI needn't be listed: a link can lead to any."""
        specs = self._host.specs
        if server_id is not None:
            self._host.connection(server_id)
        able = [id for id in specs if server_id in (None, id) and not hides_uri(specs[id], uri)]
        if server_id is not None and able:
            return server_id
        resources, templates = await asyncio.gather(
            *(self._host.list_everywhere(kind, server_id) for kind in ("resources", "templates"))
        )
        listed = {id: [*(resources[id] or ()), *(templates[id] or ())] for id in resources}
        silent = [id for id in able if id in listed and None in (resources[id], templates[id])]
        offers = {
            id: [each for each in listed[id] if each == uri or "{" in each] for id in able if id in listed
        }
        try:
            found = resolve_uri(uri, offers)
        except UnknownTool as error:
            hidden = (each for id in listed if id not in able for each in listed[id])
            if not able or matches(uri, map(template_glob, hidden)):
                raise HiddenTool(f"Resource '{uri}' is hidden on this shelf, so it was not read.") from None
            known = (each for id in offers for each in listed[id][:2_000] if not hides_uri(specs[id], each))
            down = f" These could not be asked: {', '.join(silent)}." if silent else ""
            raise UnknownTool(f"{error}{did_you_mean(uri, known)}{down}") from None
        if others := [id for id in silent if id != found]:
            raise AmbiguousTool(
                f"Resource '{uri}' is provided by {found}, but {', '.join(others)} could not be asked and "
                f"may provide it too. {USE_SERVER_ID}"
            )
        return found

    async def read(self, uri: str, *, server_id: str | None = None, **options: Any) -> Result:
        """Raises unless the URI means exactly one visible resource."""
        tool = reader(await self.resolve(uri, server_id))
        return await self._host.request(tool, {"uri": uri}, **options)

    async def complete(
        self, template: str, argument: str, value: str, *, server_id: str | None = None, **options: Any
    ) -> list[str]:
        """What a template's variable could be. `known` gives the others."""
        return values_of(await self.completion(template, argument, value, server_id=server_id, **options))

    async def completion(
        self, template: str, argument: str, value: str, *, server_id: str | None = None, **options: Any
    ) -> Result:
        """The server's whole reply, less the values that lead to hidden resources."""
        server_id = await self.resolve(template, server_id)
        reference = {"type": "ref/resource", "uri": template}
        result = await completion(self._host, server_id, reference, argument, value, **options)

        def leads_to(value: str) -> str:
            given = (options.get("known") or {}) | {argument: value}
            return re.sub(r"\{\W?(\w+)\*?\}", lambda found: given.get(found[1], found[0]), template)

        if result.raw is None:
            return result
        spec, found = self._host.specs[server_id], result.raw.completion
        shown = [value for value in found.values if not hides_uri(spec, leads_to(value))]
        if shown != found.values:
            found.values, found.total = shown, None
        return Result([], raw=result.raw)

    @asynccontextmanager
    async def watch(
        self, uri: str, listener: Callable[[str], None], *, server_id: str | None = None, agent: str = PERSON
    ) -> AsyncIterator[None]:
        """While the block runs, the listener gets the URI at each change, across reconnections too."""
        server_id = await self.resolve(uri, server_id)
        ruled = self._host.rulebook.decide(reader(server_id), {"uri": uri})
        if (
            ruled
            and final_decision(Call("resources/read", {"uri": uri}, agent), ruled, None).verdict == "deny"
        ):
            raise HiddenTool(f"The host denied this subscription: {ruled.reason}.")

        def on_update(changed: str) -> None:
            if not hides_uri(self._host.specs[server_id], changed):
                listener(changed)

        async with self._host.connection(server_id).subscribed(uri, on_update):
            yield
