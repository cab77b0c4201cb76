"""An MCP host in one file, on the `mcp` and `anthropic` packages alone.

Run it as: python host.py CONFIG QUESTION
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from anthropic import AsyncAnthropic
from mcp import Client, StdioServerParameters

MODEL = "practice"  # free, from `shelf model`. Put the id of a Claude model here, and you pay for it

Json = dict[str, Any]


def make_client(entry: Json) -> Client:
    return Client(StdioServerParameters(command=entry["command"], args=entry.get("args", [])))


async def converse(question: str, client: Client) -> None:
    tools: list[Any] = [
        {"name": tool.name, "description": tool.description or "", "input_schema": tool.input_schema}
        for tool in (await client.list_tools()).tools
    ]
    messages: list[Any] = [{"role": "user", "content": question}]
    async with AsyncAnthropic() as model:  # it reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
        reply = await model.messages.create(model=MODEL, max_tokens=4096, tools=tools, messages=messages)
        print("".join(block.text for block in reply.content if block.type == "text"))


async def main(config: Path, question: str) -> None:
    servers = json.loads(config.read_bytes())["mcpServers"]
    [entry] = servers.values()
    async with make_client(entry) as client:
        await converse(question, client)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
