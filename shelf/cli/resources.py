"""The commands for what a server offers besides tools: resources, prompts and their completions."""

import asyncio
from typing import Any

from shelf.cli.direct import ANY_SERVER, NO_FILES, DirectOptions, ResultOptions
from shelf.cli.options import Pair
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.person import Person
from shelf.cli.reports import describe, servers_up
from shelf.cli.values import read_address, read_pairs, typed_arguments
from shelf.errors import UsageError
from shelf.host.host import Host
from shelf.host.prompts import with_roles
from shelf.host.resources import Resource
from shelf.host.results import Result, json_of
from shelf.host.tool import Tool
from shelf.text import counted


async def resources(*, options: DirectOptions = ANY_SERVER) -> int:
    """List the resources on the shelf, and the templates that stand for more."""
    async with options.open(None) as host:
        listed, templates = await asyncio.gather(host.resources.listed(), host.resources.templates())
        found = {
            "resources": [resource_as_json(each, "uri") for each in listed],
            "templates": [resource_as_json(each, "uri_template") for each in templates],
        }
        both = f"{counted(len(listed), 'resource')} and {counted(len(templates), 'template')}"
        text = resource_table([*listed, *templates])
        return options.show_listing(host, None, found, text, f"{both} from {servers_up(host)}")


def resource_as_json(resource: Resource, key: str) -> dict[str, Any]:
    about = {name: resource.definition.get(name) for name in ("name", "title", "description")}
    kind = {"mime_type": resource.definition.get("mimeType")}
    return {"server_id": resource.server_id, key: resource.uri} | about | kind


def resource_table(listed: list[Resource]) -> str:
    return columns([(each.server_id, each.uri, each.description) for each in listed])


async def read(uri: str, /, *, watch: bool = False, options: ResultOptions = NO_FILES) -> int:
    """Read one resource.

    Parameters
    ----------
    uri
        A URI such as file:///readme.txt, or a key such as docs::file:///readme.txt.
    watch
        Subscribe, and read it again after each change, until Ctrl-C.
    """
    async with options.open(uri if "::" in uri else None) as host:
        uri, server_id = read_address(uri, options.server_id, host.specs)
        owner = await host.resources.resolve(uri, server_id)
        terminal = Person(host.secrets).call_options

        async def read_once() -> int:
            result = await host.resources.read(uri, server_id=owner, **terminal)
            contents = list(map(json_of, result.raw.contents)) if result.raw and options.as_json else []
            more = {"server_id": owner, "uri": uri, "contents": contents}
            return options.show_result(result, more, end="\n" if watch else "")

        if not watch:
            return await read_once()
        changed = asyncio.Event()
        # Before the first read, so that no change falls between the two.
        async with host.resources.watch(uri, lambda _: changed.set(), server_id=owner):
            if status := await read_once():
                return status
            err("Watching for changes. Ctrl-C stops.", "dim")
            report_states(host, owner)
            while True:
                await changed.wait()
                changed.clear()
                await read_once()


def report_states(host: Host, server_id: str) -> None:
    """Silence must not pass for "no change" while the server is away."""
    state = "up"

    def on_change() -> None:
        nonlocal state
        before, state = state, host.servers[server_id].state
        if state not in (before, "stopped"):
            err(f"{server_id}: {state}", "yellow")

    host.on_change(on_change)


async def prompts(name: str | None = None, /, *, options: DirectOptions = ANY_SERVER) -> int:
    """List the prompts on the shelf.

    Parameters
    ----------
    name
        Show this prompt's description and arguments.
    """
    async with options.open(name) as host:
        listed = await host.prompts.listed()
        text = prompt_table(listed)
        if name is not None:
            twins = {full: each for full, each in listed.items() if name in (each.name, each.key, full)}
            listed = twins or {name: await host.prompts.resolve(name, options.server_id)}
            text = "\n\n".join(describe(full, each) for full, each in listed.items())
        found = {"prompts": [prompt_as_json(full, each) for full, each in listed.items()]}
        total = f"{counted(len(listed), 'prompt')} from {servers_up(host)}"
        return options.show_listing(host, name, found, text, total)


def prompt_as_json(name: str, prompt: Tool) -> dict[str, Any]:
    schema = prompt.input_schema
    return {
        "name": name,
        "server_id": prompt.server_id,
        "prompt": prompt.name,
        "description": prompt.description,
        "arguments": [
            {"name": key, "description": about["description"], "required": key in schema["required"]}
            for key, about in schema["properties"].items()
        ],
    }


def prompt_table(listed: dict[str, Tool]) -> str:
    def arguments(schema: dict[str, Any]) -> str:
        return " ".join(key if key in schema["required"] else f"[{key}]" for key in schema["properties"])

    return columns([(name, arguments(each.input_schema), each.description) for name, each in listed.items()])


async def prompt(name: str, /, *pairs: Pair, options: ResultOptions = NO_FILES) -> int:
    """Fill in one prompt and print its messages. No model is asked.

    Parameters
    ----------
    name
        A bare name such as review, or a full one such as docs__review.
    pairs
        The arguments.
    """
    typed = read_pairs(pairs)
    async with options.open(name) as host:
        found = await host.prompts.resolve(name, options.server_id)
        result = await fill_in(host, found, typed, **Person(host.secrets).call_options)
        messages = result.raw.messages if result.raw else []
        more = {"server_id": found.server_id, "prompt": found.name, "messages": list(map(json_of, messages))}
        return options.show_result(with_roles(result), more)


async def fill_in(host: Host, prompt: Tool, typed: dict[str, str], **options: Any) -> Result:
    typed_arguments(prompt, typed)  # for its warnings: a prompt takes only text
    if missing := [key for key in prompt.input_schema["required"] if key not in typed]:
        raise UsageError(f"Prompt '{prompt.name}' needs {' '.join(f'{key}=VALUE' for key in missing)}.")
    return await host.prompts.fill(prompt, typed, **options)


async def complete(name: str, /, *pairs: Pair, options: DirectOptions = ANY_SERVER) -> None:
    """Ask a server what an argument of a prompt, or a variable of a template, could be.

    Parameters
    ----------
    name
        A prompt's name, or a template such as 'notes://{topic}'.
    pairs
        The last is the one to complete, as far as you have typed it. Any before it are already chosen.
    """
    known = read_pairs(pairs)
    if not known:
        raise UsageError("Say what to complete, as KEY=START. For every value, end at the = sign.")
    argument, start = known.popitem()
    is_template, server_id = "{" in name, options.server_id
    async with options.open(None if is_template and "::" not in name else name) as host:
        if is_template:
            name, server_id = read_address(name, server_id, host.specs)
        source = host.resources if is_template else host.prompts
        values = await source.complete(name, argument, start, server_id=server_id, known=known)
    if options.as_json:
        out_json({"values": values})
    elif values:
        out("\n".join(values))
    else:
        err("The server suggests nothing.", "dim")
