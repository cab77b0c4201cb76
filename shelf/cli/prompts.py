"""The `shelf prompts`, `shelf prompt` and `shelf complete` commands."""

from typing import TYPE_CHECKING, Any

from shelf.cli.direct import Save, at_terminal, open_for, prepare_folder, show_result
from shelf.cli.options import BUNDLED, AsJson, Pair, ServerId, ShelfOptions
from shelf.cli.output import columns, err, out, out_json
from shelf.cli.reports import describe, none_came_up, report_troubles, servers_up, troubles_as_json
from shelf.cli.values import read_address, read_pairs, typed_arguments
from shelf.errors import UsageError
from shelf.text import counted

if TYPE_CHECKING:
    from shelf.host.host import Host
    from shelf.host.results import Result
    from shelf.host.tool import Tool


async def prompts(
    name: str | None = None,
    /,
    *,
    server_id: ServerId = None,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """List the prompts on the shelf.

    Parameters
    ----------
    name
        Show this prompt's description and arguments.
    """
    async with open_for(shelf, name, server_id) as host:
        listed = await host.prompts.listed()
        if name is not None:
            twins = {full: each for full, each in listed.items() if name in (each.name, each.key, full)}
            listed = twins or {name: await host.prompts.resolve(name, server_id)}
        only = server_id or host.registry.named_server(name or "")
        if as_json:
            rows = [prompt_as_json(full, each) for full, each in listed.items()]
            out_json({"prompts": rows} | troubles_as_json(host, only))
        elif name is not None:
            out("\n\n".join(describe(full, each) for full, each in listed.items()))
        else:
            if listed:
                out(prompt_table(listed))
            err(f"\n{counted(len(listed), 'prompt')} from {servers_up(host)}.", "dim")
        report_troubles(host, shelf, only)
        return int(none_came_up(host))


def prompt_as_json(name: str, prompt: "Tool") -> dict[str, Any]:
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


def prompt_table(listed: "dict[str, Tool]") -> str:
    def arguments(schema: dict[str, Any]) -> str:
        return " ".join(key if key in schema["required"] else f"[{key}]" for key in schema["properties"])

    return columns([(name, arguments(each.input_schema), each.description) for name, each in listed.items()])


async def prompt(
    name: str,
    /,
    *pairs: Pair,
    server_id: ServerId = None,
    save: Save = None,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """Fill in one prompt and print its messages. No model is asked.

    Parameters
    ----------
    name
        A bare name such as review, or a full one such as docs__review.
    pairs
        The arguments.
    """
    from shelf.host.prompts import with_roles
    from shelf.host.results import json_of

    typed = read_pairs(pairs)
    prepare_folder(save)
    async with open_for(shelf, name, server_id) as host:
        found = await host.prompts.resolve(name, server_id)
        result = await fill_in(host, found, typed, **at_terminal(host))
        messages = result.raw.messages if result.raw else []
        more = {"server_id": found.server_id, "prompt": found.name, "messages": list(map(json_of, messages))}
        return show_result(with_roles(result), as_json=as_json, save=save, more=more)


async def fill_in(host: "Host", prompt: "Tool", typed: dict[str, str], **options: Any) -> "Result":
    typed_arguments(prompt, typed)  # for its warnings: a prompt takes only text
    if missing := [key for key in prompt.input_schema["required"] if key not in typed]:
        raise UsageError(f"Prompt '{prompt.name}' needs {' '.join(f'{key}=VALUE' for key in missing)}.")
    return await host.prompts.fill(prompt, typed, **options)


async def complete(
    name: str,
    /,
    *pairs: Pair,
    server_id: ServerId = None,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> None:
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
    is_template = "{" in name
    async with open_for(shelf, None if is_template and "::" not in name else name, server_id) as host:
        if is_template:
            name, server_id = read_address(name, server_id, host.specs)
        source = host.resources if is_template else host.prompts
        values = await source.complete(name, argument, start, server_id=server_id, known=known)
    if as_json:
        out_json({"values": values})
    elif values:
        out("\n".join(values))
    else:
        err("The server suggests nothing.", "dim")
