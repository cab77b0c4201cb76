"""A chat's slash commands, and what Tab completes them with."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from shelf.cli.output import columns, err, one_line
from shelf.cli.reports import describe
from shelf.cli.resources import prompt_table, resource_table
from shelf.cli.talk import Talk
from shelf.errors import ShelfError, UsageError
from shelf.host.tool import Tool
from shelf.text import counted, did_you_mean, shown_name

# What each takes, in square brackets if it can be left out, and what it does.
COMMANDS = {
    "/help": ("", "Show this list."),
    "/tools": ("[NAME]", "List the model's tools, or describe one."),
    "/servers": ("", "Show how each server is doing."),
    "/resources": ("", "List the resources and templates."),
    "/attach": ("URI", "Send a resource with your next message."),
    "/detach": ("", "Drop all that is attached."),
    "/prompts": ("", "List the prompts."),
    "/prompt": ("NAME [KEY=VALUE ...]", "Fill in a prompt and send it."),
    "/new": ("", "Start a new conversation, on the same servers."),
    "/quit": ("", "Leave. So do quit, exit and Ctrl-D."),
}
KEYS = [
    ("Tab", "Complete a command, or the name after it."),
    ("Up, Down, Ctrl-R", "Recall or search your earlier lines."),
    ("Esc then Enter", "Start another line of the same message."),
    ("Ctrl-C", "Stop the answer, or clear the line, or leave."),
]


def is_command(line: str) -> bool:
    """A command, or a slip in typing one. A line that starts with a path such as /tmp/notes is a request."""
    word, *rest = line.split(maxsplit=1)
    if word in COMMANDS:
        return True
    if not re.fullmatch(r"/[^/\\.]*\.?", word) or (word != "/" and os.path.exists(word)):
        return False
    return not rest or bool(did_you_mean(word.lower(), COMMANDS))


async def run_command(talk: Talk, line: str) -> bool:
    """False if it sent a request that was not answered. The chat's own loop takes /quit."""
    name, *rest = line.split(maxsplit=1)
    if name not in COMMANDS:
        advice = did_you_mean(name.lower(), COMMANDS) or " /help lists them."
        raise UsageError(f"There is no command '{name}'.{advice} To send it, put a word before it.")
    takes, _ = COMMANDS[name]
    if bool(rest) != bool(takes) and not takes.startswith("["):
        raise UsageError(f"Type it as: {name} {takes}".strip())
    match name:
        case "/help":
            rows = [(f"{name} {takes}", does) for name, (takes, does) in COMMANDS.items()]
            err(columns([*rows, ("", ""), *KEYS] if talk.person.editor else rows))
        case "/tools":
            show_tools(talk, *rest)
        case "/servers":
            show_servers(talk)
        case "/resources":
            listed = [*await talk.host.resources.listed(), *await talk.host.resources.templates()]
            err(resource_table(listed) or "There are no resources on this shelf.")
        case "/attach":
            await talk.attach(*rest)
        case "/detach":
            talk.attached.clear()
            err("Nothing is attached now.", "dim")
        case "/prompts":
            err(prompt_table(await talk.host.prompts.listed()) or "There are no prompts on this shelf.")
        case "/prompt":
            prompt, *pairs = split_words(*rest)
            filled = await talk.prompt(prompt, pairs)
            if filled.messages and filled.messages[-1]["role"] == "user":
                return await talk.ask("", filled)
            talk.attached.append(filled)
            err("This prompt ends without a request, so it goes with your next message.", "dim")
        case "/new":
            talk.start_afresh()
            err("This is a new conversation. The model sees nothing of the last one.", "dim")
    return True


def offered_tools(talk: Talk) -> Mapping[str, Tool]:
    frozen = talk.conversation.tools
    return talk.host.offered if frozen is None else frozen


def show_tools(talk: Talk, name: str | None = None) -> None:
    tools = offered_tools(talk)
    if name is None:
        rows = [(full, tool.description) for full, tool in tools.items()]
        err(columns(rows) or "There are no tools on this shelf.")
    elif named := [describe(full, tool) for full, tool in tools.items() if name in (full, tool.name)]:
        err("\n\n".join(named))
    else:
        raise UsageError(f"The model is offered no tool '{shown_name(name)}'.{did_you_mean(name, tools)}")
    if tools != talk.host.offered:
        err("The shelf has changed since this conversation began. /new starts one with its new tools.", "dim")


def show_servers(talk: Talk) -> None:
    tools = Counter(tool.server_id for tool in talk.host.offered.values())
    rows = [
        (id, status.state, counted(tools[id], "tool") if status.state == "up" else status.reason or "")
        for id, status in talk.host.servers.items()
    ]
    err(columns(rows) or "There are no servers on this shelf.")


async def suggest(talk: Talk, typed: str) -> dict[str, str]:
    """What Tab offers for the last word of `typed`, each with a description."""
    with suppress(ShelfError):  # running the command will say why
        match re.split(" +", typed):
            case [start] if start.startswith("/"):
                return {name: does for name, (_, does) in COMMANDS.items()}
            case ["/tools" | "/prompt" as command, _]:
                named = offered_tools(talk) if command == "/tools" else await talk.host.prompts.listed()
                return {name: one_line(each.description, 60) for name, each in named.items()}
            case ["/attach", _]:
                listed = await talk.host.resources.listed()
                offers = Counter(each.uri for each in listed)
                return {r.uri if offers[r.uri] == 1 else f"{r.server_id}::{r.uri}": "" for r in listed}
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
