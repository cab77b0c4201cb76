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

from mcp import Client, StdioServerParameters
from measure import Row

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


async def call_seconds(config: Path, calls: int) -> list[float]:
    """The gateway and the proxy, each with its own copy of one server. They take turns."""
    entry = toy("toolbox")
    config.write_text(json.dumps({"mcpServers": {"a": entry | {"keepNames": True}}}), encoding="utf-8")
    fronts = [["-m", "shelf", "serve", "--config", str(config)], ["-c", PROXY, json.dumps(entry)]]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    async with AsyncExitStack() as stack:
        launches = [StdioServerParameters(command=sys.executable, args=words, env=quiet) for words in fronts]
        clients = [await stack.enter_async_context(Client(launch)) for launch in launches]
        laps: list[list[float]] = [[] for _ in fronts]
        for _ in range(calls):
            for client, seen in zip(clients, laps, strict=True):
                began = time.perf_counter()
                assert not (await client.call_tool("secret_code", {"message": "abc"})).is_error
                seen.append(time.perf_counter() - began)
    return [statistics.median(seen) for seen in laps]


def rows(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = asyncio.run(call_seconds(Path(folder, "mcp.json"), rounds * CALLS_PER_ROUND))
    yield Row("One call through the gateway", ours, "fastmcp's proxy", theirs, 0.8)
