"""Project 09: resources, prompts and instructions, from two servers that collide."""

import asyncio

from shelf import Host
from shelf.agent.conversation import Conversation
from shelf.agent.events import Event, TurnStarted
from shelf.agent.models import Model, open_model
from shelf.errors import ShelfError
from shelf.toys import toy

MODEL = "practice"

SERVERS = {
    # `is_hidden_uri` is asked about every URI that goes to this server or comes from it.
    "bakery": toy("bakery", excludeResources=["file:///secret/*"]),
    "garage": toy("garage"),
}


async def read(host: Host, uri: str, server_id: str | None = None) -> None:
    try:
        # With no server id, `resolve_uri` finds the one server that is meant.
        text = (await host.resources.read(uri, server_id=server_id)).text
    except ShelfError as error:
        text = f"Refused: {error}"
    print(f"{uri}{f' on {server_id}' if server_id else ''}\n  {text}")


async def ask(host: Host, model: Model, request: str) -> None:
    system_prompts = []

    def record(event: Event) -> None:
        if isinstance(event, TurnStarted):
            system_prompts.append(event.request["system"])

    # `quote_instructions` adds what each server says about itself to this system prompt.
    answer = await Conversation(host, model, system="Be brief.", on_event=record).ask(request)
    print(f"\n> {request}\n{answer.problem or answer.text}\n\nThe system prompt was:\n\n{system_prompts[0]}")


async def main(model: Model) -> None:
    async with Host.from_config({"mcpServers": SERVERS}) as host:
        await read(host, "file:///readme.txt")
        await read(host, "file:///readme.txt", "bakery")
        await read(host, "file:///readme.txt", "garage")
        await read(host, "recipes://scones")
        await read(host, "file:///SECRET/starter.txt", "bakery")
        for name in await host.prompts.listed():
            print(f"{name}\n  {(await host.prompts.get(name, {'item': 'rolls'})).text}")
        await ask(host, model, "Read the resource 'recipes://shortbread'.")


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
