"""The `shelf tools`, `shelf call` and `shelf cost` commands."""

from contextlib import AsyncExitStack
from dataclasses import asdict
from typing import Any

from shelf.agent.cost import Cost, shelf_cost
from shelf.cli.direct import ANY_SERVER, NO_FILES, DirectOptions, ResultOptions
from shelf.cli.options import BUNDLED, PRACTICE, AsJson, ModelOptions, Pair, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.person import Person
from shelf.cli.reports import describe, none_came_up, report_troubles, servers_up
from shelf.cli.values import read_json_arguments, read_pairs, typed_arguments
from shelf.errors import ServerUnavailable, UsageError
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.results import Result
from shelf.host.tool import Tool
from shelf.text import counted


async def tools(
    name: str | None = None,
    /,
    *,
    merged: bool = False,
    search: str | None = None,
    options: DirectOptions = ANY_SERVER,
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
    if name is not None and search is not None:
        raise UsageError("Give a name or --search, not both. Put several words to search for in quotes.")
    async with options.open(name) as host:
        await host.settled()
        if name is not None:
            twins = host.registry.by_bare_name.get(name) or [await host.resolve(name, options.server_id)]
            listed = {full: tool for full, tool in host.registry.by_name.items() if tool in twins}
        elif search is not None:
            listed = {tool["name"]: host.offered[tool["name"]] for tool in host.search(search)}
        else:
            listed = host.offered
        found = {"tools": [tool_as_json(full, tool) for full, tool in listed.items()]}
        if merged:
            entries = merge_tools(listed.values())
            found["merged"], text = list(map(entry_as_json, entries)), merged_list(entries)
        elif name is not None:
            text = "\n\n".join(describe(full, tool) for full, tool in listed.items())
        else:
            text = columns([(full, tool.description) for full, tool in listed.items()])
        hidden = f", {len(host.registry.hidden):,} hidden" if host.registry.hidden else ""
        total = f"{counted(len(listed), 'tool')} from {servers_up(host)}{hidden}"
        return options.show_listing(host, name, found, text, total)


def tool_as_json(name: str, tool: Tool) -> dict[str, Any]:
    return {
        "name": name,
        "server_id": tool.server_id,
        "tool": tool.name,
        "description": tool.description,
        "input_schema": tool.input_schema,
        "output_schema": tool.definition.get("outputSchema"),
        "annotations": tool.definition.get("annotations"),
    }


def entry_as_json(entry: MergedTool) -> dict[str, Any]:
    parameters = {
        name: {"types": p.types, "required_by": p.required_by} for name, p in entry.parameters.items()
    }
    return {"name": entry.name, "server_ids": entry.server_ids, "parameters": parameters}


def merged_list(entries: list[MergedTool]) -> str:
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


async def call(tool: str, /, *pairs: Pair, args: str = "{}", options: ResultOptions = NO_FILES) -> int:
    """Call one tool by hand.

    Parameters
    ----------
    tool
        A bare name such as secret_code, or a full one such as toolbox__secret_code.
    pairs
        The arguments. Each value takes the type that the tool's schema asks for.
    args
        The arguments as one JSON object.
    """
    arguments = read_json_arguments(args)
    typed = read_pairs(pairs, arguments)
    async with options.open(tool) as host:
        try:
            found = await host.resolve(tool, options.server_id)
        except ServerUnavailable as error:
            result = Result.of(str(error), is_error=True)
        else:
            arguments |= typed_arguments(found, typed)
            result = await host.call(
                found.name, arguments, server_id=found.server_id, **Person(host.secrets).call_options
            )
        structured = result.raw and result.raw.structured_content
        more = {} if structured is None else {"structured_content": structured}
        return options.show_result(result, more)


async def cost(
    *, as_json: AsJson = False, shelf: ShelfOptions = BUNDLED, model: ModelOptions = PRACTICE
) -> int:
    """Show what each server's tool definitions cost in tokens."""
    async with shelf.host(wait=False) as host, AsyncExitStack() as stack:
        # An estimate needs no client, and so no wait for its import.
        opened = None if model == PRACTICE else await stack.enter_async_context(await model.open())
        await host.settled()
        report_troubles(host, shelf)
        failed = none_came_up(host)
        costs = await shelf_cost(host.offered, opened)
    if as_json:
        out_json({"model": opened and opened.id} | asdict(costs))
    else:
        how = f"as counted by {opened.label}" if opened else "estimated at four characters to a token"
        out(f"Tokens on every turn, {how}:\n\n{cost_table(costs)}")
    if opened and opened.endpoint and costs.search_mode > costs.total:
        err("--search saves nothing here: the shelf is tiny, or this endpoint ignores defer_loading.")
    return int(failed)


def cost_table(costs: Cost) -> str:
    rows = [
        *((server.id, server.tools, server.tokens) for server in costs.servers),
        ("The whole shelf", sum(server.tools for server in costs.servers), costs.total),
        ("With --search, at first", 1, costs.search_mode),
    ]
    cells = [(name, f"{tools:,}", f"{tokens:,}") for name, tools, tokens in rows]
    return columns([("server", "tools", "tokens"), *cells])
