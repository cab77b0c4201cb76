"""An ordinary fastmcp server, with a tool for each era's way of asking. It notes each run in a file."""

import os

from fastmcp import Context, FastMCP
from mcp import types

from shelf.toys import serve

server = FastMCP("asker")
FORM = {"type": "object", "properties": {"value": {"type": "string"}}}


@server.tool
async def elicits(ctx: Context) -> str:
    with open(os.environ["RUNS"], "a", encoding="utf-8") as runs:
        runs.write("x")
    answer = await ctx.elicit("Name?", str)
    return answer.data if answer.action == "accept" else answer.action


@server.tool
def returns_a_question(ctx: Context) -> str | types.InputRequiredResult:
    if ctx.input_responses:
        return ctx.input_responses["name"].content["value"]
    form = types.ElicitRequestFormParams(message="Name?", requested_schema=FORM)
    return types.InputRequiredResult(input_requests={"name": types.ElicitRequest(params=form)})


if __name__ == "__main__":
    serve(server)
