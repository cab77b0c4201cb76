"""Project 04: a shelf that people can call too. First from the small functions, then as `Host`."""

import asyncio

from shelf import Host
from shelf.agent.models import Model, open_model
from shelf.errors import AmbiguousTool, HiddenTool, UnknownTool
from shelf.host.curation import is_hidden
from shelf.host.merged import MergedTool, merge_tools
from shelf.host.names import offered_name, split_name
from shelf.host.results import Result
from shelf.host.routing import resolve, route
from shelf.host.tool import Json, Tool, api_tool
from shelf.toys import toy
from shelf.workbook.asking import ask
from shelf.workbook.connect import Server, connect_all, disconnect
from shelf.workbook.display import trace

MODEL = "practice"


class Shelf:
    """Its methods now have the names that they have in `Host`."""

    def __init__(self, servers: dict[str, Server], config: dict[str, Json]) -> None:
        self.servers = servers
        self.shelves: dict[str, dict[str, Tool]] = {}
        self.hidden: set[str] = set()
        self.registry: dict[str, Tool] = {}  # new: each visible tool under its key, server::tool
        for server in servers.values():
            entry = config[server.id]
            for tool in server.tools:
                server_half, tool_half = split_name(offered_name(server.id, tool.name))
                self.shelves.setdefault(server_half, {})[tool_half] = tool
                if is_hidden(tool.name, entry.get("includeTools"), entry.get("excludeTools", [])):
                    self.hidden.add(tool.key)
                else:
                    self.registry[tool.key] = tool  # tool.key calls registry_key

    def tools(self) -> list[Json]:
        """The model's list."""
        return [
            api_tool(offered_name(tool.server_id, tool.name), tool.description, tool.input_schema)
            for tool in self.registry.values()
        ]

    async def dispatch(self, name: str, arguments: Json) -> Result:
        """A model's call."""
        try:
            return await self.run(route(name, self.shelves, self.hidden), arguments)
        except (UnknownTool, HiddenTool) as refusal:
            return Result.of(str(refusal), is_error=True)

    def public_tool_list(self) -> list[MergedTool]:
        """New: a person's list, with one entry for each bare name."""
        return merge_tools(self.registry.values())

    async def call(self, name: str, arguments: Json, server_id: str | None = None) -> Result:
        """New: a person's call. A bare name will do, unless several servers have it."""
        return await self.run(resolve(name, server_id, self.registry.values()), arguments)

    async def run(self, tool: Tool, arguments: Json) -> Result:
        return Result.from_mcp(await self.servers[tool.server_id].client.call_tool(tool.name, arguments))


async def try_out(shelf: Shelf | Host, model: Model) -> None:
    for entry in shelf.public_tool_list():
        for name, parameter in entry.parameters.items():
            print(f"{entry.name} takes {name} on {', '.join(parameter.server_ids)}")
    try:
        print((await shelf.call("search", {"query": "cake"})).text)
    except AmbiguousTool as refusal:
        print(refusal)
    print((await shelf.call("search", {"query": "cake", "lang": "fr"}, server_id="server-b")).text)

    question = "Search the recipe book for 'cake'."
    print(trace(await ask(model, question, shelf.tools(), lambda c: shelf.dispatch(c["name"], c["input"]))))


async def main(model: Model) -> None:
    config = {"server-a": toy("server-a"), "server-b": toy("server-b")}
    try:
        shelf = Shelf(await connect_all(config), config)
        print(f"Our own shelf, with the keys {' and '.join(shelf.registry)}:")
        await try_out(shelf, model)
    finally:
        await disconnect()

    print("\nThe same from Host:")
    async with Host.from_config({"mcpServers": config}) as host:  # new: all of the above in one object
        await try_out(host, model)


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
