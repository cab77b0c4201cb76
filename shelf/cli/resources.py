"""The `shelf resources` and `shelf read` commands."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from shelf.cli.direct import Save, at_terminal, open_for, prepare_folder, show_result
from shelf.cli.options import BUNDLED, AsJson, ServerId, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.reports import none_came_up, report_troubles, servers_up, troubles_as_json
from shelf.cli.values import read_address
from shelf.host.results import json_of
from shelf.text import counted

if TYPE_CHECKING:
    from shelf.host.host import Host
    from shelf.host.resources import Resource


async def resources(
    *, server_id: ServerId = None, as_json: AsJson = False, shelf: ShelfOptions = BUNDLED
) -> int:
    """List the resources on the shelf, and the templates that stand for more."""
    async with open_for(shelf, None, server_id) as host:
        listed, templates = await asyncio.gather(host.resources.listed(), host.resources.templates())
        if as_json:
            found = {
                "resources": [resource_as_json(each, "uri") for each in listed],
                "templates": [resource_as_json(each, "uri_template") for each in templates],
            }
            out_json(found | troubles_as_json(host, server_id))
        else:
            if listed or templates:
                out(resource_table([*listed, *templates]))
            both = f"{counted(len(listed), 'resource')} and {counted(len(templates), 'template')}"
            err(f"\n{both} from {servers_up(host)}.", "dim")
        report_troubles(host, shelf, server_id)
        return int(none_came_up(host))


def resource_as_json(resource: "Resource", key: str) -> dict[str, Any]:
    about = {name: resource.definition.get(name) for name in ("name", "title", "description")}
    kind = {"mime_type": resource.definition.get("mimeType")}
    return {"server_id": resource.server_id, key: resource.uri} | about | kind


def resource_table(listed: "list[Resource]") -> str:
    return columns([(each.server_id, each.uri, each.description) for each in listed])


async def read(
    uri: str,
    /,
    *,
    server_id: ServerId = None,
    watch: bool = False,
    save: Save = None,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """Read one resource.

    Parameters
    ----------
    uri
        A URI such as file:///readme.txt, or a key such as docs::file:///readme.txt.
    watch
        Subscribe, and read it again after each change, until Ctrl-C.
    """
    prepare_folder(save)
    async with open_for(shelf, uri if "::" in uri else None, server_id) as host:
        uri, server_id = read_address(uri, server_id, host.specs)
        owner, options = await host.resources.resolve(uri, server_id), at_terminal(host)

        async def read_once() -> int:
            result = await host.resources.read(uri, server_id=owner, **options)
            contents = list(map(json_of, result.raw.contents)) if result.raw and as_json else []
            more = {"server_id": owner, "uri": uri, "contents": contents}
            return show_result(result, as_json=as_json, save=save, more=more, end="\n" if watch else "")

        return await (keep_reading(host, uri, owner, read_once) if watch else read_once())


async def keep_reading(
    host: "Host", uri: str, server_id: str, read_once: Callable[[], Awaitable[int]]
) -> int:
    """Subscribe before the first read, so that no change falls between the two."""
    changed, state = asyncio.Event(), "up"

    def on_change() -> None:
        nonlocal state
        before, state = state, host.servers[server_id].state
        if state != before and state != "stopped":
            err(f"{server_id}: {state}", "yellow")
            if state == "up":  # it may have changed while nobody listened
                changed.set()

    async with host.resources.watch(uri, lambda _: changed.set(), server_id=server_id):
        host.on_change(on_change)
        if status := await read_once():
            return status
        err("Watching for changes. Ctrl-C stops.", "dim")
        while True:
            await changed.wait()
            changed.clear()
            await read_once()
