"""The `shelf cost` command."""

from contextlib import AsyncExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING

from shelf.cli.options import BUNDLED, PRACTICE, AsJson, ModelOptions, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.reports import none_came_up, report_troubles

if TYPE_CHECKING:
    from shelf.agent.cost import Cost


async def cost(
    *, as_json: AsJson = False, shelf: ShelfOptions = BUNDLED, model: ModelOptions = PRACTICE
) -> int:
    """Show what each server's tool definitions cost in tokens."""
    from shelf.agent.cost import shelf_cost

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


def cost_table(costs: "Cost") -> str:
    rows = [
        *((server.id, server.tools, server.tokens) for server in costs.servers),
        ("The whole shelf", sum(server.tools for server in costs.servers), costs.total),
        ("With --search, at first", 1, costs.search_mode),
    ]
    cells = [(name, f"{tools:,}", f"{tokens:,}") for name, tools, tokens in rows]
    return columns([("server", "tools", "tokens"), *cells])
