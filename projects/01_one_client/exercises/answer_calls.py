"""One reply from a model can hold several tool calls. The API wants them all answered in one message.

`content` is the reply's list of blocks, each a dict. Those whose "type" is "tool_use" are the calls.
`await run_tool(block)` runs one call and gives its Result. A failed call is a Result too, and is answered
like any other. `tool_result(block, result)` is given, and makes the block that answers a call.

Start each call once, all together: `await asyncio.gather(a, b)` gives a list of the results of a and b.
That is safe only because `run_tool` makes a call wait for the earlier ones to its own server.
Return one message, with the answers in the order of the calls.

    await answer_calls([text, call_1, call_2], run_tool)
        -> {"role": "user", "content": [answer_to_call_1, answer_to_call_2]}
"""

# ruff: noqa: F401 - the imports are there for you to use
import asyncio

from shelf.agent.loop import RunTool, tool_result
from shelf.host.tool import Json


async def answer_calls(content: list[Json], run_tool: RunTool) -> Json:
    raise NotImplementedError
