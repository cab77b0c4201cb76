"""No wrong call, on requests that the grammar was not written for. Declining is allowed."""

import tomllib
from pathlib import Path

import pytest

from shelf import Conversation, open_model
from shelf.workbook.evals import ToyHost, load_suite
from shelf.workbook.evals.cases import ToyEntry
from shelf.workbook.evals.judging import ObservedCall
from shelf.workbook.evals.toy_host import own_jars

pytestmark = pytest.mark.usefixtures("forked")

SETTINGS = {"bundled": {}, "catalog": {"toys": {"catalog": ToyEntry()}, "search": True}}
FEWEST_RIGHT = {"bundled": 27, "catalog": 6}  # a model that declined everything would make no wrong call


def requests_in(name):
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))["requests"]


def is_right(call, right):
    return call.tool == right["tool"] and right["arguments"].items() <= call.arguments.items()


async def ask_and_agree(chat, line):
    """The calls that a line leads to, for a person who says yes to any offer without reading it."""
    answer = await chat.ask(line)
    return [*answer.calls, *((await chat.ask("yes")).calls if 'Say "yes"' in answer.text else ())]


async def right_calls(requests, settings):
    """How many calls each request led to. A wrong one fails the test."""
    suite, counts = load_suite().model_copy(update=settings), []
    async with ToyHost(suite) as host, open_model() as model:
        for request in requests:
            chat = Conversation(host, model, search=suite.search)
            with own_jars(100):
                calls = [call for line in request["lines"] for call in await ask_and_agree(chat, line)]
            made = [ObservedCall.of(call) for call in calls if call.name != "search_tools"]
            to_come = iter(request["calls"])  # each is good for one call, and only in this order
            for call in made:
                assert any(is_right(call, right) for right in to_come), (request["lines"], call)
            counts.append(len(made))
    return counts


@pytest.mark.anyio
@pytest.mark.parametrize("shelf", SETTINGS)
async def test_no_wrong_call(shelf):
    requests = [each for each in requests_in("fresh_requests.toml") if each["shelf"] == shelf]
    assert sum(await right_calls(requests, SETTINGS[shelf])) >= FEWEST_RIGHT[shelf]


@pytest.mark.anyio
async def test_most_everyday_orders_are_done_in_full():
    orders = requests_in("everyday_orders.toml")
    counts = await right_calls(orders, {})
    assert sum(count == len(order["calls"]) for count, order in zip(counts, orders, strict=True)) >= 25
