"""The `shelf tools` command."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from shelf.cli.options import BUNDLED, AsJson, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.reports import none_came_up, report_troubles
from shelf.text import counted

if TYPE_CHECKING:
    from shelf.host.host import Host
    from shelf.host.merged import MergedTool


async def tools(
    *, merged: bool = False, search: str | None = None, as_json: AsJson = False, shelf: ShelfOptions = BUNDLED
) -> int:
    """List what is on the shelf.

    Parameters
    ----------
    merged
        One entry for each bare name, with the servers that offer it.
    search
        Only the five tools that best fit these words.
    """
    from shelf.host.merged import merge_tools

    async with shelf.host() as host:
        names = list(host.offered) if search is None else [tool["name"] for tool in host.search(search)]
        listed = {name: host.offered[name] for name in names}
        entries = merge_tools(listed.values()) if merged else []
        up = sum(status.state == "up" for status in host.servers.values())
        if as_json:
            rows = [{"name": name, "server_id": t.server_id, "tool": t.name} for name, t in listed.items()]
            extra = {"merged": [entry_as_json(entry) for entry in entries]} if merged else {}
            out_json({"tools": rows} | extra | troubles_as_json(host))
        elif listed:
            out(merged_list(entries) if merged else columns([(n, t.description) for n, t in listed.items()]))
        if not as_json:
            hidden = f", {len(host.registry.hidden):,} hidden" if host.registry.hidden else ""
            err(f"\n{counted(len(listed), 'tool')} from {counted(up, 'server')}{hidden}.", "dim")
        report_troubles(host, shelf)
        return int(none_came_up(host))


def troubles_as_json(host: "Host") -> dict[str, Any]:
    return {
        "servers": [{"id": id, "state": s.state, "reason": s.reason} for id, s in host.servers.items()],
        "set_aside": [asdict(tool) for tool in host.registry.set_aside],
        "warnings": host.warnings,
    }


def entry_as_json(entry: "MergedTool") -> dict[str, Any]:
    parameters = {
        name: {"types": p.types, "required_by": p.required_by} for name, p in entry.parameters.items()
    }
    return {"name": entry.name, "server_ids": entry.server_ids, "parameters": parameters}


def merged_list(entries: "list[MergedTool]") -> str:
    lines = []
    for entry in entries:
        lines.append(f"{entry.name}  [{', '.join(entry.server_ids)}]")
        for name, parameter in entry.parameters.items():
            if parameter.types_differ:
                about = ", ".join(f"{kind} on {server_id}" for server_id, kind in parameter.types.items())
            else:
                everyone = parameter.server_ids == entry.server_ids
                about = parameter.types[parameter.server_ids[0]]
                about += "" if everyone else f", only on {', '.join(parameter.server_ids)}"
            lines.append(f"  {name}: {about}")
    return "\n".join(lines)
