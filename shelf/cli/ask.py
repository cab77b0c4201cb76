"""The `shelf ask` and `shelf chat` commands."""

from contextlib import nullcontext
from dataclasses import replace

from shelf.cli.options import (
    BUNDLED,
    DEFAULTS,
    NEW,
    PRACTICE,
    AgentOptions,
    AsJson,
    ContinueOptions,
    ModelOptions,
    Repeated,
    ShelfOptions,
)
from shelf.cli.run import Mine, using_mine
from shelf.errors import UsageError


async def ask(
    *text: str,
    attach: Repeated = [],  # noqa: B006 (never changed)
    prompt: str | None = None,
    prompt_arg: Repeated = [],  # noqa: B006
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
    agent: AgentOptions = DEFAULTS,
    saved: ContinueOptions = NEW,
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
    from shelf.cli.talk import talking

    if prompt_arg and prompt is None:
        raise UsageError("--prompt-arg needs --prompt NAME.")
    resumes = not "".join(text).strip() and prompt is None
    if resumes and (attach or not saved.is_continuing):
        raise UsageError('Say what to ask, such as: "Add 3 cookies to the jar."')
    async with talking(shelf, model, agent, saved, as_json) as talk:
        if resumes:
            return 0 if await talk.resume() else 1
        for address in attach:
            await talk.attachments.attach(address)
        filled = None if prompt is None else await talk.attachments.prompt(prompt, prompt_arg)
        return 0 if await talk.ask(" ".join(text), filled) else 1


async def chat(
    *,
    mine: Mine = False,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
    agent: AgentOptions = DEFAULTS,
    saved: ContinueOptions = NEW,
) -> int:
    """Talk to a model that can use the shelf, one line at a time. Type /help for its commands."""
    from shelf.cli.chat import run_chat
    from shelf.cli.talk import talking

    saved = replace(saved, no_save=True) if mine else saved  # an exercise's mistake must not get into one
    with using_mine(shelf=shelf) if mine else nullcontext() as report:
        async with talking(shelf, model, agent, saved, as_json) as talk:
            answered = await run_chat(talk)
    return int(not answered or bool(talk.gate.unasked) or bool(report and report.faults))
