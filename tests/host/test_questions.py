import asyncio
import json

import pytest
from support.scripted import journal, read_only, scripted
from support.waiting import skip_ahead, take, until

from shelf import CallProgressed, Host, MessagePassed, QuestionAnswered, QuestionCancelled, toy

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]


async def test_with_nobody_there_a_question_is_declined():
    async with Host.from_config({"a": scripted(tools=["question"])}) as host:
        assert json.loads((await host.dispatch("a__question")).text) == {"action": "decline"}


async def test_the_time_that_a_person_takes_is_not_counted():
    async def think(question):
        assert (question.server_id, question.message) == ("a", "How large?")
        await take(1000)
        return {"size": 3}

    async with Host.from_config({"a": scripted({"timeout": 100}, tools=["question"])}) as host:
        result = await host.dispatch("a__question", ask_person=think)
    assert json.loads(result.text) == {"action": "accept", "content": {"size": 3}}


async def test_a_question_that_could_be_for_either_of_two_people_goes_to_neither(tmp_path):
    async def one(question):
        return {"size": 1}

    async def other(question):
        return {"size": 2}

    entry = scripted(tools=read_only("question", "stall"), journal=tmp_path / "j")
    async with Host.from_config({"a": entry}) as host:
        stalled = asyncio.create_task(host.dispatch("a__stall", ask_person=other))
        await until(lambda: journal(tmp_path / "j", "call"))
        assert json.loads((await host.dispatch("a__question", ask_person=one)).text) == {"action": "decline"}
        stalled.cancel()


async def test_a_question_is_withdrawn_when_its_call_is_cancelled():
    asked = []

    async def never(question):
        asked.append(asyncio.current_task())
        await asyncio.Event().wait()

    async with Host.from_config({"a": scripted(tools=["question"])}) as host:
        call = asyncio.create_task(host.dispatch("a__question", ask_person=never))
        await until(lambda: asked)
        call.cancel()
        await until(asked[0].cancelled)


@pytest.mark.parametrize("is_there", [True, False])
async def test_a_server_that_asks_again_after_each_decline_times_out(is_there):
    asked = []

    async def declines(question):
        asked.append(question)

    def on_event(event):
        if isinstance(event, QuestionAnswered):
            skip_ahead(100)

    entry = scripted({"timeout": 1000}, tools=["question"], nags=True)
    async with Host.from_config({"a": entry}) as host, asyncio.timeout(3000):
        result = await host.dispatch(
            "a__question", ask_person=declines if is_there else None, on_event=on_event
        )
    assert "did not answer within 1000 s" in result.text
    assert len(asked) == (3 if is_there else 0)


async def ada(question):
    return {"value": "Ada"}


def request(method, **params):
    """A line for the `print` tool: a request whose reply becomes the call's result."""
    return {"line": json.dumps({"jsonrpc": "2.0", "id": "qID", "method": method, "params": params})}


async def test_defaults_are_applied_and_a_cancel_is_not_a_decline():
    async def cancels(question):
        raise QuestionCancelled

    form = {
        "type": "object",
        "properties": {"value": {"type": "string"}, "n": {"type": "integer", "default": 3}},
    }
    line = request("elicitation/create", message="?", requestedSchema=form)
    async with Host.from_config({"a": scripted(tools=["print"])}) as host:
        answers = [
            json.loads((await host.call("print", line, ask_person=each)).text) for each in (ada, cancels)
        ]
    assert answers == [{"action": "accept", "content": {"n": 3, "value": "Ada"}}, {"action": "cancel"}]


async def test_roots_come_from_the_config_only(tmp_path):
    servers = {"a": scripted({"roots": [str(tmp_path)]}, tools=["print"]), "b": scripted(tools=["print"])}
    async with Host.from_config(servers) as host:
        told, untold = [
            json.loads((await host.call(f"{id}__print", request("roots/list"))).text) for id in "ab"
        ]
    assert told == {"roots": [{"uri": tmp_path.as_uri(), "name": tmp_path.name}]}
    assert untold is None


async def test_the_host_says_that_it_does_no_sampling():
    async with Host.from_config({"a": scripted(tools=["reject"])}) as host:
        assert "does no sampling" in (await host.call("reject", {"text": "Sampling not supported"})).text


@pytest.mark.parametrize(("steps", "words"), [(3, "done"), (100, "still reporting progress after 2000 s")])
async def test_progress_keeps_a_call_alive_up_to_an_outer_limit(steps, words):
    def on_event(event):
        if isinstance(event, CallProgressed):
            skip_ahead(600)

    entry = scripted({"timeout": 1000, "maxTimeout": 2000}, tools=["plod"])
    async with Host.from_config({"a": entry}) as host:
        assert words in (await host.call("plod", {"steps": steps}, on_event=on_event)).text


@pytest.mark.parametrize(
    ("era", "story"),
    [
        ("older", ["host tools/call", "server elicitation/create", "host result", "server result"]),
        ("newer", ["host tools/call", "server result", "host tools/call", "server result"]),
    ],
)
async def test_every_message_is_an_event_and_stopping_the_server_withdraws_its_question(era, story):
    async def hot(question):
        return {"degrees": 180}

    async def undecided(question):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            asked.clear()

    events, asked = [], asyncio.Event()
    async with Host.from_config({"oven": toy("oven", protocol=era)}) as host:
        await host.call("bake", ask_person=hot, on_event=events.append)
        waiting = asyncio.create_task(host.call("bake", ask_person=undecided))
        await asked.wait()
        await host.stop("oven")
        assert "went away while its question waited: it was stopped." in (await waiting).text
        await until(lambda: not asked.is_set())
    passed = [event for event in events if isinstance(event, MessagePassed)]
    assert [f"{each.sender} {each.message.get('method', 'result')}" for each in passed] == story
    assert "How hot" in str(passed[1].message) and "'degrees': 180" in str(passed[2].message)
    assert [event.action for event in events if isinstance(event, QuestionAnswered)] == ["accept"]
