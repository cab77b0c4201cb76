"""A bakery with more than tools: files, recipes, an order book, a prompt and instructions."""

import asyncio
import posixpath
from typing import Annotated, Literal

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ResourceError
from mcp.types import CompletionArgument, ResourceLink
from pydantic import Field

from shelf.toys import serve

server = FastMCP("bakery", instructions="Weights are in grams. To see a recipe, find it and read its link.")

FILES = {
    "readme.txt": "The bakery opens at 6. Leave the ovens on overnight.",
    "secret/starter.txt": "The secret of the starter is pineapple juice.",
    "staff/rota.txt": "Early shift: Monday to Thursday.",
}
RECIPES = {
    "scones": "225 flour, 55 butter, 150 milk. Bake for 12 minutes.",
    "shortbread": "180 flour, 125 butter, 55 sugar. Bake for 20 minutes.",
    "flatbread": "200 flour, 100 water. Fry for 2 minutes a side.",
}
orders: list[str] = []


@server.resource("file:///readme.txt")
def readme() -> str:
    """How the bakery is run."""
    return FILES["readme.txt"]


@server.resource("file:///secret/starter.txt")
def starter() -> str:
    """For the head baker only."""
    return FILES["secret/starter.txt"]


@server.resource("orders://today")
def order_book() -> str:
    """Today's orders."""
    return ", ".join(orders) or "No orders yet."


@server.resource("file:///{path*}")
def any_file(path: str) -> str:
    """Any of the bakery's files."""
    name = posixpath.normpath(path).lower()  # as forgiving as a disk on Windows or macOS
    if name not in FILES:
        raise ResourceError(f"The bakery has no file called {path}.")
    return FILES[name]


@server.resource("recipes://{name}")
def recipe(name: str) -> str:
    """One recipe."""
    if name not in RECIPES:
        raise ResourceError(f"There is no recipe for {name}.")
    return RECIPES[name]


@server.prompt
def review(item: str) -> str:
    """Review something from the bakery."""
    return f"Review the {item} for taste, crust and crumb."


@server.completion
def suggest(reference: object, argument: CompletionArgument, context: object) -> list[str]:
    return [
        each for each in (FILES if argument.name == "path" else RECIPES) if each.startswith(argument.value)
    ]


@server.tool
def find_recipe(name: Literal["scones", "shortbread", "flatbread"]) -> ResourceLink:
    """Find a recipe, and give a link to it."""
    return ResourceLink(uri=f"recipes://{name}", name=name)


@server.tool
async def add_order(item: str) -> str:
    """Add an order to today's book."""
    orders.append(item)
    await server.notify_resource_updated("orders://today")
    return "Noted."


@server.tool
async def knead(ctx: Context, folds: Annotated[int, Field(ge=1, le=100)] = 4) -> str:
    """Knead the dough. Each fold takes half a second."""
    for done in range(1, folds + 1):
        await asyncio.sleep(0.5)
        await ctx.report_progress(done, folds, "folding")
    return "The dough is ready."


if __name__ == "__main__":
    serve(server)
