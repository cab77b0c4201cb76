"""The host's own tool for handing a task to a sub-agent, whose shelf is a part of its parent's."""

from collections.abc import Mapping, Sequence

from shelf.host.curation import matches
from shelf.host.tool import Tool, api_tool

MAX_DEPTH = 2  # a sub-agent may have sub-agents, and those may not

# Every server's tool has `__` in its name, so none can take this one's place.
DELEGATE = api_tool(
    "delegate",
    "Delegate a task to a sub-agent, which gets only the tools that you name and reports back.",
    {
        "type": "object",
        "properties": {
            "task": {"type": "string", "description": "The task, in full. The sub-agent sees nothing else."},
            "tools": {
                "type": "array",
                "items": {"type": "string"},
                "description": "Names or globs of the tools that it may use, such as 'files__read_*'.",
            },
        },
        "required": ["task", "tools"],
    },
)


def narrow(tools: Mapping[str, Tool], wanted: Sequence[str]) -> dict[str, Tool]:
    """The part of the parent's shelf that was asked for. Asking can never add to it."""
    return {name: tool for name, tool in tools.items() if matches(name, wanted)}
