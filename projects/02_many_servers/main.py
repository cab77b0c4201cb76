"""Project 02: many servers on one shelf. Each tool keeps a name of its own, and each server fails alone."""

import asyncio

from shelf.agent.models import Model, open_model
from shelf.host.names import offered_name, split_name
from shelf.host.results import Result
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool, api_tool
from shelf.toys import toy
from shelf.workbook.asking import ask
from shelf.workbook.connect import Server, connect, disconnect
from shelf.workbook.display import trace

MODEL = "practice"
CONNECT_SECONDS = 60


class Shelf:
    def __init__(self, servers: dict[str, Server]) -> None:
        self.servers = servers
        self.offered: list[Json] = []  # what the model is sent
        self.shelves: dict[str, dict[str, Tool]] = {}  # the two halves of a name -> its tool
        for server in servers.values():
            for tool in server.tools:
                name = offered_name(server.id, tool.name)  # new: server__tool
                server_half, tool_half = split_name(name)
                self.shelves.setdefault(server_half, {})[tool_half] = tool
                self.offered.append(api_tool(name, tool.description, tool.input_schema))

    async def run_tool(self, call: Json) -> Result:
        """New: the name says which server to call. The server hears only its own name for the tool."""
        try:
            server_half, tool_half = split_name(call["name"])
            tool = self.shelves[server_half][tool_half]
        except (ValueError, KeyError):
            return Result.of(f"There is no tool called '{call['name']}'.", is_error=True)
        return await self.servers[tool.server_id].call(tool.name, call["input"])

    async def ask(self, model: Model, question: str) -> None:
        print(f"\n{trace(await ask(model, question, self.offered, self.run_tool))}")


async def main(model: Model) -> None:
    config = {
        "cookie-jar": toy("cookie-jar"),
        "toolbox": toy("toolbox"),
        "my recipes": toy("server-a"),  # the API allows no space in a name
        "weather": toy("weather"),  # it dies for want of a token
    }
    try:
        # New: all the servers start at once, and the shelf is made of those that came up.
        attempts = {server_id: connect(server_id, entry) for server_id, entry in config.items()}
        outcomes = await settle_all(attempts, CONNECT_SECONDS)
        for server_id, outcome in outcomes.items():
            if isinstance(outcome, Exception):
                print(str(outcome) or f"{server_id} ran out of time.")
        shelf = Shelf({server.id: server for server in outcomes.values() if isinstance(server, Server)})

        print("\nOn the shelf:", *(tool["name"] for tool in shelf.offered), sep="\n  ")
        await shelf.ask(model, "Encode 'abc' with both secret_code tools.")
        await shelf.ask(model, "Do the thing and search the recipes for 'cake'.")
    finally:
        await disconnect()


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
