"""The tool loop: ask the model, run what it calls, tell it what happened, and ask again."""

import asyncio
from collections.abc import Awaitable, Callable

from shelf.host.results import Result
from shelf.host.tool import Json

AskModel = Callable[[list[Json]], Awaitable[Json]]  # the messages so far -> {"content", "stop_reason"}
RunTool = Callable[[Json], Awaitable[Result]]  # a tool_use block -> what came of it


def tool_result(call: Json, result: Result) -> Json:
    """The answer to one `tool_use` block. The id is how the model pairs the two."""
    return {
        "type": "tool_result",
        "tool_use_id": call["id"],
        "content": result.content,
        "is_error": result.is_error,
    }


async def answer_calls(content: list[Json], run_tool: RunTool) -> Json:
    """Start every call of one reply, and answer them all in one message."""
    calls = [block for block in content if block["type"] == "tool_use"]
    # Different servers work at the same time. `run_tool` must keep each one's calls in order.
    results = await asyncio.gather(*(run_tool(call) for call in calls))
    answers = [tool_result(call, result) for call, result in zip(calls, results, strict=True)]
    return {"role": "user", "content": answers}


async def run_loop(messages: list[Json], ask_model: AskModel, run_tool: RunTool, max_turns: int) -> str:
    """Add to `messages` until the model stops calling tools. Returns why it stopped."""
    for _ in range(max_turns):
        reply = await ask_model(messages)
        messages.append({"role": "assistant", "content": reply["content"]})
        if reply["stop_reason"] != "tool_use":
            return str(reply["stop_reason"])
        messages.append(await answer_calls(reply["content"], run_tool))
    return "max_turns"
