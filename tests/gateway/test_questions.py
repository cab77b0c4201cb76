"""A server's question, through the gateway to its client."""

import asyncio
import json

import pytest
from mcp import types
from support.scripted import journal, scripted
from support.waiting import until

from shelf.gateway import questions
from shelf.host.questions import Question
from shelf.host.results import Result
from shelf.toys import toy

pytestmark = pytest.mark.anyio
newer_only = pytest.mark.parametrize("mode", ["auto"])
SIZE = types.ElicitResult(action="accept", content={"size": 3})


def replying(reply, asked=None):
    async def answer(context, params):
        if asked is not None:
            asked.append(params)
        return reply

    return answer


def heard_by_server(result):
    return json.loads(result.content[0].text)


async def test_the_answer_reaches_the_server_and_the_call_runs_once(through, tmp_path):
    calls, asked = tmp_path / "calls", []
    async with through(
        oven=scripted(tools=["question"], journal=calls), answer=replying(SIZE, asked)
    ) as client:
        result = await client.call_tool("oven__question", {})
    assert heard_by_server(result) == {"action": "accept", "content": {"size": 3}}
    assert [(q.message, q.requested_schema["required"]) for q in asked] == [
        ("oven asks: How large?", ["size"])
    ]
    assert journal(calls, "call") == ["question"]


@pytest.mark.parametrize("answer", [None, replying(types.ElicitResult(action="decline"))])
async def test_no_answer_is_a_decline(through, answer):
    async with through(s=scripted(tools=["question"]), answer=answer) as client:
        assert heard_by_server(await client.call_tool("s__question", {})) == {"action": "decline"}


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_client_is_asked_while_its_other_call_is_open(through, tmp_path):
    calls = tmp_path / "calls"
    async with through(
        s=scripted(tools=["question", "stall"], journal=calls), answer=replying(SIZE)
    ) as client:
        other = asyncio.create_task(client.call_tool("s__stall", {}))
        await until(lambda: journal(calls, "call"))
        result = await client.call_tool("s__question", {})
        other.cancel()
    assert heard_by_server(result)["action"] == "accept"


async def test_a_server_of_the_newer_protocol_can_ask_too(through):
    hot = types.ElicitResult(action="accept", content={"degrees": 200})
    async with through(oven=toy("oven"), answer=replying(hot)) as client:
        result = await client.call_tool("oven__bake", {"count": 2})
    assert result.content[0].text == "Baking 2 cookies at 200 degrees."


async def test_one_call_can_ask_several_times():
    async def call(ask):
        answers = await asyncio.gather(*(ask(Question("s", text, {})) for text in "ab"))
        return Result.of(json.dumps(answers))

    open_call = questions.AskByReply(call)
    assert (await open_call.proceed(None)).message == "a"
    assert (await open_call.proceed({"n": 1})).message == "b"
    assert (await open_call.proceed(None)).text == '[{"n": 1}, null]'


async def send(client, **more):
    return await client.session.call_tool("s__question", {}, allow_input_required=True, **more)


@newer_only
async def test_a_stale_answer_does_not_repeat_the_call(through, tmp_path):
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["question"], journal=calls), answer=replying(SIZE)) as client:
        state = (await send(client)).request_state
        results = [
            await send(client, request_state=sent, input_responses={questions.KEY: SIZE})
            for sent in ("made up", state, state)
        ]
    assert [result.is_error for result in results] == [True, False, True]
    assert journal(calls, "call") == ["question"]


@newer_only
async def test_a_question_that_is_never_answered_cancels_its_call(through, tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "ANSWER_SECONDS", 0.01)
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["question"], journal=calls), answer=replying(SIZE)) as client:
        await client.host.settled()
        before = journal(calls, "notice").count("notifications/cancelled")
        state = (await send(client)).request_state
        await until(lambda: journal(calls, "notice").count("notifications/cancelled") > before)
        assert "too late" in (await send(client, request_state=state)).content[0].text
