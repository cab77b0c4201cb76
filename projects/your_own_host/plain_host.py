"""An MCP host in one file, on the `mcp` and `anthropic` packages alone.

Run it as: python host.py CONFIG [QUESTION]. With no question, it holds a chat.
"""

import asyncio
import hashlib
import json
import os
import re
import signal
import sys
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from anthropic import AsyncAnthropic
from anthropic.types import ToolUseBlock
from mcp import Client, StdioServerParameters, types

MODEL = "practice"  # free, from `shelf model`. Put the id of a Claude model here, and you pay for it
MAX_TURNS = 20
CONNECT_SECONDS = 30
CALL_SECONDS = 120
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # all that the API takes
# Other hosts switch things off with these. Ignoring one would offer more than the config means to.
FOREIGN_KEYS = "disabled enabled tools allowedTools disabledTools excludedTools enabled_tools disabled_tools"

model = AsyncAnthropic()  # it reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
unavailable: list[str] = []  # the servers that did not start
Json = dict[str, Any]


class Route(NamedTuple):
    server_id: str
    client: Client
    tool: types.Tool


Routes = dict[str, Route]  # the name that the model sees -> where a call to it goes


def explain(error: BaseException) -> str:
    """The words of the real error, which the SDK wraps in groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def offered_name(server_id: str, tool_name: str) -> str:
    """The model's name for a tool. Two servers may use one name, so the server's id goes in front."""
    name = f"{server_id}__{tool_name}"
    # The first "__" must be ours, or a__b with c would get the same name as a with b__c.
    if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) and name.partition("__")[0] == server_id:
        return name
    # One illegal name fails the whole request. Cleaning can make two names equal; a digest parts them.
    digest = hashlib.sha256(json.dumps([server_id, tool_name]).encode()).hexdigest()[:8]
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:55] + "-" + digest


def is_hidden(tool_name: str, entry: Json) -> bool:
    """Whether the entry hides this tool. Excluding wins, and an empty includeTools includes nothing."""
    included = any(fnmatchcase(tool_name, glob) for glob in entry.get("includeTools", ["*"]))
    excluded = any(fnmatchcase(tool_name, glob) for glob in entry.get("excludeTools", []))
    return excluded or not included


def make_client(entry: Json) -> Client:
    if unknown := entry.keys() & FOREIGN_KEYS.split():
        raise ValueError(f"this host does not understand {sorted(unknown)}")
    if any(isinstance(entry.get(key), str) for key in ("includeTools", "excludeTools")):
        raise ValueError("includeTools and excludeTools take lists")  # or each letter would be a glob
    if "url" in entry:
        # Without the flag, a network error cancels the task that holds the client, and not just one call.
        return Client(entry["url"], keep_open_on_network_error=True)
    env = entry.get("env")  # a server inherits little more than PATH, so its token has to be handed over
    return Client(StdioServerParameters(command=entry["command"], args=entry.get("args", []), env=env))


async def list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor is not None:  # even "" is a cursor
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def connect(server_id: str, entry: Json, stack: AsyncExitStack) -> Routes:
    """Start one server, and give the routes to its tools. It runs until the stack closes."""
    try:
        async with asyncio.timeout(entry.get("connectTimeout", CONNECT_SECONDS)):
            client = await stack.enter_async_context(make_client(entry))
            tools = await list_tools(client)
    except Exception as error:  # not BaseException: Ctrl-C must still stop everything
        print(f"{server_id} is unavailable: {explain(error)}", file=sys.stderr)
        unavailable.append(server_id)
        return {}
    # A hidden tool gets no route, so it can be neither seen nor called.
    tools = [tool for tool in tools if not is_hidden(tool.name, entry)]
    return {offered_name(server_id, tool.name): Route(server_id, client, tool) for tool in tools}


async def own_connection(
    server_id: str, entry: Json, routes: Routes, ready: asyncio.Event, stop: asyncio.Event
) -> None:
    """Connect, and stay until `stop`. The task that enters a Client must be the one that leaves it."""
    async with AsyncExitStack() as stack:
        routes.update(await connect(server_id, entry, stack))
        ready.set()
        await stop.wait()


def to_blocks(result: types.CallToolResult) -> list[Json]:
    """A result's parts, as the API takes them. What it can't take is named, never dropped."""
    blocks: list[Json] = []
    for part in result.content:
        if part.type == "text":
            blocks.append({"type": "text", "text": part.text if part.text.strip() else "(blank)"})
        elif part.type == "image" and part.mime_type in IMAGE_TYPES:
            source = {"type": "base64", "media_type": part.mime_type, "data": part.data}
            blocks.append({"type": "image", "source": source})
        elif part.type == "resource_link":
            blocks.append({"type": "text", "text": f"A link to {part.uri}"})
        elif part.type == "resource" and isinstance(part.resource, types.TextResourceContents):
            blocks.append({"type": "text", "text": f"{part.resource.uri}:\n{part.resource.text}"})
        else:
            blocks.append({"type": "text", "text": f"(The host left out this {part.type}.)"})
    if not blocks and result.structured_content is not None:  # where there are parts, they repeat it
        blocks.append({"type": "text", "text": json.dumps(result.structured_content)})
    return blocks


async def answer_call(call: ToolUseBlock, routes: Routes) -> Json:
    """Run one call, and give its result. A failure is one too: the model can read it and try another way."""
    answer = {"type": "tool_result", "tool_use_id": call.id}
    if call.name not in routes:  # a model can write any name, offered or not
        return answer | {"content": f"There is no tool called {call.name}.", "is_error": True}
    route = routes[call.name]
    try:
        result = await route.client.call_tool(route.tool.name, call.input, read_timeout_seconds=CALL_SECONDS)
    except Exception as error:  # the server died, stalled or refused. Don't try again: it may have acted
        return answer | {"content": f"{call.name} failed: {explain(error)}", "is_error": True}
    return answer | {"content": to_blocks(result) or "(no output)", "is_error": result.is_error}


async def converse(messages: list[Any], routes: Routes) -> None:
    """Ask the model, run what it calls and tell it what happened, until it answers. Print that."""
    tools: list[Any] = [
        {"name": name, "description": route.tool.description or "", "input_schema": route.tool.input_schema}
        for name, route in sorted(routes.items())  # in one order, whichever server was ready first
    ]
    for _ in range(MAX_TURNS):  # a model can go on calling for ever, and each turn is paid for
        reply = await model.messages.create(model=MODEL, max_tokens=8192, tools=tools, messages=messages)
        # The API remembers nothing. It needs its own reply back, whole: thinking and all.
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            print("".join(block.text for block in reply.content if block.type == "text"))
            if reply.stop_reason != "end_turn" or not reply.content:  # cut short, refused or empty
                raise RuntimeError(f"the model gave no whole answer, and stopped with {reply.stop_reason}")
            return
        calls = [block for block in reply.content if block.type == "tool_use"]
        # One at a time, in the order written. Of two edits at once to one file, a server may keep just one.
        messages.append({"role": "user", "content": [await answer_call(call, routes) for call in calls]})
    raise RuntimeError(f"the model was still calling tools after {MAX_TURNS} turns")


def resolve(name: str, routes: Routes) -> Route:
    """The one tool that a person means by TOOL or SERVER::TOOL."""
    found = [r for r in routes.values() if name in (r.tool.name, f"{r.server_id}::{r.tool.name}")]
    if not found:
        raise LookupError("there is no such tool")
    # A server that is down may have one too, and what a name means must not depend on which are up.
    holders = sorted(route.server_id for route in found) + unavailable
    if name == found[0].tool.name and len(holders) > 1:
        raise LookupError(f"it could be on {' or '.join(holders)}. Say which, as SERVER::{name}")
    return found[0]


async def run_command(line: str, routes: Routes) -> None:
    """Carry out a command of the person's. The model hears nothing of it."""
    match line.split(maxsplit=2):
        case ["/tools"]:
            for name in sorted({route.tool.name for route in routes.values()}):
                print(name, sorted(route.server_id for route in routes.values() if route.tool.name == name))
        case ["/call", name, arguments]:
            try:
                _, client, tool = resolve(name, routes)
                result = await client.call_tool(tool.name, json.loads(arguments), CALL_SECONDS)
                print(*(block.get("text", "[an image]") for block in to_blocks(result)), sep="\n")
            except Exception as error:  # a slip in typing must not end the chat
                print(f"{name} failed: {explain(error)}", file=sys.stderr)
        case _:
            print('The commands are /tools and /call TOOL {"key": "value"}', file=sys.stderr)


async def chat(routes: Routes) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or Ctrl-C would wait for the next line
    messages: list[Any] = []
    with suppress(EOFError):  # the end of input ends the chat
        while True:
            line = input("you> ").strip()
            if line.startswith("/"):
                await run_command(line, routes)
            elif line:
                messages.append({"role": "user", "content": line})
                await converse(messages, routes)


async def main(config: Path, question: str = "") -> None:
    servers = json.loads(config.read_bytes())["mcpServers"]
    routes: Routes = {}
    ready = {server_id: asyncio.Event() for server_id in servers}
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as owners:  # leaving it waits until every server has been shut down
        for server_id, entry in servers.items():
            owners.create_task(own_connection(server_id, entry, routes, ready[server_id], stop))
        for server_id in servers:  # all are starting by now, so this takes as long as the slowest
            await ready[server_id].wait()
        if question:
            await converse([{"role": "user", "content": question}], routes)
        else:
            await chat(routes)
        stop.set()  # after an error, the group cancels the owners instead


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    if MODEL == "practice" and "ANTHROPIC_BASE_URL" not in os.environ:
        sys.exit("The practice model is not running. Run this as: shelf model -- python ...")
    try:
        asyncio.run(main(Path(sys.argv[1]), *sys.argv[2:]))
    except (Exception, KeyboardInterrupt) as error:
        sys.exit(f"Stopped: {explain(error)}")
