"""What the person does to the shelf itself: looking through it, calling by hand, running its servers."""

import asyncio
from typing import Any

from shelf.app.calling import as_fields, call_by_hand, read_arguments, suggest
from shelf.app.listings import KINDS
from shelf.app.masking import name_behind
from shelf.app.tab import Tab
from shelf.app.views import entry_view, rows_view
from shelf.errors import ConfigError, UsageError
from shelf.host.client.repair import as_json
from shelf.host.tool import Json
from shelf.text import visible

NO_SUCH_SERVER = "There is no such server. Reload the page."
SWITCHED_OFF = "it is switched off in the config. Switch it on there, then press Start."


async def run_shelf_command(tab: Tab, command: Json) -> Any:
    app = tab.app
    kind = command.get("of", "tools")
    if kind not in KINDS:
        raise UsageError(f"The shelf has only {', '.join(KINDS)}.")
    server = command.get("server")
    server_id = name_behind(server, app.host.specs, NO_SUCH_SERVER) if server else None
    match command:
        case {"do": "list"}:
            return rows_view(tab, kind)
        case {"do": "relist"}:  # for a server that doesn't announce its changes
            for id in app.host.servers:
                app.listings.refetch(id)
        case {"do": "search", "query": str(query)}:
            return await app.listings[kind].search(query)
        case {"do": "describe", "tool": str(id)}:
            return entry_view(tab, kind, id)
        case {"do": "preview" | "as fields" | "call" | "attach" as do, "tool": str(id), "typed": typed}:
            entry = app.listings[kind].find(id)
            if do == "as fields":
                return as_fields(entry, server_id, str(typed), app.host.secrets)
            arguments = read_arguments(entry, server_id, typed)
            if do == "preview":
                return visible(as_json(arguments))
            return await call_by_hand(tab, kind, entry.name, server_id, arguments, attach=do == "attach")
        case {"do": "suggest", "tool": str(id), "field": str(field), "typed": dict(typed)}:
            return await suggest(app.host, kind, app.listings[kind].find(id), server_id, field, typed)
        case {"do": "keep form", "tool": str(id), "typed": str() | dict() as typed}:
            tab.form |= {"kind": kind, "id": id, "server": server, "typed": typed}
        case {"do": "close form"}:
            tab.form = {}
        case {"do": "control server", "to": "stop" | "start" | "restart" as to} if server_id:
            return await control_server(tab, server_id, to)
        case {"do": "sign in"} if server_id:
            app.sign_ins.begin(server_id)
        case {"do": "cancel sign-in"} if server_id:
            app.sign_ins.cancel(server_id)
        case {"do": "sign out"} if server_id:
            return await sign_out(tab, server_id)
        case _:
            raise UsageError("The app does not know that command. Reload the page.")
    return None


async def control_server(tab: Tab, server_id: str, to: str) -> str | None:
    """Returns what has changed in the config, if anything has."""
    try:
        news = None if to == "stop" else await read_config_again(tab, server_id)
    except ConfigError as error:
        # The old entry won't do either: the file may now restrict this server.
        problem = f"{server_id} was not started, and nothing has changed: {error}"
        tab.feed.add("error", text=problem)
        raise ConfigError(problem) from None
    spec = tab.app.host.specs[server_id]
    if to != "stop" and (spec.disabled or spec.problem):
        raise UsageError(f"{server_id} was not started: {spec.problem or SWITCHED_OFF} {news or ''}".strip())
    tab.app.control_server(server_id, stop=to != "start", start=to != "stop")
    tab.feed.add("note", text=f"You told the host to {to} {server_id}. {news or ''}".strip())
    return news


async def read_config_again(tab: Tab, starting: str) -> str | None:
    if tab.app.load_config is None:
        return None
    host = await tab.app.open_host()
    before, config = host.config, tab.app.load_config()
    changed, kept = await host.reconfigure(config), {spec.id for spec in config.servers}
    waiting = [id for id in changed if id != starting and host.servers[id].state == "stopped"]
    gone = [id for id in changed if id not in kept]
    news = [
        starting in changed and starting in kept and f"{starting} has its new entry.",
        config.rules != before.rules and "The new rules apply to every server.",
        waiting and f"New or changed, and stopped until you press Start: {', '.join(waiting)}.",
        gone and f"No longer in it, and stopped: {', '.join(gone)}.",
    ]
    told = " ".join(sentence for sentence in news if isinstance(sentence, str))
    return f"The config has changed. {told}" if told else None


async def sign_out(tab: Tab, server_id: str) -> str:
    tab.app.sign_ins.cancel(server_id)
    host = await tab.app.open_host()
    is_revoked = await asyncio.shield(tab.app.tasks.start(host.sign_out(server_id)))  # even if the page goes
    fate = "deleted and revoked" if is_revoked else "deleted here, but the server did not revoke them"
    tab.feed.add("note", text=(news := f"Signed out of {server_id}. Its tokens are {fate}."))
    return news
