"""Project 02 on the finished host: each tool keeps a name of its own, and each server fails alone."""

import asyncio
import sys

from mcp import Client, StdioServerParameters, types

from shelf import Conversation, Host, Model, open_model
from shelf.toys import toy
from shelf.workbook.display import trace
from shelf.workbook.owner import call_tool, own_connection

MODEL = "practice"


async def many_servers(model: Model) -> None:
    config = {
        "cookie-jar": toy("cookie-jar"),
        "toolbox": toy("toolbox"),
        "my recipes": toy("server-a"),  # the API allows no space in a name
        "weather": toy("weather"),  # it dies for want of a token
    }
    async with Host.from_config(config) as host:
        print(f"weather did not start: {host.servers['weather'].reason}")
        print("\nOn the shelf:", *(tool["name"] for tool in host.tools()), sep="\n  ")
        chat = Conversation(host, model)
        await chat.ask("Encode 'abc' with both secret_code tools.")
        print(f"\n{trace(chat.messages)}")


async def a_death_in_mid_call() -> None:
    """One connection, on the exercises of 02d. They are the workbook's, and `Host` doesn't use them."""
    client = Client(StdioServerParameters(command=sys.executable, args=["-m", "shelf.workbook.flaky_server"]))
    ready: asyncio.Future[list[types.Tool]] = asyncio.Future()
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(own_connection(client, 60, ready, stop))
        print(f"\nThe library is up, with {len(await ready)} tools.")
        for name in ("find_book", "read_every_book"):
            result = await call_tool(client, name, {}, 60)
            print(*(f"  {part.text}" for part in result.content if part.type == "text"))
        stop.set()


async def main(model: Model) -> None:
    await many_servers(model)
    await a_death_in_mid_call()


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
