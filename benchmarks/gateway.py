"""A call through `shelf serve`, beside the same call through fastmcp's proxy. Every hop is stdio."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from measure import Row, server

from shelf.toys import toy

CALLS_PER_ROUND = 200
PROXY = """
import json, sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

entry = json.loads(sys.argv[1])
backend = StdioTransport(entry["command"], entry["args"], env=entry.get("env"))
create_proxy(backend).run(show_banner=False, log_level="ERROR")
"""
# The least that any gateway on the SDK must do.
RELAY = """
import asyncio, json, sys
from mcp import Client, StdioServerParameters
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def main():
    async with Client(StdioServerParameters(**json.loads(sys.argv[1]))) as client, stdio_server() as streams:
        relay = Server(
            "relay",
            on_list_tools=lambda context, params: client.list_tools(),
            on_call_tool=lambda context, params: client.call_tool(params.name, params.arguments),
        )
        await relay.run(*streams, relay.create_initialization_options())

asyncio.run(main())
"""


async def call_seconds(config: Path, entry: dict[str, Any], mode: str, calls: int) -> list[float]:
    """The gateway, the proxy and the relay, each with its own copy of one server. They take turns."""
    config.write_text(json.dumps({"mcpServers": {"a": entry | {"keepNames": True}}}), encoding="utf-8")
    fronts = [["-m", "shelf", "serve", "--config", str(config)]]
    fronts += [["-c", program, json.dumps(entry)] for program in (PROXY, RELAY)]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    async with AsyncExitStack() as stack:
        launches = [StdioServerParameters(command=sys.executable, args=words, env=quiet) for words in fronts]
        clients = [await stack.enter_async_context(Client(launch, mode=mode)) for launch in launches]
        laps: list[list[float]] = [[] for _ in fronts]
        for _ in range(calls):
            for client, seen in zip(clients, laps, strict=True):
                began = time.perf_counter()
                assert not (await client.call_tool("secret_code", {"message": "abc"})).is_error
                seen.append(time.perf_counter() - began)
    return [statistics.median(seen) for seen in laps]


def rows(rounds: int) -> Iterator[Row]:
    for what, entry, mode in (
        ("older protocol, an instant server", server(tools=["secret_code"]), "legacy"),
        ("newer protocol, a fastmcp server", toy("toolbox"), "auto"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "mcp.json")
            ours, theirs, floor = asyncio.run(call_seconds(config, entry, mode, rounds * CALLS_PER_ROUND))
        yield Row(f"One call through the gateway: {what}", ours, "fastmcp's proxy", theirs, 0.8)
        yield Row("The same through a bare SDK relay", floor, "fastmcp's proxy", theirs)
