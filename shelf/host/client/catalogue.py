"""What the host knows of one server: how it is doing, and what it offers. It needs no SDK."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from shelf.host.client.repair import repair_schema
from shelf.host.tool import Json, SetAside, Tool, Unusable

MAX_PAGES = 1_000
MAX_ENTRIES = 20_000  # of one kind, such as tools
MAX_DESCRIPTION_CHARS = 20_000

State = Literal["connecting", "up", "reconnecting", "failed", "stopped", "disabled"]
FetchPage = Callable[[str | None], Awaitable[tuple[list[Any], str | None]]]  # cursor -> entries, next cursor


@dataclass(frozen=True)
class Status:
    state: State
    reason: str | None = None  # what went wrong, with the end of the server's stderr
    advice: str | None = None  # what to try
    protocol_version: str | None = None
    seconds: float | None = None  # how long it took to come up, or to fail

    def unavailable(self, server_id: str) -> str:
        return f"Server '{server_id}' is not available: {self.reason}"


class Kind(NamedTuple):
    method: str
    field: str  # of the reply, that holds the entries
    capability: str
    identifier: str  # of an entry


KINDS = {
    "tools": Kind("tools/list", "tools", "tools", "name"),
    "prompts": Kind("prompts/list", "prompts", "prompts", "name"),
    "resources": Kind("resources/list", "resources", "resources", "uri"),
    "templates": Kind("resources/templates/list", "resourceTemplates", "resources", "uriTemplate"),
}


@dataclass
class Catalogue:
    """Tools are listed on connecting. The other kinds can be many, so they wait until someone asks."""

    tools: list[Tool] = field(default_factory=list)
    entries: dict[str, dict[str, Json]] = field(default_factory=dict)  # kind -> name or URI -> definition
    instructions: str = ""
    capabilities: Json = field(default_factory=dict)  # as the server declared them
    set_aside: list[SetAside] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def read_pages(kind: str, fetch_page: FetchPage) -> tuple[list[Any], list[str]]:
    """Every entry of one kind, and a note if the listing had to stop short."""
    entries: list[Any] = []
    cursor: str | None = None
    seen: set[str] = set()
    while True:
        page, cursor = await fetch_page(cursor)
        entries += page
        if len(entries) > MAX_ENTRIES:
            return entries[:MAX_ENTRIES], [
                f"it lists more than {MAX_ENTRIES:,} {kind}; the rest were left out."
            ]
        # An empty string is a cursor too, though some servers mean "no more" by it.
        if cursor is None or (cursor == "" and cursor in seen):
            return entries, []
        if cursor in seen:
            return entries, [f"its pages of {kind} go round in a circle; the listing stopped at the repeat."]
        seen.add(cursor)
        if len(seen) >= MAX_PAGES:
            return entries, [f"it has more than {MAX_PAGES:,} pages of {kind}; the rest were left out."]


def by_identifier(server_id: str, kind: str, listed: list[Any]) -> tuple[dict[str, Json], list[SetAside]]:
    """The entries by name or URI, and why each of the others was set aside."""
    identifier = KINDS[kind].identifier
    kept: dict[str, Json] = {}
    set_aside = []
    for position, definition in enumerate(listed, start=1):
        name = definition.get(identifier) if isinstance(definition, dict) else None
        if not name or not isinstance(name, str):
            set_aside.append(SetAside(server_id, f"#{position}", f"it has no {identifier}"))
        elif kept.setdefault(name, definition) != definition:
            reason = f"the server lists this {identifier} twice, differently; the first definition counts"
            set_aside.append(SetAside(server_id, name, reason))
    return kept, set_aside


def validate_tools(
    server_id: str, listed: list[Any], schema_problem: Callable[[Any], str | None] | None = None
) -> Catalogue:
    """Keep each tool that a model can be given, and say why for each of the others."""
    definitions, set_aside = by_identifier(server_id, "tools", listed)
    catalogue = Catalogue(set_aside=set_aside)
    for name, definition in definitions.items():
        try:
            if schema_problem and (reason := schema_problem(definition.get("inputSchema"))):
                raise Unusable(reason)
            catalogue.tools.append(read_tool(server_id, definition))
        except Unusable as problem:
            catalogue.set_aside.append(SetAside(server_id, name, str(problem)))
    return catalogue


def read_tool(server_id: str, definition: Json) -> Tool:
    execution = definition.get("execution")
    if isinstance(execution, dict) and execution.get("taskSupport") == "required":
        raise Unusable("it runs only as a background task, which this host does not support")
    schema, renamed = repair_schema(definition.get("inputSchema"))
    description = definition.get("description") or definition.get("title")
    if not isinstance(description, str):
        description = ""
    if len(description) > MAX_DESCRIPTION_CHARS:
        description = description[:MAX_DESCRIPTION_CHARS] + " [The host cut this description short.]"
    return Tool(server_id, definition["name"], description, schema, definition, renamed)
