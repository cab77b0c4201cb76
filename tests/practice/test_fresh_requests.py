"""No wrong call, on requests that were written with no sight of the grammar. Declining is allowed."""

import tomllib
from pathlib import Path

import pytest

from shelf.agent.conversation import Conversation
from shelf.agent.models import open_model
from shelf.workbook.evals import ToyHost, load_suite
from shelf.workbook.evals.cases import ToyEntry
from shelf.workbook.evals.judging import ObservedCall
from shelf.workbook.evals.toy_host import own_jars

pytestmark = pytest.mark.usefixtures("forked")

REQUESTS = tomllib.loads(Path(__file__).with_name("fresh_requests.toml").read_text(encoding="utf-8"))[
    "requests"
]
SETTINGS = {"bundled": {}, "catalog": {"toys": {"catalog": ToyEntry()}, "search": True}}
FEWEST_RIGHT = {"bundled": 27, "catalog": 6}  # a model that declined everything would make no wrong call


def is_right(call, right):
    return call.tool == right["tool"] and right["arguments"].items() <= call.arguments.items()


async def ask_and_agree(chat, line):
    """The calls that a line leads to, for a person who says yes to any offer without reading it."""
    answer = await chat.ask(line)
    return [*answer.calls, *((await chat.ask("yes")).calls if 'Say "yes"' in answer.text else ())]


@pytest.mark.anyio
@pytest.mark.parametrize("shelf", SETTINGS)
async def test_no_wrong_call(shelf):
    suite = load_suite().model_copy(update=SETTINGS[shelf])
    right_calls = 0
    async with ToyHost(suite) as host, open_model() as model:
        for request in (each for each in REQUESTS if each["shelf"] == shelf):
            chat = Conversation(host, model, search=suite.search)
            with own_jars(100):
                calls = [call for line in request["lines"] for call in await ask_and_agree(chat, line)]
            made = [ObservedCall.of(call) for call in calls if call.name != "search_tools"]
            to_come = iter(request["calls"])  # each is good for one call, and only in this order
            for call in made:
                assert any(is_right(call, right) for right in to_come), (request["lines"], call)
            right_calls += len(made)
    assert right_calls >= FEWEST_RIGHT[shelf]
