"""The host, as the client that MCP's conformance suite runs. The last argument is a scenario's URL."""

import asyncio
import json
import os
import sys

import httpx2

from shelf import Host

CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT") or "{}")
EXAMPLES = {"string": "text", "number": 2, "integer": 2, "boolean": True, "array": [], "object": {}}
# The suite's authorization server knows this id. Nothing fetches it.
METADATA_URL = "https://conformance-test.local/client-metadata.json"


async def follow(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get(url)


def example(schema, names):
    return {name: EXAMPLES.get(schema["properties"][name].get("type"), "text") for name in names}


async def accept(question):
    fields = question.schema.get("properties", {})
    return example(question.schema, [name for name in fields if "default" not in fields[name]])


async def main(url):
    if "client_id" in CONTEXT:
        oauth = {"clientId": CONTEXT["client_id"], "clientSecret": CONTEXT.get("client_secret")}
    else:
        oauth = {"clientMetadataUrl": METADATA_URL}
    async with Host.from_config({"suite": {"url": url, "oauth": oauth}}, open_url=follow) as host:
        if host.servers["suite"].state != "up":
            sys.exit(host.servers["suite"].reason)
        calls = CONTEXT.get("toolCalls") or [
            {
                "name": tool.name,
                "arguments": example(tool.input_schema, tool.input_schema.get("required", [])),
            }
            for tool in host.offered.values()
        ]
        for call in calls:
            await host.dispatch(f"suite__{call['name']}", call.get("arguments"), ask_person=accept)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1]))
