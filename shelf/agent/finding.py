"""Search mode: the model starts with one tool, and gains those that it finds.

Changing `tools` in mid-conversation would break the cache and the model's earlier thinking. So every tool
is declared from the start, marked `defer_loading`, and a `tool_reference` in a result brings it into view.
"""

from collections.abc import Container, Iterable

from shelf.agent.history import server_blocks
from shelf.host.results import Result
from shelf.host.search import SEARCH
from shelf.host.tool import Json

__all__ = ["SEARCH", "deferred", "references", "undo_deferring"]


def deferred(tools: Iterable[Json]) -> list[Json]:
    """The search tool in view, and a deferred copy of each of the others."""
    return [SEARCH, *(tool | {"defer_loading": True} for tool in tools)]


def references(ranked: Iterable[str], declared: Container[str], limit: int) -> Result:
    """A search's result. The API refuses a reference to a tool that this conversation never declared."""
    names = [name for name in ranked if name in declared][:limit]
    if not names:
        return Result.of("No tool matches. Try other words.")
    return Result([{"type": "tool_reference", "tool_name": name} for name in names])


def undo_deferring(request: Json) -> None:
    """For an endpoint that knows neither mark: keep the tools in view, and put each reference into words."""
    found = set()
    for block in server_blocks(request["messages"]):
        if block["type"] == "tool_reference":
            found.add(name := block.pop("tool_name"))
            block.update(type="text", text=f"You can now call {name}.\n")
    in_view = [t for t in request.get("tools", ()) if not t.get("defer_loading") or t["name"] in found]
    request["tools"] = in_view
