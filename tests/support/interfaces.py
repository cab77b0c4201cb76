"""The same calls through each way of using the host.

Each takes a config and rounds of calls. A round's calls are one reply's, each a name and its arguments. It
gives the text of every result, in order.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from mcp import Client
from support.endpoint import Endpoint, reply, say, use

from shelf import Conversation, Gateway, Host


def playing(rounds):
    replies = [reply(*(use(name, **arguments) for name, arguments in calls)) for calls in rounds]
    return Endpoint(*replies, reply(say("Done.")))


async def by_conversation(servers, rounds):
    async with Host.from_config(servers) as host:
        answer = await Conversation(host, playing(rounds).model()).ask("Go.")
    return [call.result.text for call in answer.calls]


async def by_dispatch(servers, rounds):
    async with Host.from_config(servers) as host:
        results = [await asyncio.gather(*(host.dispatch(*call) for call in calls)) for calls in rounds]
    return [result.text for each in results for result in each]


async def by_chat(servers, rounds):
    with tempfile.TemporaryDirectory() as folder, playing(rounds) as endpoint:
        config = Path(folder, "mcp.json")
        config.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        words = ["-m", "shelf", "chat", "--json", "--config", config, "--base-url", endpoint.url]
        run = partial(subprocess.run, input="Go.\n", capture_output=True, encoding="utf-8")
        done = await asyncio.to_thread(run, [sys.executable, *words])
    return [call["text"] for call in json.loads(done.stdout)["calls"]]


async def by_gateway(mode, servers, rounds):
    async with (
        Host.from_config(servers, for_gateway=True) as host,
        Client(Gateway(host).server, mode=mode) as client,
    ):
        results = [await asyncio.gather(*(client.call_tool(*call) for call in calls)) for calls in rounds]
    return ["\n".join(part.text for part in result.content) for each in results for result in each]


INTERFACES = {
    "conversation": by_conversation,
    "dispatch": by_dispatch,
    "chat": by_chat,
    "older gateway client": partial(by_gateway, "legacy"),
    "newer gateway client": partial(by_gateway, "auto"),
}
