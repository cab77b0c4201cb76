"""Project 03: a curated shelf. The host chooses what the model is offered, and refuses the rest."""

import asyncio

from shelf.agent.models import Model, open_model
from shelf.errors import HiddenTool, UnknownTool
from shelf.host.curation import is_hidden, unmatched
from shelf.host.names import offered_name, split_name
from shelf.host.results import Result
from shelf.host.routing import route
from shelf.host.tool import Json, Tool, api_tool
from shelf.toys import over_http, temporary_jar, toy
from shelf.workbook.asking import ask
from shelf.workbook.connect import Server, connect, connect_all, disconnect
from shelf.workbook.display import trace

MODEL = "practice"


class Shelf:
    def __init__(self, servers: dict[str, Server], config: dict[str, Json]) -> None:
        self.servers = servers
        self.offered: list[Json] = []
        self.shelves: dict[str, dict[str, Tool]] = {}
        self.hidden: set[str] = set()  # new: the keys of the tools that no model may reach
        for server in servers.values():
            include, exclude = (
                config[server.id].get("includeTools"),
                config[server.id].get("excludeTools", []),
            )
            for glob in unmatched([*(include or []), *exclude], [tool.name for tool in server.tools]):
                print(f"Warning: '{glob}' matches no tool of {server.id}.")  # new
            for tool in server.tools:
                name = offered_name(server.id, tool.name)
                server_half, tool_half = split_name(name)
                self.shelves.setdefault(server_half, {})[tool_half] = tool
                if is_hidden(tool.name, include, exclude):  # new
                    self.hidden.add(tool.key)
                else:
                    self.offered.append(api_tool(name, tool.description, tool.input_schema))

    async def run_tool(self, call: Json) -> Result:
        try:
            tool = route(call["name"], self.shelves, self.hidden)  # new: it refuses a hidden tool
        except (UnknownTool, HiddenTool) as refusal:
            return Result.of(str(refusal), is_error=True)
        return Result.from_mcp(await self.servers[tool.server_id].client.call_tool(tool.name, call["input"]))

    async def ask(self, model: Model, question: str) -> None:
        print(f"\n{trace(await ask(model, question, self.offered, self.run_tool))}")


async def main(model: Model) -> None:
    with temporary_jar() as jar:
        async with over_http("cookie-jar") as url:  # new: project 01's server, running on a free port
            config = {
                "cookie-jar": {"url": url, "excludeTools": ["cookie_jar"]},
                "toolbox": toy("toolbox", excludeTools=["do__*", "reverse_txt"]),  # a typo, on purpose
                "durable-jar": toy("durable-jar", "--jar", jar),
            }
            try:
                shelf = Shelf(await connect_all(config), config)
                print("\nOn the shelf:", *(tool["name"] for tool in shelf.offered), sep="\n  ")
                await shelf.ask(model, "Add 12 cookies to the jar.")

                print("\nRestarting durable-jar.")
                shelf.servers["durable-jar"] = await connect("durable-jar", config["durable-jar"])
                await shelf.ask(model, "How many cookies are in the jar?")

                guess = {"name": "cookie-jar__cookie_jar", "input": {"action": "add"}}
                print(f"\nCalling the hidden jar anyway:\n  {(await shelf.run_tool(guess)).text}")
            finally:
                await disconnect()


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
