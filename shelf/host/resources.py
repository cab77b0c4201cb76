"""The resources of every server: listed, read, completed and watched."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shelf.errors import AmbiguousTool, HiddenTool, ShelfError, UnknownTool, UsageError
from shelf.host.calls import PERSON, Call
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import matches
from shelf.host.registry import USE_SERVER_ID
from shelf.host.results import Result
from shelf.host.rules import Decision
from shelf.host.secrets import holds_mask
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool, api_tool
from shelf.host.uris import hides_uri, resolve_uri, template_glob
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from shelf.host.client.connection import Connection

LONG_LISTING_SECONDS = 3.0
READ_RESOURCE = api_tool(
    "read_resource",
    "Read a resource by its URI, such as one that a tool's result links to.",
    {
        "type": "object",
        "properties": {
            "uri": {"type": "string", "description": "The resource's URI."},
            "server_id": {"type": "string", "description": "The server that has it. A link says which."},
        },
        "required": ["uri"],
    },
)


def read_address(arguments: Json) -> tuple[str, str | None]:
    uri, server_id = arguments.get("uri"), arguments.get("server_id")
    if not isinstance(uri, str) or not isinstance(server_id, str | None):
        raise UsageError("'uri' and 'server_id' must be strings.")
    return uri, server_id or None


@dataclass(frozen=True)
class Resource:
    server_id: str
    uri: str  # or a template, such as file:///notes/{name}
    definition: Json  # as the server listed it

    @property
    def description(self) -> str:
        return str(next(filter(None, map(self.definition.get, ("description", "title", "name"))), ""))


def reader(server_id: str) -> Tool:
    """Reading, as a tool of that server, so that rules, approvals and the log apply to it too."""
    return Tool(server_id, "resources/read", "Read one of this server's resources.", method="resources/read")


def values_of(result: Result) -> list[str]:
    if result.is_error:
        raise ShelfError(result.text)
    return [value for value in result.raw.completion.values if not holds_mask(value)] if result.raw else []


@dataclass
class Listings:
    """What resources and prompts share: servers are asked for them when they are wanted, and not before."""

    specs: Mapping[str, ServerSpec]
    connection: Callable[[str], "Connection"]
    request: Callable[..., Awaitable[Result]]  # sends a tool's arguments the way that every call takes

    async def list_everywhere(
        self, kind: str, server_id: str | None = None, *, wait: bool = True
    ) -> dict[str, dict[str, Json] | None]:
        """Each server's entries of one kind, uncurated. None for a server that could not be asked."""
        asked = [server_id] if server_id else [id for id, spec in self.specs.items() if not spec.disabled]
        servers = [self.connection(id) for id in asked]
        listed = await asyncio.gather(*(server.list_entries(kind, wait=wait) for server in servers))
        return dict(zip(asked, listed, strict=True))

    async def _ask_completion(
        self, server_id: str, ref: Json, argument: str, value: str, known: Json | None = None, **options: Any
    ) -> Result:
        """A server that offers no completions has none, and is not asked."""
        server = self.connection(server_id)
        await server.settled()
        if server.catalogue and "completions" not in server.catalogue.capabilities:
            return Result([])
        asked = {
            "ref": ref,
            "argument": {"name": argument, "value": value},
            "context": {"arguments": known or {}},
        }
        completer = Tool(server_id, "completion/complete", method="completion/complete")
        return await self.request(completer, asked, **options)


@dataclass
class Resources(Listings):
    decide: Callable[[Tool, Call], Decision]  # by the host's rules

    async def listed(self, server_id: str | None = None, *, wait: bool = True) -> list[Resource]:
        """The visible resources of every running server, or of one. Twins each have their own entry."""
        return await self._visible("resources", server_id, wait)

    async def templates(self, server_id: str | None = None, *, wait: bool = True) -> list[Resource]:
        return await self._visible("templates", server_id, wait)

    async def servers(self) -> list[str]:
        """The running servers that may have something to read."""

        async def has_any(server_id: str) -> bool:
            catalogue, spec = self.connection(server_id).catalogue, self.specs[server_id]
            hides_all = hides_uri(spec, "*") and not spec.include_resources
            if hides_all or not (catalogue and "resources" in catalogue.capabilities):
                return False
            # Python's SDKs declare prompts and resources for every server, so theirs have to be asked.
            if "prompts" not in catalogue.capabilities:
                return True
            return bool(await self.templates(server_id) or await self.listed(server_id))

        running = [id for id in self.specs if self.connection(id).status.state == "up"]
        outcomes = await settle_all({id: has_any(id) for id in running}, LONG_LISTING_SECONDS)
        return [id for id, outcome in outcomes.items() if outcome]  # a timeout counts: the list is long

    async def _visible(self, kind: str, server_id: str | None, wait: bool) -> list[Resource]:
        listings = await self.list_everywhere(kind, server_id, wait=wait)
        return [
            Resource(id, uri, definition)
            for id, entries in listings.items()
            for uri, definition in (entries or {}).items()
            if not hides_uri(self.specs[id], uri)
        ]

    async def addresses(
        self, server_id: str | None = None, *, wait: bool = True
    ) -> tuple[dict[str, list[str]], list[str]]:
        """Each server's URIs and templates, uncurated, and the servers that could not be asked for both."""
        resources, templates = await asyncio.gather(
            *(self.list_everywhere(kind, server_id, wait=wait) for kind in ("resources", "templates"))
        )
        listed = {id: [*(resources[id] or ()), *(templates[id] or ())] for id in resources}
        return listed, [id for id in listed if None in (resources[id], templates[id])]

    async def resolve(self, uri: str, server_id: str | None = None) -> str:
        """The server to ask. With `server_id`, the URI needn't be listed: a link can lead to any."""
        specs = self.specs
        if server_id is not None:
            self.connection(server_id)
        able = [id for id in specs if server_id in (None, id) and not hides_uri(specs[id], uri)]
        if server_id is not None and able:
            return server_id
        listed, silent = await self.addresses(server_id)
        silent = [id for id in silent if id in able]
        offers = {id: listed[id] for id in able if id in listed}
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
        return await self.request(tool, {"uri": uri}, **options)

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
        result = await self._ask_completion(server_id, reference, argument, value, **options)

        def leads_to(value: str) -> str:
            given = (options.get("known") or {}) | {argument: value}
            return re.sub(r"\{\W?(\w+)\*?\}", lambda found: given.get(found[1], found[0]), template)

        if result.raw is None:
            return result
        spec, found = self.specs[server_id], result.raw.completion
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
        decision = self.decide(reader(server_id), Call("resources/read", {"uri": uri}, agent))
        if decision.verdict != "allow":
            raise HiddenTool(f"The host denied this subscription: {decision.reason}.")

        def on_update(changed: str) -> None:
            if not hides_uri(self.specs[server_id], changed):
                listener(changed)

        async with self.connection(server_id).subscribed(uri, on_update):
            yield
