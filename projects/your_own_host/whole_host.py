"""An MCP host in one file, on the `mcp` and `anthropic` packages alone.

Run it as: python host.py CONFIG [QUESTION]. With no question, it holds a chat.
If the config has "rules", it asks before a call. With none, every call runs.
"""

import argparse
import asyncio
import hashlib
import json
import operator
import os
import re
import shlex
import sys
import threading
import webbrowser
from collections import Counter
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from anthropic import AsyncAnthropic, BadRequestError
from anthropic.types import ToolUseBlock
from mcp import Client, StdioServerParameters, types
from mcp.client.oauth import BrowserAuth, FileOAuthStore

MODEL = "practice"  # free, from `shelf model`. Put the id of a Claude model here, and you pay for it
MAX_TURNS = 20
CONNECT_SECONDS = 30
CALL_SECONDS = 120
SIGN_IN_SECONDS = 300
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # all that the API takes
KNOWN_KEYS = {"type", "command", "args", "env", "url", "connectTimeout", "includeTools", "excludeTools"}
KNOWN_KEYS |= {"oauth"}  # for signing in
STRICTEST_FIRST = ["deny", "ask", "allow"]
COMPARISONS = {"is": operator.eq, ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
STATE = Path(os.environ.get("SHELF_HOME") or "~/.plain-host").expanduser()  # what outlasts a run
SEARCH = {
    "name": "search_tools",  # no server's tool has this name, since it has no "__"
    "description": "Search for tools that can do a task. Most are out of view until a search finds them.",
    "input_schema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
}
READ = types.Tool(
    name="resources/read",
    description="Read a resource of this server by its URI, such as one that its tools link to.",
    input_schema={"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]},
)

model = AsyncAnthropic()  # it reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
unavailable: list[str] = []  # the servers that did not start
options = argparse.Namespace()  # from the command line
settings: dict[str, Any] = {}  # the config file
typed: asyncio.Queue[str] = asyncio.Queue()  # lines of stdin
asking = asyncio.Lock()
deadlines: dict[str, asyncio.Timeout] = {}  # for each server: of its start, or of its latest call
Json = dict[str, Any]


class Route(NamedTuple):
    server_id: str
    client: Client
    tool: Any  # a types.Tool or, in `prompts`, a types.Prompt


Routes = dict[str, Route]  # the name that the model sees -> where a call to it goes
prompts: Routes = {}  # kept as tools are, so that one function can resolve a name of either kind


def explain(error: BaseException) -> str:
    """The words of the real error, which the SDK wraps in groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


async def ask(question: str) -> str:
    """Like `input`, but on stderr, and the servers are served meanwhile. Raises EOFError as it does."""
    print(question, end="", file=sys.stderr, flush=True)
    hand_over = asyncio.get_running_loop().call_soon_threadsafe
    # Not asyncio.to_thread: after Ctrl-C, Python would wait for that thread, and so for Enter.
    threading.Thread(target=lambda: hand_over(typed.put_nowait, sys.stdin.readline()), daemon=True).start()
    if line := await typed.get():
        return line.strip()
    raise EOFError


def postpone(server_id: str, seconds: float | None) -> None:
    """Move a server's deadline, or lift it. The time that a person takes is not the server's."""
    when = None if seconds is None else asyncio.get_running_loop().time() + seconds
    with suppress(KeyError, RuntimeError):  # nothing is waiting for that server
        deadlines[server_id].reschedule(when)


async def answer_question(server_id: str, _: object, form: Any) -> types.ElicitResult:
    """Put a server's form to the person, a field at a time. The model hears nothing of it."""
    fields, required = form.requested_schema["properties"], form.requested_schema.get("required", [])
    async with asking:  # a server may send several at once
        postpone(server_id, None)
        print(f"{server_id} asks: {form.message!r}", file=sys.stderr)  # !r disarms control codes
        try:
            content = {}
            for name, field in fields.items():
                if line := await ask(f"  {name!r} {field}, or Enter for no answer: "):
                    content[name] = line if field.get("type") == "string" else json.loads(line)
            if set(required) <= set(content) and (content or await ask("  Agree? [y/N] ") == "y"):
                return types.ElicitResult(action="accept", content=content)
        except (EOFError, ValueError) as error:  # an answer that we made up would pass for consent
            print(f"Declined: {explain(error)}", file=sys.stderr)
        finally:
            postpone(server_id, CALL_SECONDS)
    return types.ElicitResult(action="decline")


def sign_in(server_id: str, entry: Json) -> BrowserAuth:
    """What answers a 401. The SDK takes OAuth's steps, and sends each token to its own server alone."""

    async def open_url(url: str) -> None:
        postpone(server_id, SIGN_IN_SECONDS)
        print(f"To sign in to {server_id}, open {url}", file=sys.stderr)
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some browsers block

    document = entry.get("oauth", {}).get("clientMetadataUrl")  # without one, the host registers itself
    store = FileOAuthStore(STATE, encryption_key=None)  # so that the next run can renew the token too
    return BrowserAuth("My host", open_url=open_url, client_metadata_url=document, store=store)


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


def make_client(server_id: str, entry: Json) -> Client:
    if unknown := entry.keys() - KNOWN_KEYS:  # it may be a restriction, and ignoring it would offer too much
        raise ValueError(f"this host does not understand {sorted(unknown)}")
    if any(isinstance(entry.get(key), str) for key in ("includeTools", "excludeTools")):
        raise ValueError("includeTools and excludeTools take lists")  # or each letter would be a glob
    forms: Json = {
        "elicitation_callback": partial(answer_question, server_id),
        "elicitation_capabilities": types.ElicitationCapability(),  # forms only, and no visits to URLs
    }
    if "url" in entry:
        # Without the flag, a network error cancels the task that holds the client, and not just one call.
        return Client(entry["url"], keep_open_on_network_error=True, auth=sign_in(server_id, entry), **forms)
    env = entry.get("env")  # a server inherits little more than PATH, so its token has to be handed over
    process = StdioServerParameters(command=entry["command"], args=entry.get("args", []), env=env)
    return Client(process, **forms)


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
        async with asyncio.timeout(entry.get("connectTimeout", CONNECT_SECONDS)) as deadlines[server_id]:
            client = await stack.enter_async_context(make_client(server_id, entry))
            tools = await list_tools(client)
            if client.server_capabilities.prompts:
                for prompt in (await client.list_prompts()).prompts:
                    prompts[offered_name(server_id, prompt.name)] = Route(server_id, client, prompt)
    except Exception as error:  # not BaseException: Ctrl-C must still stop everything
        print(f"{server_id} is unavailable: {explain(error)}", file=sys.stderr)
        unavailable.append(server_id)
        return {}
    if client.server_capabilities.resources:
        tools.append(READ)  # as one more of its tools, a read is named, hidden and routed like the rest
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


def applies(rule: Json, arguments: Json) -> bool:
    """Whether every test of a rule holds. Raises if one can't be evaluated."""
    for name, tests in rule.get("when", {}).items():
        for comparison, wanted in (tests if isinstance(tests, dict) else {"is": tests}).items():
            kinds = {type(arguments[name]), type(wanted)}
            if len(kinds) > 1 and kinds != {int, float}:  # "500" is not 500 to us, but may be to the server
                raise TypeError(f"{name} can't be compared with {wanted!r}")
            if not COMPARISONS[comparison](arguments[name], wanted):
                return False
    return True


def decide(route: Route, arguments: Json) -> str | None:
    """The verdict of the strictest rule that applies, if any does. Annotations play no part."""
    verdicts = []
    for rule in settings["rules"]:
        fits_server = fnmatchcase(route.server_id, rule.get("server", "*"))
        fits_tool = fnmatchcase(route.tool.name, rule.get("tool", "*"))
        try:
            if fits_server and fits_tool and applies(rule, arguments):
                verdicts.append(rule["then"])
        except (KeyError, TypeError) as error:
            print(f"Denied, since the rule {rule} can't be checked: {error!r}", file=sys.stderr)
            return "deny"
    return min(verdicts, key=STRICTEST_FIRST.index, default=None)


async def is_allowed(call: ToolUseBlock, route: Route) -> bool:
    """Whether the config or the person lets this call run."""
    if "rules" not in settings:
        return True
    if (verdict := decide(route, call.input)) in ("allow", "deny"):
        return verdict == "allow"
    # An "always" is a file that is named after all that was approved, so any change makes it lapse.
    server = [route.server_id, settings["mcpServers"][route.server_id], os.getcwd()]
    approved = json.dumps([server, route.tool.model_dump()], sort_keys=True)
    pin = STATE / f"always-{hashlib.sha256(approved.encode()).hexdigest()}"
    if verdict is None and pin.exists():  # a rule that says ask means every time
        return True
    with suppress(EOFError):  # with nobody there, the answer is no
        choices = "y/N" if verdict else "y/a/N"
        choice = await ask(f"Allow {call.name} {json.dumps(call.input)}? [{choices}] ")
        if choice == "a" and verdict is None:
            pin.write_text(call.name, encoding="utf-8")
        return choice in ("y", "a")
    return False


def search(query: str, routes: Routes) -> list[Json]:
    """References to the five tools that best fit a query. The fewer tools have a word, the more it counts."""
    word = re.compile(r"[^\W_]+")  # letters and digits, so read_file is two words
    wanted = set(word.findall(query.lower()))
    texts = {name: f"{name} {route.tool.description or ''}" for name, route in sorted(routes.items())}
    shared = {name: wanted.intersection(word.findall(text.lower())) for name, text in texts.items()}
    holders = Counter(each for found in shared.values() for each in found)  # how many tools have each word
    scores = Counter({name: sum(1 / holders[each] for each in found) for name, found in shared.items()})
    return [{"type": "tool_reference", "tool_name": name} for name, score in scores.most_common(5) if score]


async def call_tool(route: Route, arguments: Json) -> types.CallToolResult:
    """Send one call, the model's or the person's, under a deadline."""
    async with asyncio.timeout(CALL_SECONDS) as deadlines[route.server_id]:
        if route.tool is READ:
            contents = (await route.client.read_resource(arguments["uri"])).contents
            return types.CallToolResult(content=[types.EmbeddedResource(resource=each) for each in contents])
        return await route.client.call_tool(route.tool.name, arguments)


async def answer_call(call: ToolUseBlock, routes: Routes) -> Json:
    """Run one call, and give its result. A failure is one too: the model can read it and try another way."""
    answer = {"type": "tool_result", "tool_use_id": call.id}
    if call.name == SEARCH["name"]:
        return answer | {"content": search(str(call.input.get("query")), routes) or "No tool matches."}
    if call.name not in routes:  # a model can write any name, offered or not
        return answer | {"content": f"There is no tool called {call.name}.", "is_error": True}
    route = routes[call.name]
    if not await is_allowed(call, route):
        return answer | {"content": f"{call.name} was not allowed, and has not run.", "is_error": True}
    try:
        result = await call_tool(route, call.input)
    except Exception as error:  # the server died, stalled or refused. Don't try again: it may have acted
        return answer | {"content": f"{call.name} failed: {explain(error)}", "is_error": True}
    return answer | {"content": to_blocks(result) or "(no output)", "is_error": result.is_error}


def drop_thinking(messages: list[Json]) -> None:
    """Thinking is bound to all that came before it, so after an edit the API would refuse it."""
    for message in messages:
        if message["role"] == "assistant":
            kept = [block for block in message["content"] if "thinking" not in block["type"]]
            message["content"] = kept or [{"type": "text", "text": "(blank)"}]


def blocks_of(holder: Json, kind: str) -> list[Json]:
    content = holder["content"]
    return [] if isinstance(content, str) else [block for block in content if block["type"] == kind]


def make_room(messages: list[Json]) -> None:
    """Drop the older half of the requests or, if the latest outweighs them all, halve its longest result."""
    # A request starts at each user message that holds no results.
    starts = [n for n, m in enumerate(messages) if m["role"] == "user" and not blocks_of(m, "tool_result")]
    past, latest = messages[: starts[-1]], messages[starts[-1] :]
    results = [result for message in latest for result in blocks_of(message, "tool_result")]
    longest = max(results, key=lambda result: len(str(result)), default={})
    if len(str(longest)) > 1000 and len(str(latest)) > len(str(past)):
        text = "\n".join(block["text"] for block in blocks_of(longest, "text"))
        longest["content"] = [{"type": "text", "text": f"{text[: len(text) // 2]}\n(The host cut the rest.)"}]
    elif past:
        del messages[: starts[len(starts) // 2]]  # whole requests, so no result is parted from its call
    else:
        raise RuntimeError("this request alone is too long for the model")
    drop_thinking(messages)


async def ask_model(messages: list[Any], tools: list[Any]) -> Any:
    """The model's next reply. Only the API knows how much fits, so the history is trimmed when it refuses."""
    while True:
        try:
            return await model.messages.create(model=MODEL, max_tokens=8192, tools=tools, messages=messages)
        except BadRequestError as error:
            if not re.search("too long|context (limit|size|window|length)", error.message):
                raise
        make_room(messages)
        print("The history was too long, so the model no longer sees all of it.", file=sys.stderr)


def history_file() -> Path:
    return STATE / f"history-{hashlib.sha256(os.fsencode(options.config.resolve())).hexdigest()[:16]}.json"


def save(messages: list[Json]) -> None:
    draft = history_file().with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps({"version": 1, "messages": messages}), encoding="utf-8")
    draft.replace(history_file())  # in one step, so that a crash never leaves half a file


def earlier_messages() -> list[Json]:
    """The history to start from. A call that was cut short already has its result in there."""
    messages = json.loads(history_file().read_bytes())["messages"] if options.resume else []
    drop_thinking(messages)  # the tools may have changed since
    return messages


async def converse(messages: list[Any], routes: Routes) -> None:
    """Ask the model, run what it calls and tell it what happened, until it answers. Print that."""
    tools: list[Any] = [
        {"name": name, "description": route.tool.description or "", "input_schema": route.tool.input_schema}
        for name, route in sorted(routes.items())  # in one order, whichever server was ready first
    ]
    if options.search:  # all are declared now, since changing `tools` later would void the model's thinking
        tools = [SEARCH, *(tool | {"defer_loading": True} for tool in tools)]
    calls_made = tokens = 0
    for _ in range(MAX_TURNS):  # a model can go on calling for ever, and each turn is paid for
        save(messages)
        reply = await ask_model(messages, tools)
        # The API remembers nothing. It needs its own reply back, whole: thinking and all.
        messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        if reply.stop_reason != "tool_use":
            print("".join(block.text for block in reply.content if block.type == "text"))
            if reply.stop_reason != "end_turn" or not reply.content:  # cut short, refused or empty
                raise RuntimeError(f"the model gave no whole answer, and stopped with {reply.stop_reason}")
            save(messages)
            return
        calls = [block for block in reply.content if block.type == "tool_use"]
        calls_made += len(calls)
        tokens += reply.usage.input_tokens + reply.usage.output_tokens
        if calls_made > options.max_calls or tokens >= options.max_tokens:
            raise RuntimeError(f"the budget is spent: {tokens} tokens, and {calls_made} calls asked for")
        # What the file says of a call until it has a result. A crash leaves it there, so none is sent again.
        unknown = {"type": "tool_result", "content": "The host stopped. This may have run.", "is_error": True}
        results = [unknown | {"tool_use_id": call.id} for call in calls]
        messages.append({"role": "user", "content": results})
        # One at a time, in the order written. Of two edits at once to one file, a server may keep just one.
        for number, call in enumerate(calls):
            save(messages)
            results[number] = await answer_call(call, routes)
    raise RuntimeError(f"the model was still calling tools after {MAX_TURNS} turns")


def resolve(name: str, routes: Routes) -> Route:
    """The one tool that a person means by TOOL or SERVER::TOOL."""
    found = [r for r in routes.values() if name in (r.tool.name, f"{r.server_id}::{r.tool.name}")]
    if not found:
        raise LookupError("no server has it")
    # A server that is down may have one too, and what a name means must not depend on which are up.
    holders = sorted(route.server_id for route in found) + unavailable
    if name == found[0].tool.name and len(holders) > 1:
        raise LookupError(f"it could be on {' or '.join(holders)}. Say which, as SERVER::{name}")
    return found[0]


async def fill_in(line: str) -> list[Json]:
    """The messages of the prompt in /prompt NAME KEY=VALUE ..., or none if it can't be had."""
    try:
        _, name, *pairs = shlex.split(line)
        _, client, prompt = resolve(name, prompts)
        async with asyncio.timeout(CALL_SECONDS):
            result = await client.get_prompt(prompt.name, dict(pair.split("=", 1) for pair in pairs))
    except Exception as error:
        print(f"{line} failed: {explain(error)}", file=sys.stderr)
        return []
    parts = [(message.role, types.CallToolResult(content=[message.content])) for message in result.messages]
    return [{"role": role, "content": to_blocks(part)} for role, part in parts]


async def run_command(line: str, routes: Routes) -> None:
    """Carry out a command of the person's. The model hears nothing of it."""
    match line.split(maxsplit=2):
        case ["/tools"]:
            for name in sorted({route.tool.name for route in routes.values()}):
                print(name, sorted(route.server_id for route in routes.values() if route.tool.name == name))
        case ["/call", name, arguments]:
            try:
                result = await call_tool(resolve(name, routes), json.loads(arguments))
                print(*(block.get("text", "[an image]") for block in to_blocks(result)), sep="\n")
            except Exception as error:  # a slip in typing must not end the chat
                print(f"{name} failed: {explain(error)}", file=sys.stderr)
        case _:
            print('Type /tools, /call TOOL {"key": "value"} or /prompt NAME key=value', file=sys.stderr)


async def chat(routes: Routes) -> None:
    messages = earlier_messages()
    with suppress(EOFError):  # the end of input ends the chat
        while True:
            line = await ask("you> ")
            if line.startswith("/prompt "):
                if filled := await fill_in(line):
                    messages += filled
                    await converse(messages, routes)
            elif line.startswith("/"):
                await run_command(line, routes)
            elif line:
                messages.append({"role": "user", "content": line})
                await converse(messages, routes)


async def main(config: Path, question: str = "") -> None:
    settings.update(json.loads(config.read_bytes()))
    servers = settings["mcpServers"]
    for rule in settings.get("rules", []):  # with "tool" misspelled, a rule would allow every tool
        if rule.keys() - {"server", "tool", "when", "then"} or rule.get("then") not in STRICTEST_FIRST:
            raise ValueError(f"this host does not understand the rule {rule}")
    STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
    routes: Routes = {}
    ready = {server_id: asyncio.Event() for server_id in servers}
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as owners:  # leaving it waits until every server has been shut down
        for server_id, entry in servers.items():
            owners.create_task(own_connection(server_id, entry, routes, ready[server_id], stop))
        for server_id in servers:  # all are starting by now, so this takes as long as the slowest
            await ready[server_id].wait()
        if question:
            await converse([*earlier_messages(), {"role": "user", "content": question}], routes)
        else:
            await chat(routes)
        stop.set()  # after an error, the group cancels the owners instead


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("question", nargs="?", default="")
    parser.add_argument("--max-calls", type=int, default=100, help="for each request")
    parser.add_argument("--max-tokens", type=int, default=float("inf"), help="for each request")
    parser.add_argument("--search", action="store_true", help="show the model only the tools that it finds")
    parser.add_argument("--continue", action="store_true", dest="resume", help="this config's last chat")
    parser.parse_intermixed_args(namespace=options)
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]  # or a bad byte would hang `ask`
    if MODEL == "practice" and "ANTHROPIC_BASE_URL" not in os.environ:
        sys.exit("The practice model is not running. Run this as: shelf model -- python ...")
    try:
        asyncio.run(main(options.config, options.question))
    except (Exception, KeyboardInterrupt) as error:
        sys.exit(f"Stopped: {explain(error)}")
