"""The demo's baseline: its two cipher servers and one request, on the bare SDKs, one step after another."""

import asyncio
import sys

import httpx2
from anthropic import AsyncAnthropic
from mcp import Client, StdioServerParameters

from shelf import practice, toys


async def encode_on(server_id: str) -> None:
    script = StdioServerParameters(
        command=sys.executable, args=[str(toys.script(server_id))], env=toys.ENVIRONMENT
    )
    async with Client(script) as client:
        await client.list_tools()
        print(await client.call_tool("secret_code", {"message": "hello"}))


async def main() -> None:
    offline = httpx2.AsyncClient(transport=practice.transport())
    async with AsyncAnthropic(
        api_key="fake", base_url="http://practice.invalid", http_client=offline
    ) as model:
        await model.messages.create(
            model="practice", max_tokens=99, messages=[{"role": "user", "content": "Hello"}]
        )
    await encode_on("cookie-jar")
    await encode_on("toolbox")


asyncio.run(main())
