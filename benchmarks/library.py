"""`Host` beside the bare `mcp` client."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from typing import Any

from mcp import Client, StdioServerParameters
from measure import Row, in_turn, server

from shelf import Host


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
    """The bare client and the host. They take turns call by call."""
    entry, arguments = server(tools=["echo"]), {"text": "hello"}
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(StdioServerParameters(**entry)))
        host = await stack.enter_async_context(Host.from_config({"a": entry}))
        callers: list[Callable[[], Awaitable[Any]]] = [
            lambda: client.call_tool("echo", arguments),
            lambda: host.dispatch("a__echo", arguments),
        ]
        laps: list[list[float]] = [[], []]
        for _ in range(3000):
            for caller, seen in zip(callers, laps, strict=True):
                began = time.perf_counter()
                assert not (await caller()).is_error
                seen.append(time.perf_counter() - began)
    return [statistics.median(seen) for seen in laps]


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
    bare, ours = asyncio.run(call_seconds())
    yield Row("One call", ours, "the bare client", bare, 1.45)
