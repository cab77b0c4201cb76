"""One reply from a model can hold several tool calls. The API wants them all answered in one message.

`content` is the reply's list of blocks, each a dict. Those whose "type" is "tool_use" are the calls.
`await run_tool(block)` runs one call and gives its Result. A failed call is a Result too, and is answered
like any other. `tool_result(block, result)` is given, and makes the block that answers a call.

Run each call once, all at the same time: `await asyncio.gather(a, b)` gives a list of the results of a and b.
Return one message, with the answers in the order of the calls.

    await answer_calls([text, call_1, call_2], run_tool)
        -> {"role": "user", "content": [answer_to_call_1, answer_to_call_2]}
"""

# ruff: noqa: F401 - the imports are there for you to use
import asyncio

from shelf.agent.loop import RunTool, tool_result
from shelf.host.tool import Json


async def answer_calls(content: list[Json], run_tool: RunTool) -> Json:
    async with asyncio.TaskGroup() as group:
        running = [(b, group.create_task(run_tool(b))) for b in content if b["type"] == "tool_use"]
    return {"role": "user", "content": [tool_result(block, task.result()) for block, task in running]}
