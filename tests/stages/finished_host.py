"""The finished host behind the grader's contract, on its public names alone."""

import argparse
import asyncio
import json
import os
import sys

from shelf import Conversation, Gate, Host, Limits, Saver, ShelfError, Store, open_model

parser = argparse.ArgumentParser()
parser.add_argument("config")
parser.add_argument("question", nargs="?")
parser.add_argument("--max-calls", type=int)
parser.add_argument("--max-tokens", type=int)
parser.add_argument("--search", action="store_true")
parser.add_argument("--continue", action="store_true", dest="resume")
options = parser.parse_args()


async def tell(*words):
    print(*words, file=sys.stderr)


async def ask(*words):
    await tell(*words)
    return (await asyncio.to_thread(sys.stdin.readline)).strip()


async def approve(approval):
    return {"y": "once", "a": "always"}.get(await ask(approval.tool.key, approval.arguments), "no")


async def fill_in(question):
    [(name, field)] = question.schema["properties"].items()
    if typed := await ask(question.message):
        return {name: typed if field["type"] == "string" else json.loads(typed)}


def show(answer):
    print(answer.problem or answer.text)


async def take(line, host, conversation):
    match line.split(maxsplit=2):
        case ["/tools"]:
            for tool in host.public_tool_list():
                print(tool.name, tool.server_ids)
        case ["/call", name, arguments]:
            print((await host.call(name, json.loads(arguments))).text)
        case ["/prompt", name, pairs]:
            prompt = await host.prompts.get(name, dict(pair.split("=") for pair in pairs.split()))
            show(await conversation.ask("", attach=[prompt]))
        case [_, *_]:
            show(await conversation.ask(line.strip()))


async def talk(host, model, saver):
    with open(options.config, encoding="utf-8") as file:
        gate = Gate(host, approve, allow=[] if "rules" in json.load(file) else ["*"])
    limits = Limits(calls=options.max_calls, tokens=options.max_tokens)
    conversation = Conversation(
        host, model, gate=gate, limits=limits, search=options.search, ask_person=fill_in, saver=saver
    )
    if conversation.unfinished:
        show(await conversation.resume())
    for line in [options.question] if options.question else sys.stdin:
        try:
            await take(line, host, conversation)
        except ShelfError as error:
            await tell(error)


async def main():
    url = os.environ["ANTHROPIC_BASE_URL"]
    async with Host.from_config(options.config, open_url=tell) as host, open_model("any", url) as model:
        for id, server in host.servers.items():
            if server.state != "up":
                await tell(id, server.reason)
        with Store() as store:
            latest = store.conversations()[0].id if options.resume else None
            with Saver(store, host, latest) as saver:
                await talk(host, model, saver)


asyncio.run(main())
