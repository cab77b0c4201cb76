"""`Host` beside the bare `mcp` client, and beside itself on larger jobs."""

import asyncio
import gc
import statistics
import time
import tracemalloc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from typing import Any

import psutil
from mcp import Client, StdioServerParameters
from measure import Row, in_turn, server

from shelf import Host
from shelf.toys import toy

RULES = [
    *({"tool": f"delete_{n}*", "then": "deny"} for n in range(18)),
    {"tool": "echo", "when": {"text": {"glob": "secret*"}}, "then": "deny"},
    {"tool": "echo", "then": "allow"},
]


async def host_ready(servers: int, tools: int) -> float:
    began = time.perf_counter()
    async with Host.from_config({f"s{n}": server(generated=tools) for n in range(servers)}) as host:
        assert len(host.tools()) == servers * tools
        return time.perf_counter() - began


async def sdk_ready(servers: int, tools: int) -> float:
    everyone = asyncio.Barrier(servers)

    async def connect() -> float:
        async with Client(StdioServerParameters(**server(generated=tools))) as client:
            assert len((await client.list_tools()).tools) == tools
            await everyone.wait()
            return time.perf_counter() - began

    began = time.perf_counter()
    return max(await asyncio.gather(*(connect() for _ in range(servers))))


async def past_a_sleeper(sleepers: int) -> float:
    servers = {"asleep": server(wait_for="never")} if sleepers else {}
    began = time.perf_counter()
    async with Host.from_config(
        servers | {f"s{n}": server(tools=["echo"]) for n in range(8)}, wait=False
    ) as host:
        assert not (await host.dispatch("s0__echo")).is_error
        return time.perf_counter() - began


async def call_seconds() -> list[float]:
    """The bare client, the host, and the host with rules. They take turns call by call."""
    entry, arguments = server(tools=["echo"]), {"text": "hello"}
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(StdioServerParameters(**entry)))
        host = await stack.enter_async_context(Host.from_config({"a": entry}))
        ruled = await stack.enter_async_context(
            Host.from_config({"mcpServers": {"a": entry}, "rules": RULES})
        )
        callers: list[Callable[[], Awaitable[Any]]] = [
            lambda: client.call_tool("echo", arguments),
            lambda: host.dispatch("a__echo", arguments),
            lambda: ruled.dispatch("a__echo", arguments),
        ]
        laps: list[list[float]] = [[], [], []]
        for _ in range(3000):
            for caller, seen in zip(callers, laps, strict=True):
                began = time.perf_counter()
                assert not (await caller()).is_error
                seen.append(time.perf_counter() - began)
    return [statistics.median(seen) for seen in laps]


async def search_seconds() -> list[float]:
    """The first search, which builds the index, and the median of later ones."""
    laps = []
    async with Host.from_config({"catalog": toy("catalog", "--tools", 5000)}) as host:
        for tool in host.tools()[::50]:  # a whole description, common words and all, is a hard request
            began = time.perf_counter()
            assert host.search(tool["description"])
            laps.append(time.perf_counter() - began)
    return [laps[0], statistics.median(laps[1:])]


async def listing_megabytes(tools: int) -> float:
    tracemalloc.start()
    await host_ready(1, tools)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


async def megabytes_around(calls: int, **script: Any) -> tuple[float, float]:
    """The process's size after a warm-up, and again after all the calls."""
    sizes = []
    async with Host.from_config({"a": server(tools=["echo"], **script)}) as host:
        for count in (200, calls):
            for _ in range(count):
                assert not (await host.dispatch("a__echo")).is_error
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    return sizes[0], sizes[1]


def rows(rounds: int) -> Iterator[Row]:
    def pair(one: Callable[[], Any], other: Callable[[], Any]) -> list[float]:
        return in_turn(rounds, lambda: asyncio.run(one()), lambda: asyncio.run(other()))

    asyncio.run(host_ready(1, 1))  # the imports
    ours, bare = pair(lambda: host_ready(32, 10), lambda: sdk_ready(32, 10))
    yield Row("Connect 32 servers", ours, "bare clients, together", bare, 1.15)
    slowed, usual = pair(lambda: past_a_sleeper(1), lambda: past_a_sleeper(0))
    yield Row("First result, 8 servers and one asleep", slowed, "none asleep", usual)
    listing, bare = pair(lambda: host_ready(1, 5000), lambda: sdk_ready(1, 5000))
    yield Row("Connect and list 5,000 tools", listing, "the bare client", bare)
    many, few = pair(lambda: host_ready(1, 5000), lambda: host_ready(1, 500))
    yield Row("Connect and list 5,000 tools", many, "500 tools", few, 10)
    bare, ours, ruled = asyncio.run(call_seconds())
    yield Row("One call", ours, "the bare client", bare, 1.45)
    yield Row("One call under 20 rules", ruled, "no rules", ours, 1.1)
    first, later = asyncio.run(search_seconds())
    yield Row("The first search of 5,000 tools", first, "listing them", listing)
    yield Row("A later search of 5,000 tools", later, "listing them", listing, 0.05)
    many, few = (asyncio.run(listing_megabytes(tools)) for tools in (5000, 500))
    yield Row("Peak memory for 5,000 tools", many, "500 tools", few, 11, "MB")
    before, after = asyncio.run(megabytes_around(20_000))
    yield Row("Memory after 20,000 calls", after, "before", before, 1.05, "MB")
    before, after = asyncio.run(megabytes_around(2_000, flood="stderr"))
    yield Row("Memory after 2,000 calls under a stderr flood", after, "before", before, 1.05, "MB")
