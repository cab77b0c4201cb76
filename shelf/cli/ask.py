"""The `shelf ask` and `shelf chat` commands."""

from contextlib import nullcontext

from shelf.cli.mine import Mine, using_mine
from shelf.cli.options import BUNDLED, DEFAULTS, PRACTICE, AgentOptions, AsJson, ModelOptions, ShelfOptions
from shelf.errors import UsageError


async def ask(
    *text: str,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
    agent: AgentOptions = DEFAULTS,
) -> int:
    """Put one request to a model that can use the shelf.

    Parameters
    ----------
    text
        The request, in quotes.
    """
    from shelf.cli.talk import talking

    if not "".join(text).strip():
        raise UsageError('Say what to ask, such as: "Add 3 cookies to the jar."')
    async with talking(shelf, model, agent, as_json) as talk:
        return 0 if await talk.ask(" ".join(text)) else 1


async def chat(
    *,
    mine: Mine = False,
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
    agent: AgentOptions = DEFAULTS,
) -> int:
    """Talk to a model that can use the shelf, one line at a time."""
    from shelf.cli.talk import talking

    with using_mine(shelf=shelf) if mine else nullcontext() as report:
        async with talking(shelf, model, agent, as_json) as talk:
            answered = await talk.chat()
    return int(not answered or bool(report and report.faults))
