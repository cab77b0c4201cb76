"""A lesson prop: `connect`, which keeps one server's client open until `disconnect`.

The SDK's client must be closed by the task that opened it. But every notebook cell is a new task, and so
is everything that `gather` runs. So each client gets a task of its own, which does nothing but hold it.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcp import Client
from mcp.types import Tool as ListedTool

from shelf.errors import ShelfError
from shelf.host.client.authorizer import Authorizer
from shelf.host.client.catalogue import validate_tools
from shelf.host.client.faults import explain
from shelf.host.client.http import streamable_http
from shelf.host.client.process import ServerProcess
from shelf.host.client.stdio import stdio
from shelf.host.config import load_config
from shelf.host.results import Result, json_of
from shelf.host.secrets import Secrets
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool
from shelf.toys import toy
from shelf.workbook.owner import call_tool, own_connection

CONNECT_SECONDS = 60  # a room full of laptops is slow on its first run
CALL_SECONDS = 120

_owners: dict[str, asyncio.Task[None]] = {}


class DidNotStart(ShelfError):
    """A server ended, or could not be reached, before it had listed its tools."""


@dataclass(frozen=True)
class Server:
    id: str
    client: Client = field(repr=False)
    tools: list[Tool] = field(repr=False)
    _in_order: asyncio.Lock = field(default_factory=asyncio.Lock, repr=False)

    async def call(self, tool: str, arguments: Json) -> Result:
        async with self._in_order:  # two writes at once can lose one of them
            return Result.from_mcp(await call_tool(self.client, tool, arguments, CALL_SECONDS))


async def connect(server_id: str, entry: Mapping[str, Any] | None = None) -> Server:
    """Connect to the server of a config entry, or else to the toy of that id. It sets no deadline.

    Connecting an id again ends its earlier connection, so a cell that is run twice leaves one process.
    """
    [spec] = load_config({"mcpServers": {server_id: toy(server_id) if entry is None else entry}}).servers
    if spec.problem:
        raise DidNotStart(f"{server_id} did not start: {spec.problem}")
    while server_id in _owners:
        await disconnect(server_id)

    # These are the host's transports, which can say why a server died.
    process = ServerProcess(spec) if spec.transport == "stdio" else None
    authorizer, died = Authorizer(spec, Secrets()), asyncio.Event()
    client = Client(stdio(process, lambda _: died.set()) if process else streamable_http(authorizer))
    ready: asyncio.Future[list[ListedTool]] = asyncio.Future()
    owner = _owners[server_id] = asyncio.create_task(own_connection(client, None, ready, stop=died))
    owner.add_done_callback(lambda _: _owners.pop(server_id))
    either: list[asyncio.Future[Any]] = [ready, owner]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:  # a deadline or an interrupt: nobody wants this server now
        await _end(owner)
        raise
    if not ready.done():
        raise DidNotStart(f"{server_id} did not start: it was disconnected.")
    if error := ready.exception():
        reason = explain(error, spec, process, authorizer.secrets).reason
        raise DidNotStart(f"{server_id} did not start: {reason}")
    tools = [json_of(tool) for tool in ready.result()]
    return Server(server_id, client, validate_tools(server_id, tools).tools)


async def connect_all(config: Mapping[str, Json]) -> dict[str, Server]:
    """Start the servers together, print why any of them failed, and return the rest in config order."""
    attempts = {server_id: connect(server_id, entry) for server_id, entry in config.items()}
    servers = {}
    for server_id, outcome in (await settle_all(attempts, CONNECT_SECONDS)).items():
        if isinstance(outcome, Exception):
            print(str(outcome) or f"{server_id} did not answer within {CONNECT_SECONDS} s.")
        else:
            servers[server_id] = outcome
    return servers


async def disconnect(*server_ids: str) -> None:
    """End these connections, or all of them if none is named, and wait until their processes are gone."""
    owners = [owner for server_id, owner in _owners.items() if server_id in server_ids or not server_ids]
    await asyncio.gather(*map(_end, owners))


async def _end(owner: asyncio.Task[None]) -> None:
    if not owner.cancelling():  # a second cancellation would interrupt the cleaning up
        owner.cancel()
    await asyncio.wait([owner])
