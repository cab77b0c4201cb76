"""A chat's slash commands: one table, which the loop, /help and Tab completion all read."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from shelf.cli.output import columns, err, one_line
from shelf.cli.reports import describe
from shelf.cli.resources import prompt_table, resource_table
from shelf.cli.talk import Talk
from shelf.errors import ShelfError, UsageError
from shelf.host.results import Result
from shelf.host.tool import Tool
from shelf.text import counted, did_you_mean, shown_name

KEYS = [
    ("Tab", "Complete a command, or the name after it."),
    ("Up, Down, Ctrl-R", "Recall or search your earlier lines."),
    ("Esc then Enter", "Start another line of the same message."),
    ("Ctrl-C", "Stop the answer, or clear the line, or leave."),
]


class Quit(Exception):
    """The person asked to leave."""


class Command(NamedTuple):
    takes: str  # in square brackets if it can be left out
    does: str
    run: Callable[[Talk, str], Awaitable[Result | None]]  # gives a prompt, if one is to be sent now
    choices: Callable[[Talk], Awaitable[dict[str, str]]] | None = None  # for Tab, each with a description


async def show_help(talk: Talk, _: str) -> None:
    rows = [(f"{name} {command.takes}", command.does) for name, command in COMMANDS.items()]
    err(columns([*rows, ("", ""), *KEYS] if talk.person.editor else rows))


def offered_tools(talk: Talk) -> Mapping[str, Tool]:
    frozen = talk.conversation.tools
    return talk.host.offered if frozen is None else frozen


async def tool_choices(talk: Talk) -> dict[str, str]:
    return {name: tool.description for name, tool in offered_tools(talk).items()}


async def show_tools(talk: Talk, name: str) -> None:
    tools = offered_tools(talk)
    if not name:
        err(columns(list((await tool_choices(talk)).items())) or "There are no tools on this shelf.")
    elif named := [describe(full, tool) for full, tool in tools.items() if name in (full, tool.name)]:
        err("\n\n".join(named))
    else:
        raise UsageError(f"The model is offered no tool '{shown_name(name)}'.{did_you_mean(name, tools)}")
    if tools != talk.host.offered:
        err("The shelf has changed since this conversation began. /new starts one with its new tools.", "dim")


async def show_servers(talk: Talk, _: str) -> None:
    tools = Counter(tool.server_id for tool in talk.host.offered.values())
    rows = [
        (id, status.state, counted(tools[id], "tool") if status.state == "up" else status.reason or "")
        for id, status in talk.host.servers.items()
    ]
    err(columns(rows) or "There are no servers on this shelf.")


async def show_resources(talk: Talk, _: str) -> None:
    listed = [*await talk.host.resources.listed(), *await talk.host.resources.templates()]
    err(resource_table(listed) or "There are no resources on this shelf.")


async def resource_choices(talk: Talk) -> dict[str, str]:
    listed = await talk.host.resources.listed()
    offers = Counter(each.uri for each in listed)
    return {each.uri if offers[each.uri] == 1 else f"{each.server_id}::{each.uri}": "" for each in listed}


async def detach(talk: Talk, _: str) -> None:
    talk.attached.clear()
    err("Nothing is attached now.", "dim")


async def show_prompts(talk: Talk, _: str) -> None:
    err(prompt_table(await talk.host.prompts.listed()) or "There are no prompts on this shelf.")


async def prompt_choices(talk: Talk) -> dict[str, str]:
    return {name: prompt.description for name, prompt in (await talk.host.prompts.listed()).items()}


async def send_prompt(talk: Talk, text: str) -> Result | None:
    name, *pairs = split_words(text)
    filled = await talk.prompt(name, pairs)
    if filled.messages and filled.messages[-1]["role"] == "user":
        return filled
    talk.attached.append(filled)
    err("This prompt ends without a request, so it goes with your next message.", "dim")
    return None


async def start_afresh(talk: Talk, _: str) -> None:
    talk.start_afresh()
    err("This is a new conversation. The model sees nothing of the last one.", "dim")


async def leave(talk: Talk, _: str) -> None:
    raise Quit


COMMANDS = {
    "/help": Command("", "Show this list.", show_help),
    "/tools": Command("[NAME]", "List the model's tools, or describe one.", show_tools, tool_choices),
    "/servers": Command("", "Show how each server is doing.", show_servers),
    "/resources": Command("", "List the resources and templates.", show_resources),
    "/attach": Command("URI", "Send a resource with your next message.", Talk.attach, resource_choices),
    "/detach": Command("", "Drop all that is attached.", detach),
    "/prompts": Command("", "List the prompts.", show_prompts),
    "/prompt": Command("NAME [KEY=VALUE ...]", "Fill in a prompt and send it.", send_prompt, prompt_choices),
    "/new": Command("", "Start a new conversation, on the same servers.", start_afresh),
    "/quit": Command("", "Leave. So do quit, exit and Ctrl-D.", leave),
}


def is_command(line: str) -> bool:
    """A command, or a slip in typing one. A line that starts with a path such as /tmp/notes is a request."""
    word, *rest = line.split(maxsplit=1)
    if word in COMMANDS:
        return True
    if not re.fullmatch(r"/[^/\\.]*\.?", word) or (word != "/" and os.path.exists(word)):
        return False
    return not rest or bool(did_you_mean(word.lower(), COMMANDS))


async def run_command(talk: Talk, line: str) -> Result | None:
    name, *rest = line.split(maxsplit=1)
    if name not in COMMANDS:
        advice = did_you_mean(name.lower(), COMMANDS) or " /help lists them."
        raise UsageError(f"There is no command '{name}'.{advice} To send it, put a word before it.")
    command = COMMANDS[name]
    if bool(rest) != bool(command.takes) and not command.takes.startswith("["):
        raise UsageError(f"Type it as: {name} {command.takes}".strip())
    return await command.run(talk, "".join(rest))


async def suggest(talk: Talk, typed: str) -> dict[str, str]:
    """What Tab offers for the last word of `typed`."""
    name, space, rest = typed.partition(" ")
    if name.startswith("/") and not space:
        return {name: command.does for name, command in COMMANDS.items()}
    if name not in COMMANDS or " " in rest.lstrip() or not (choices := COMMANDS[name].choices):
        return {}
    try:
        return {word: one_line(about, 60) for word, about in (await choices(talk)).items()}
    except ShelfError:  # running the command will say why
        return {}


def split_words(text: str) -> list[str]:
    """Quotes group words. A backslash is only a backslash, as in a Windows path."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise UsageError(
            'A quote is never closed. Put such a value in the other kind: text="it\'s"'
        ) from None
