"""The finished host behind the grader's contract, on its public names alone."""

import asyncio
import json
import os
import sys

from shelf import Conversation, Gate, Host, ShelfError, open_model


async def take(line, host, conversation):
    match line.split(maxsplit=2):
        case ["/tools"]:
            for tool in host.public_tool_list():
                print(tool.name, tool.server_ids)
        case ["/call", name, arguments]:
            print((await host.call(name, json.loads(arguments))).text)
        case [_, *_]:
            answer = await conversation.ask(line.strip())
            print(answer.problem or answer.text)


async def main(config, question=None):
    url = os.environ["ANTHROPIC_BASE_URL"]
    async with Host.from_config(config) as host, open_model("any", url) as model:
        for id, server in host.servers.items():
            if server.state != "up":
                print(id, server.reason, file=sys.stderr)
        conversation = Conversation(host, model, gate=Gate(host, allow=["*"]))
        for line in [question] if question else sys.stdin:
            try:
                await take(line, host, conversation)
            except ShelfError as error:
                print(error, file=sys.stderr)


asyncio.run(main(*sys.argv[1:]))
