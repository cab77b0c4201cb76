"""An oven whose cookies are never done, and which asks the person a question before it bakes."""

from typing import Annotated

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import Field

from shelf.text import counted
from shelf.toys import serve

server = FastMCP("oven")

COOLEST, HOTTEST = 100, 250
DEGREES = {"type": "integer", "minimum": COOLEST, "maximum": HOTTEST, "description": "Degrees Celsius"}
FORM = {"type": "object", "properties": {"degrees": DEGREES}, "required": ["degrees"]}


@server.tool
def check_oven() -> str:
    """Check the oven, to see whether the batch is done."""
    return "Not done yet. Call check_oven again."


@server.tool
async def bake(
    ctx: Context, count: Annotated[int, Field(ge=1, le=1_000, description="How many cookies to bake.")] = 12
) -> str | InputRequiredResult:
    """Bake a batch of cookies. The oven asks the person how hot it should be."""
    question = f"How hot should the oven be for {counted(count, 'cookie')}?"
    if ctx.request_context and ctx.request_context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        # The older protocol: we send a request of our own, and wait for its reply.
        reply = await ctx.session.elicit_form(question, FORM, related_request_id=ctx.request_id)
    elif isinstance(given := (ctx.input_responses or {}).get("heat"), ElicitResult):
        reply = given
    else:
        # The newer one: we return the question, and the client calls again with the reply.
        form = ElicitRequestFormParams(message=question, requested_schema=FORM)
        return InputRequiredResult(input_requests={"heat": ElicitRequest(params=form)})

    if reply.action != "accept":
        return "Nothing was baked: the question was not answered."
    degrees = (reply.content or {}).get("degrees")
    if not isinstance(degrees, int) or not COOLEST <= degrees <= HOTTEST:
        raise ToolError(f"Nothing was baked: 'degrees' must be a whole number from {COOLEST} to {HOTTEST}.")
    return f"Baking {counted(count, 'cookie')} at {degrees} degrees."


if __name__ == "__main__":
    serve(server)
