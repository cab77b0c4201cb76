import asyncio
import json

import pytest
from support.scripted import journal, scripted
from support.waiting import until

from shelf import Host

pytestmark = pytest.mark.anyio


async def test_with_nobody_there_a_question_is_declined():
    async with Host.from_config({"a": scripted(tools=["question"])}) as host:
        assert json.loads((await host.dispatch("a__question")).text) == {"action": "decline"}


async def test_the_time_that_a_person_takes_is_not_counted():
    async def think(question):
        assert (question.server_id, question.message) == ("a", "How large?")
        await asyncio.sleep(2.2)
        return {"size": 3}

    async with Host.from_config(
        {"a": scripted({"timeout": 2, "connectTimeout": 30}, tools=["question"])}
    ) as host:
        result = await host.dispatch("a__question", ask_person=think)
    assert json.loads(result.text) == {"action": "accept", "content": {"size": 3}}


async def test_a_question_that_could_be_for_either_of_two_people_goes_to_neither(tmp_path):
    async def one(question):
        return {"size": 1}

    async def other(question):
        return {"size": 2}

    async with Host.from_config({"a": scripted(tools=["question", "stall"], journal=tmp_path / "j")}) as host:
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

    entry = scripted({"timeout": 1, "connectTimeout": 30}, tools=["question"], nags=True)
    async with Host.from_config({"a": entry}) as host, asyncio.timeout(60):
        result = await host.dispatch("a__question", ask_person=declines if is_there else None)
    assert "did not answer within 1 s" in result.text
    assert len(asked) == (3 if is_there else 0)
