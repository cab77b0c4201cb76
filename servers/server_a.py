"""One of two servers with a tool called `search`. This one takes only a query."""

from typing import Annotated

from fastmcp import FastMCP

from shelf.toys import serve

server = FastMCP("server-a")
RECIPES = ["Chocolate chip cookies", "Oatmeal cookies", "Lemon cake", "Rye bread"]


@server.tool
def search(query: Annotated[str, "The words to look for."]) -> str:
    """Search the recipe book by title."""
    found = [title for title in RECIPES if query.casefold() in title.casefold()]
    return f"Recipes for '{query}': {', '.join(found) or 'none'}"


if __name__ == "__main__":
    serve(server)
