"""The shelf and its saved conversations, as the page draws them. Nothing is decided here."""

from collections import defaultdict

from shelf.agent.cost import estimate
from shelf.agent.saved.store import shelf_name
from shelf.app.calling import form_fields
from shelf.app.forms import field_view, shapes_of, template_of
from shelf.app.listings import KINDS
from shelf.app.masking import handle, outgoing, pretty
from shelf.app.tab import Tab
from shelf.host.client.catalogue import Status
from shelf.host.search import SEARCH
from shelf.host.tool import Json, Tool, api_tool

SUMMARY_CHARS = 160
MAX_SAVED_LISTED = 200


def shelf_view(tab: Tab) -> Json:
    app, host = tab.app, tab.app.host
    definitions = defaultdict(list)
    for name, tool in tab.offered().items():
        definitions[tool.server_id].append(api_tool(name, tool.description, tool.input_schema))
    return {
        "source": host.config.path.name if host.config.path else None,
        "servers": [server_view(tab, spec.id, definitions[spec.id]) for spec in host.config.servers],
        "search_tokens": estimate([SEARCH]) if tab.switches["search"] else None,
        "counts": {kind: len(app.listings[kind].entries) for kind in KINDS},
        "tools": rows_view(tab, "tools"),  # the page asks for the other lists when it shows them
        "set_aside": [vars(tool) | {"server": handle(tool.server_id)} for tool in host.registry.set_aside],
        "warnings": host.warnings,
    }


def server_view(tab: Tab, server_id: str, definitions: list[Json]) -> Json:
    status = tab.app.host.servers.get(server_id, Status("connecting"))
    return {
        "id": handle(server_id),
        "name": server_id,
        "state": status.state,
        "reason": status.reason,
        "advice": status.advice,
        "sign_in": tab.app.sign_ins.view(server_id),
        "tools": len(definitions),
        "tokens": estimate(definitions),
    }


def availability(tab: Tab, kind: str) -> dict[str, Json]:
    """By key: whether each server's tool, resource or prompt is offered, hidden, shadowed or down."""
    listing, statuses, views = tab.app.listings[kind], tab.app.host.servers, {}
    seen_as = {tool.key: name for name, tool in tab.offered().items()} if kind == "tools" else {}
    for tool in listing.tools:
        if tool.key in listing.hidden or (kind == "tools" and not tool.is_for_model):
            state = "hidden"
        elif statuses[tool.server_id].state not in ("up", "reconnecting"):
            state = "down"
        else:
            state = "shadowed" if kind == "tools" and tool.key not in seen_as else "offered"
        views[tool.key] = {"server": handle(tool.server_id), "state": state, "seen_as": seen_as.get(tool.key)}
    return views


def rows_view(tab: Tab, kind: str) -> list[Json]:
    by_key = availability(tab, kind)
    return [
        {
            "id": id,
            "name": entry.name,
            "summary": entry.tools[0].description[:SUMMARY_CHARS],
            "on": [by_key[tool.key] for tool in entry.tools],
        }
        for id, entry in tab.app.listings[kind].entries.items()
    ]


def entry_view(tab: Tab, kind: str, id: str) -> Json:
    listing, by_key = tab.app.listings[kind], availability(tab, kind)
    entry = listing.find(id)
    schemas = {tool.server_id: tool.definition.get("inputSchema") for tool in entry.tools}
    return {
        "id": id,
        "kind": kind,
        "name": entry.name,
        "on": [
            by_key[tool.key]
            | {
                "is_for_app": kind == "tools" and not tool.is_for_model and tool.key not in listing.hidden,
                "description": tool.description,
                "fields": fields_view([tool], can_suggest=has_completions(tab, kind, tool)),
            }
            for tool in entry.tools
        ],
        "fields": fields_view(entry.tools),
        "schemas": pretty(schemas) if kind == "tools" else None,
        "metadata": pretty(entry.metadata) if entry.metadata else None,
    }


def has_completions(tab: Tab, kind: str, tool: Tool) -> bool:
    """A template that can't be read has one field for its whole URI, and no server completes that."""
    if kind == "tools" or (kind == "resources" and template_of(tool.definition) is None):
        return False
    catalogue = tab.app.host.connection(tool.server_id).catalogue
    return catalogue is not None and "completions" in catalogue.capabilities


def fields_view(tools: list[Tool], *, can_suggest: bool = False) -> list[Json]:
    shapes = {name: shape for tool in reversed(tools) for name, shape in shapes_of(tool).items()}
    return [
        field_view(field) | {"shape": shapes[field.name], "can_suggest": can_suggest}
        for field in form_fields(tools)
    ]


def kept_form_view(tab: Tab) -> Json | None:
    """The form that was open, less any text that would come back masked, and then be sent so."""

    def kept(text: object) -> str:
        return str(text) if outgoing(text, tab.app.host.secrets) == text else ""

    if "typed" not in tab.form:
        return None
    typed = tab.form["typed"]
    left = {id: kept(text) for id, text in typed.items()} if isinstance(typed, dict) else kept(typed)
    return tab.form | {"typed": left, "is_whole": left == typed}


def saved_view(tab: Tab) -> Json:
    summaries = tab.app.store.conversations(shelf_name(tab.app.host.config))
    return {
        "rows": [
            {"id": id, "title": title, "used": f"{used:%Y-%m-%d %H:%M}", "is_current": id == tab.saved_id}
            for id, _, title, used in summaries[:MAX_SAVED_LISTED]
        ],
        "older": len(summaries[MAX_SAVED_LISTED:]),
    }
