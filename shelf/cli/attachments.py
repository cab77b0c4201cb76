"""What a person adds to a request: resources and prompts, by an option of `ask` or a command in a chat."""

import shlex
from collections.abc import Sequence
from typing import Any

from shelf.cli.output import columns, err
from shelf.cli.prompts import fill_in, prompt_table
from shelf.cli.resources import resource_table
from shelf.cli.values import read_address, read_pairs
from shelf.errors import AmbiguousTool, ShelfError, UsageError
from shelf.host.host import Host
from shelf.host.results import Result
from shelf.text import counted, did_you_mean, shown_name

COMMANDS = {
    "/resources": ("", "List the resources and templates."),
    "/attach": ("URI", "Send a resource with your next message. SERVER::URI says whose."),
    "/detach": ("", "Drop all that is attached."),
    "/prompts": ("", "List the prompts."),
    "/prompt": ("NAME [KEY=VALUE ...]", "Fill in a prompt and send it."),
    "/help": ("", "Show this list."),
}


class Attachments:
    def __init__(self, host: Host, **options: Any) -> None:
        self.waiting: list[Result] = []  # for the next request
        self._host, self._options = host, options

    async def attach(self, address: str) -> None:
        uri, server_id = read_address(address, None, self._host.specs)
        try:
            server_id = await self._host.resources.resolve(uri, server_id)
        except AmbiguousTool as error:
            raise AmbiguousTool(f"{error}\nHere, that is ID::{uri}.") from None
        result = checked(await self._host.resources.read(uri, server_id=server_id, **self._options))
        self.waiting.append(result)
        size = counted(len(result.text), "character")
        err(f"Attached {shown_name(uri)} from {shown_name(server_id)}: {size}.", "dim")

    async def prompt(self, name: str, pairs: Sequence[str]) -> Result:
        typed = read_pairs(pairs)
        try:
            prompt = await self._host.prompts.resolve(name)
        except AmbiguousTool as error:
            raise AmbiguousTool(f"{error}\nHere, that is ID::{name}.") from None
        return checked(await fill_in(self._host, prompt, typed, **self._options))

    async def run(self, line: str) -> Result | None:
        """Carry out a command. Gives a prompt, if one is to be sent now."""
        command, *rest = line.split(maxsplit=1)
        match command, rest:
            case "/attach", [address]:
                await self.attach(address)
            case "/detach", []:
                self.waiting.clear()
                err("Nothing is attached now.", "dim")
            case "/prompt", [text]:
                name, *pairs = split_words(text)
                filled = await self.prompt(name, pairs)
                if filled.messages and filled.messages[-1]["role"] == "user":
                    return filled
                self.waiting.append(filled)
                err("This prompt ends without a request, so it goes with your next message.", "dim")
            case "/resources", []:
                listed = [*await self._host.resources.listed(), *await self._host.resources.templates()]
                err(resource_table(listed) or "There are no resources on this shelf.")
            case "/prompts", []:
                err(prompt_table(await self._host.prompts.listed()) or "There are no prompts on this shelf.")
            case "/help", _:
                err(columns([(f"{name} {takes}", does) for name, (takes, does) in COMMANDS.items()]))
            case _ if command in COMMANDS:
                raise UsageError(f"Type it as: {command} {COMMANDS[command][0]}".strip())
            case _:
                raise UsageError(f"There is no command '{command}'.{did_you_mean(command, COMMANDS)}")
        return None


def is_command(line: str) -> bool:
    """A command, or a slip in typing one. A line that starts with a path such as /tmp/notes is a request."""
    word = line.split()[0]
    return word.startswith("/") and word[1:].isalpha() and bool(did_you_mean(word, COMMANDS))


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


def checked(result: Result) -> Result:
    if result.is_error:
        raise ShelfError(result.text)
    return result
