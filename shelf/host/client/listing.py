"""Reading a server's list of tools, page by page. One bad tool never costs another."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from shelf.host.client.limits import MAX_DESCRIPTION_CHARS, MAX_PAGES, MAX_TOOLS
from shelf.host.client.repair import repair_schema
from shelf.host.tool import Json, SetAside, Tool, Unusable


@dataclass
class Listing:
    tools: list[Tool] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def read_listing(server_id: str, fetch_page: Callable[[str | None], Awaitable[Json]]) -> Listing:
    definitions: list[Any] = []
    cursor: str | None = None
    seen_cursors: set[str] = set()
    note = None
    while note is None:
        page = await fetch_page(cursor)
        definitions += page["tools"]
        cursor = page.get("nextCursor")
        if len(definitions) > MAX_TOOLS:
            note = f"it lists more than {MAX_TOOLS:,} tools; the rest were left out."
        elif cursor is None or (cursor == "" and cursor in seen_cursors):
            # An empty string is a cursor too, though some servers mean "no more" by it.
            break
        elif cursor in seen_cursors:
            note = "its pages of tools go round in a circle; the listing stopped at the first repeat."
        elif len(seen_cursors) + 1 >= MAX_PAGES:
            note = f"it has more than {MAX_PAGES:,} pages of tools; the rest were left out."
        else:
            seen_cursors.add(cursor)
    listing = sort_out(server_id, definitions[:MAX_TOOLS])
    listing.notes += [note] if note else []
    return listing


def sort_out(server_id: str, definitions: list[Any]) -> Listing:
    """Keep each tool that a model can be given, and say why for each of the others."""
    listing = Listing()
    first_of_name: dict[str, Json] = {}
    for position, definition in enumerate(definitions, start=1):
        name = definition.get("name") if isinstance(definition, dict) else None
        if not name or not isinstance(name, str):
            listing.set_aside.append(SetAside(server_id, f"#{position}", "it has no name"))
        elif name not in first_of_name:
            first_of_name[name] = definition
            try:
                listing.tools.append(read_tool(server_id, definition))
            except Unusable as problem:
                listing.set_aside.append(SetAside(server_id, name, str(problem)))
        elif definition != first_of_name[name]:
            reason = "the server lists this name twice, differently; the first definition counts"
            listing.set_aside.append(SetAside(server_id, name, reason))
    return listing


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
