"""The `shelf serve` command."""

import asyncio
import signal
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from shelf.cli.options import BUNDLED, ShelfOptions
from shelf.cli.output import err, out
from shelf.cli.reports import report_troubles, servers_up
from shelf.gateway import FIRST_LISTING_SECONDS
from shelf.gateway.loops import without_loops
from shelf.host.host import Host
from shelf.text import counted

if TYPE_CHECKING:
    from shelf.gateway.server import Gateway


async def serve(
    *,
    http: Annotated[int | None, Parameter(metavar="PORT")] = None,
    search: bool = False,
    wait: Annotated[float, Parameter(validator=Number(gte=0, lte=3600))] = FIRST_LISTING_SECONDS,
    shelf: ShelfOptions = BUNDLED,
) -> None:
    """Offer the curated shelf as one MCP server, over stdio unless --http is given.

    Parameters
    ----------
    http
        Serve on this loopback port, and print the URL. 0 picks a free port.
    search
        List a search tool in place of the servers' tools.
    wait
        Seconds that the first listing waits for slow servers. Later ones are announced.
    """
    config = shelf.load()
    from shelf.gateway.server import Gateway
    from shelf.gateway.transports import Port, serve_stdio

    with nullcontext() if http is None else Port(http) as port:
        config = without_loops(config, port.url if port else None)
        async with Host(config, wait=False, log=shelf.log, for_gateway=True) as host:
            gateway = Gateway(host, search=search, wait=wait, one_client=port is None)
            reporting = asyncio.create_task(report(host, gateway, shelf))
            try:
                if port:
                    out(port.url)
                    err("Whoever has this URL can use your servers. Press Ctrl-C to stop.", "dim")
                    await port.serve(gateway.server)
                else:
                    if sys.stdin.isatty():
                        err("Waiting for an MCP client on stdin. For a URL, add --http 0.", "dim")
                    # A read of stdin can't be cancelled. The servers end however the host does.
                    signal.signal(signal.SIGINT, signal.SIG_DFL)
                    await serve_stdio(gateway.server)
            finally:
                reporting.cancel()


async def report(host: Host, gateway: "Gateway", shelf: ShelfOptions) -> None:
    await host.settled()
    err(f"Serving {counted(len(host.offered), 'tool')} from {servers_up(host)}.", "dim")
    report_troubles(host, shelf)
    for clash in await gateway.clashes():
        err(clash, "yellow")
