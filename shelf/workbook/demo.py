"""The demo: one question put to a flat shelf and to a namespaced one, with a dead server alongside."""

import asyncio
from dataclasses import dataclass

from shelf.agent.conversation import Answer, Conversation
from shelf.agent.models import open_model
from shelf.host.client.catalogue import Status
from shelf.host.host import Host
from shelf.host.tool import Tool
from shelf.toys import toy
from shelf.workbook.flat import flat_shelf

QUESTION = "Encode 'meet me at dawn' with BOTH secret_code tools and compare them."


@dataclass(frozen=True)
class Demo:
    model: str
    lost: list[Tool]  # what the flat shelf dropped
    flat: Answer
    namespaced: Answer
    servers: dict[str, Status]


async def run_demo() -> Demo:
    servers = {server_id: toy(server_id) for server_id in ("cookie-jar", "toolbox", "weather")}
    # The model's SDK is imported while the servers start.
    async with Host.from_config(servers, wait=False) as host, await asyncio.to_thread(open_model) as model:
        await host.settled()
        flat = flat_shelf(host.offered.values())
        return Demo(
            model.label,
            [tool for tool in host.offered.values() if flat[tool.name] is not tool],
            await Conversation(host, model, tools=flat).ask(QUESTION),
            await Conversation(host, model).ask(QUESTION),
            host.servers,
        )
