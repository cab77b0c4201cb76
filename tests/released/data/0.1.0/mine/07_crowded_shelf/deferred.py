"""With 500 tools, the definitions cost more than the question. So the model starts with one tool: a search.

The API still wants every tool declared from the start. One marked "defer_loading": True stays out of view.
Return a list: SEARCH as it is, then a marked copy of each tool, in order.
The host goes on using the dicts that you are given, so don't change them.

    deferred([{"name": "a"}, {"name": "b"}])
        -> [SEARCH, {"name": "a", "defer_loading": True}, {"name": "b", "defer_loading": True}]
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Iterable

from shelf.agent.finding import SEARCH
from shelf.host.tool import Json


def deferred(tools: Iterable[Json]) -> list[Json]:
    return [SEARCH] + [dict(tool, defer_loading=True) for tool in tools]
