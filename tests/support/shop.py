"""A server that keeps things in its memory. `shop(SDK)` gives its entry, on either SDK's server."""

import asyncio
import os
import sys

SDKS = ("fastmcp", "mcp")
FORM = {"type": "object", "properties": {"sure": {"type": "boolean"}}}


def shop(sdk, **keys):
    arguments = ["-m", "shelf.launch", __file__, sdk]
    return {"command": sys.executable, "args": arguments, "autoApprove": ["*"], **keys}


def make_server(sdk):
    from mcp import types
    from pydantic import BaseModel

    if sdk == "fastmcp":
        from fastmcp import Context, FastMCP

        server = FastMCP("shop")
    else:
        from mcp.server.mcpserver import Context, MCPServer

        server = MCPServer("shop", log_level="CRITICAL")
    cart, note = [], ["one two"]

    class Sure(BaseModel):
        sure: bool = True

    @server.tool()
    def add(item: str) -> str:
        cart.append(item)
        return "added"

    @server.tool()
    def show() -> str:
        return f"{cart} {note[0]}"

    @server.tool()
    async def check_out(ctx: Context) -> str:
        """Asks in the older era's way."""
        answer = await ctx.elicit("Buy?", Sure)
        bought, cart[:] = [*cart], []
        return f"bought {bought} ({answer.action})"

    @server.tool()
    def gift_wrap(ctx: Context) -> str | types.InputRequiredResult:
        """Asks in the newer era's way."""
        if ctx.input_responses:
            return f"wrapped {cart}"
        form = types.ElicitRequestFormParams(message="Wrap?", requested_schema=FORM)
        return types.InputRequiredResult(input_requests={"sure": types.ElicitRequest(params=form)})

    @server.tool()
    async def edit(old: str, new: str) -> str:
        """Reads, waits and writes, as a server that edits a file does."""
        before = note[0]
        await asyncio.sleep(0.05)
        note[0] = before.replace(old, new)
        return "edited"

    @server.tool()
    async def count(ctx: Context) -> str:
        await ctx.set_state("count", number := (await ctx.get_state("count") or 0) + 1)
        return str(number)

    @server.tool()
    def pid() -> str:
        return str(os.getpid())

    @server.resource("shop://hours")
    def hours() -> str:
        return "nine to five"

    return server


if __name__ == "__main__":
    server = make_server(sdk := sys.argv.pop(1))
    if sdk == "fastmcp":
        from shelf.toys import serve

        serve(server)
    else:
        server.run()
