"""The search tool, which the agent offers to a model and the gateway to its client."""

from shelf.errors import UsageError
from shelf.host.tool import Json, api_tool

FOUND_PER_SEARCH = 5

SEARCH = api_tool(
    "search_tools",
    "Search for tools that can do a task. Most tools stay out of view until a search finds them.",
    {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "The task, in a few words."}},
        "required": ["query"],
    },
)


def read_query(arguments: Json) -> str:
    if not isinstance(query := arguments.get("query"), str):
        raise UsageError("'query' must be a string.")
    return query
