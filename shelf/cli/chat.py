"""The `shelf ask` and `shelf chat` commands. A chat reads a line, and carries it out or sends it on."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from shelf.cli.chat_commands import is_command, run_command, suggest
from shelf.cli.options import AS_USUAL, Repeated, TalkOptions
from shelf.cli.output import can_redraw, err
from shelf.cli.run import Mine, using_mine
from shelf.cli.talk import Talk, talking
from shelf.errors import ShelfError, UsageError


async def ask(
    *text: str,
    attach: Repeated | None = None,
    prompt: str | None = None,
    prompt_arg: Repeated | None = None,
    options: TalkOptions = AS_USUAL,
) -> int:
    """Put one request to a model that can use the shelf.

    Parameters
    ----------
    text
        The request, in quotes. Without one, --continue finishes the request that was cut short.
    attach
        Send a resource with it, by URI or as SERVER::URI. Repeatable.
    prompt
        Start with one of the servers' prompts. The request is then optional.
    prompt_arg
        An argument of that prompt, as KEY=VALUE. Repeatable.
    """
    if prompt_arg and prompt is None:
        raise UsageError("--prompt-arg needs --prompt NAME.")
    resumes = not "".join(text).strip() and prompt is None
    if resumes and (attach or not options.saved.is_continuing):
        raise UsageError('Say what to ask, such as: "Add 3 cookies to the jar."')
    async with talking(options) as talk:
        if resumes:
            return 0 if await talk.resume() else 1
        for address in attach or ():
            await talk.attach(address)
        filled = None if prompt is None else await talk.prompt(prompt, prompt_arg or ())
        return 0 if await talk.ask(" ".join(text), filled) else 1


async def chat(*, mine: Mine = False, options: TalkOptions = AS_USUAL) -> int:
    """Talk to a model that can use the shelf, one line at a time. Type /help for its commands."""
    if mine:  # an exercise's mistake must not get into a saved conversation
        options = replace(options, saved=replace(options.saved, no_save=True))
    with using_mine(shelf=options.shelf) if mine else nullcontext() as report:
        async with talking(options) as talk:
            answered = await run_chat(talk)
    return int(not answered or bool(talk.gate.unasked) or bool(report and report.faults))


async def run_chat(talk: Talk) -> bool:
    """True if the last line was answered."""
    person, answered = talk.person, True
    with ExitStack() as stack:
        if person.is_there and can_redraw(sys.stderr):
            from shelf.cli.editor import Editor

            person.editor = Editor(partial(suggest, talk), earlier_lines(talk))
            stack.enter_context(person.editor.holding_keys())
        if person.is_there:
            err("Ctrl-C stops an answer. Type /help for commands, or quit to leave.", "dim")
        # A request that the person stopped stays stopped, unless it was their answer that it was waiting for.
        if (unfinished := talk.conversation.unfinished) and (unfinished.crashed or unfinished.waiting):
            answered = await attempt(talk, talk.resume())
        while (line := await person.read_request()) not in (None, "quit", "exit", "/quit"):
            if line:
                work = run_command(talk, line) if is_command(line) else talk.ask(line)
                answered = await attempt(talk, work)
    return answered


def earlier_lines(talk: Talk) -> list[str]:
    """What the person typed in a saved conversation, for the Up key. The host's own notes are in brackets."""
    said = [message["content"] for message in talk.conversation.messages if message["role"] == "user"]
    return [line for line in said if isinstance(line, str) and not line.startswith("[")]


async def attempt(talk: Talk, work: Coroutine[Any, Any, bool]) -> bool:
    try:
        return await (interruptibly(work) if talk.person.is_there else work)
    except ShelfError as error:
        err(str(error), "red")
        return False
    finally:
        talk.show_warning()


async def interruptibly(work: Coroutine[Any, Any, bool]) -> bool:
    """Ctrl-C stops this line, and not the chat."""
    taking, loop = asyncio.create_task(work), asyncio.get_running_loop()
    before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(taking.cancel))
    try:
        await asyncio.wait([taking])
    finally:
        signal.signal(signal.SIGINT, before)
    if taking.cancelled():
        err("\nStopped.", "dim")
    return taking.cancelled() or taking.result()
