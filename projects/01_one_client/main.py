"""Project 01: one server, one client, and the loop between them and a model."""

import asyncio
from typing import Any

from mcp import Client, StdioServerParameters

from shelf.agent.loop import run_loop
from shelf.agent.models import Model, open_model
from shelf.agent.replies import build_request, fetch_reply
from shelf.host.results import Result
from shelf.host.tool import Json, api_tool
from shelf.toys import toy
from shelf.workbook.display import trace

MODEL = "practice"
MAX_TURNS = 5


async def plain_loop(model: Model, client: Client, question: str) -> list[Json]:
    """A whole host, on the two SDKs alone. `model.client` is an `anthropic.AsyncAnthropic`."""
    tools: list[Any] = [
        {"name": tool.name, "description": tool.description or "", "input_schema": tool.input_schema}
        for tool in (await client.list_tools()).tools
    ]
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(MAX_TURNS):
        reply = await model.client.messages.create(
            model=model.id, max_tokens=4096, tools=tools, messages=messages
        )
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            break
        answers = []
        for block in reply.content:  # every call, not only the first
            if block.type == "tool_use":
                result = await client.call_tool(block.name, block.input)
                text = "\n".join(part.text for part in result.content if part.type == "text")
                answer = {"type": "tool_result", "tool_use_id": block.id, "content": text}
                answers.append(answer | {"is_error": result.is_error})
        messages.append({"role": "user", "content": answers})
    return messages


async def loop_in_pieces(model: Model, client: Client, question: str) -> list[Json]:
    """The same host, from the functions that you write in the exercises. Later projects build on these."""
    listed = (await client.list_tools()).tools
    tools = [api_tool(tool.name, tool.description, tool.input_schema) for tool in listed]

    async def ask_model(messages: list[Json]) -> Json:
        return await fetch_reply(model, build_request(model, messages, tools))

    in_order = asyncio.Lock()  # two writes at once on one server can lose one of them

    async def run_tool(call: Json) -> Result:
        async with in_order:
            return Result.from_mcp(await client.call_tool(call["name"], call["input"]))

    messages: list[Json] = [{"role": "user", "content": question}]
    await run_loop(messages, ask_model, run_tool, MAX_TURNS)  # which calls answer_calls
    return messages


async def main(model: Model) -> None:
    entry = toy("cookie-jar")  # the command that starts servers/cookie_jar.py
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])
    async with Client(server) as client:
        print("The plain loop:")
        print(trace(await plain_loop(model, client, "Encode 'hello' and add 3 cookies to the jar.")))
        print("\nThe loop in pieces:")
        print(trace(await loop_in_pieces(model, client, "Decode 'khoor' and eat 1 cookie.")))


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
