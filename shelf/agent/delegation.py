"""The host's own tool for handing a task to a sub-agent, whose shelf is a part of its parent's."""

from collections.abc import Mapping, Sequence

from shelf.errors import UsageError
from shelf.host.curation import matches
from shelf.host.resources import READ_RESOURCE
from shelf.host.tool import Json, Tool, api_tool
from shelf.text import did_you_mean

MAX_DEPTH = 2  # a sub-agent may have sub-agents, and those may not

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


def read_task(arguments: Json, tools: Mapping[str, Tool]) -> tuple[str, dict[str, Tool]]:
    """The task and the shelf that a `delegate` call asks for."""
    task, wanted = arguments.get("task"), arguments.get("tools")
    if not isinstance(task, str) or not task.strip():
        raise UsageError("'task' must say what to do.")
    if not isinstance(wanted, list) or not all(isinstance(glob, str) for glob in wanted):
        raise UsageError("'tools' must be a list of tool names or globs.")
    narrowed = narrow(tools, wanted)
    if wanted and not narrowed and READ_RESOURCE["name"] not in wanted:
        raise UsageError(f"None of your tools fits {wanted}.{did_you_mean(wanted[0], tools)}")
    return task, narrowed
