"""The `shelf tools` command."""

from typing import TYPE_CHECKING, Any

from shelf.cli.direct import open_for
from shelf.cli.options import BUNDLED, AsJson, ServerId, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.reports import describe, none_came_up, report_troubles, servers_up, troubles_as_json
from shelf.errors import UsageError
from shelf.text import counted

if TYPE_CHECKING:
    from shelf.host.merged import MergedTool
    from shelf.host.tool import Tool


async def tools(
    name: str | None = None,
    /,
    *,
    server_id: ServerId = None,
    merged: bool = False,
    search: str | None = None,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """List the tools on the shelf.

    Parameters
    ----------
    name
        Show this tool's description and parameters. A bare name shows it for each server that has it.
    merged
        One entry for each bare name, with the servers that offer it.
    search
        Only the five tools that best fit these words.
    """
    from shelf.host.merged import merge_tools

    if name is not None and search is not None:
        raise UsageError("Give a name or --search, not both. Put several words to search for in quotes.")
    async with open_for(shelf, name, server_id) as host:
        await host.settled()
        if name is not None:
            twins = host.registry.by_bare_name.get(name) or [await host.resolve(name, server_id)]
            listed = {full: tool for full, tool in host.registry.by_name.items() if tool in twins}
        elif search is not None:
            listed = {tool["name"]: host.offered[tool["name"]] for tool in host.search(search)}
        else:
            listed = host.offered
        entries = merge_tools(listed.values()) if merged else []
        only = server_id or host.registry.named_server(name or "")
        if as_json:
            rows = [tool_as_json(full, tool) for full, tool in listed.items()]
            extra = {"merged": [entry_as_json(entry) for entry in entries]} if merged else {}
            out_json({"tools": rows} | extra | troubles_as_json(host, only))
        elif name is not None and not merged:
            out("\n\n".join(describe(full, tool) for full, tool in listed.items()))
        elif listed:
            out(merged_list(entries) if merged else columns([(n, t.description) for n, t in listed.items()]))
        if not as_json and name is None:
            hidden = f", {len(host.registry.hidden):,} hidden" if host.registry.hidden else ""
            err(f"\n{counted(len(listed), 'tool')} from {servers_up(host)}{hidden}.", "dim")
        report_troubles(host, shelf, only)
        return int(none_came_up(host))


def tool_as_json(name: str, tool: "Tool") -> dict[str, Any]:
    return {
        "name": name,
        "server_id": tool.server_id,
        "tool": tool.name,
        "description": tool.description,
        "input_schema": tool.input_schema,
        "output_schema": tool.definition.get("outputSchema"),
        "annotations": tool.definition.get("annotations"),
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
