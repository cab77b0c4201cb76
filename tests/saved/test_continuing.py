"""A saved conversation goes on from wherever it stopped, and no call runs twice."""

import asyncio
import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from support.endpoint import Endpoint, failure, say
from support.saving import Planner, sql, x

from shelf import (
    CallDecided,
    CallFinished,
    Conversation,
    Host,
    ModelError,
    ReplyFinished,
    Saver,
    ShelfError,
    Store,
    TurnStarted,
)
from shelf.errors import UsageError

pytestmark = pytest.mark.anyio


async def yes(approval):
    return "once"


def as_if_killed(store, path):
    """A store with what has been committed so far, and nobody holding it."""
    with closing(sqlite3.connect(store.path)) as source, closing(sqlite3.connect(path)) as copy, copy:
        source.backup(copy)
        copy.execute("UPDATE conversations SET process = NULL")
    return Store(path)


async def stopped_at_approval(chat, endpoint):
    async def interrupt(approval):
        asking.cancel()
        await asyncio.Event().wait()

    conversation = chat(endpoint, approve=interrupt)
    asking = asyncio.create_task(conversation.ask("Go"))
    await asyncio.wait([asking])
    conversation.saver.close()


async def test_a_conversation_goes_on_with_its_very_history(chat, store, notices):
    first = chat(Planner(Go=[[x("1")]]))
    await first.ask("Go")
    with pytest.raises(ShelfError, match=f"still open, in process {os.getpid()}"):
        chat(id=1)
    first.saver.close()
    second = chat(id=1)
    assert (second.messages, second.unfinished) == (first.messages, None)
    with pytest.raises(UsageError, match="no unfinished request"):
        await second.resume()
    assert (await second.ask("Hello")).text == "Done."
    assert notices == []
    assert [event.text for event in store.events(1) if isinstance(event, ReplyFinished)] == [
        "On it.",
        *["Done."] * 2,
    ]


@pytest.mark.parametrize("then", ["resume", "ask"])
async def test_killed_at_each_event_in_turn_no_call_runs_twice(chat, store, ran, tmp_path, then):
    task = "delegate", {"task": "Help", "tools": ["a__*"]}
    plans = {"Go": [[x("1"), ("a__guarded", {"text": "2"})], [task, x("3")]], "Help": [[x("4")], [x("5")]]}
    allowed, moments = [], {}

    def copy_the_file(event):
        if isinstance(event, CallDecided) and event.call.tool:
            allowed.append(event.call.arguments["text"])
        if store.conversations():  # events between two commits leave the same file, so one copy does for all
            state = sql(store, "SELECT count(*) FROM events")[0][0], frozenset(allowed)
            if state not in moments:
                moments[state] = as_if_killed(store, tmp_path / str(len(moments)))

    await chat(Planner(**plans), approve=yes, on_event=copy_the_file, delegate=True).ask("Go")
    assert sorted(ran()) == list("12345") and len(moments) > 12
    for (_, may_have_run), copy in moments.items():
        with copy:
            conversation = chat(Planner(**plans), 1, copy, approve=yes, delegate=True)
            if then == "resume" and conversation.unfinished:
                assert (await conversation.resume()).text == "Done."
                left = set("123" if "4" in may_have_run else "12345") - may_have_run
                assert sorted(ran()) == sorted(left)
            assert (await conversation.ask("Hello")).text == "Done."
            assert ran() == []


async def test_the_record_of_a_call_is_synced_before_it_is_sent(chat, store):
    def note(event):
        if isinstance(event, CallDecided):
            seen.append(sql(store, "SELECT kind FROM events ORDER BY number")[-1][0])
            seen.append(store._connection.execute("PRAGMA synchronous").fetchone()[0])

    seen = []
    await chat(Planner(Go=[[x("1")], [x("2")]]), on_event=note).ask("Go")
    assert seen == ["CallDecided", 2] * 2  # 2 is FULL


async def test_a_result_is_kept_and_an_unknown_outcome_is_called_that(chat, store, tmp_path, notices):
    def kill(event):
        if isinstance(event, CallFinished) and not copies:
            copies.append(as_if_killed(store, tmp_path / "copy"))
            asking.cancel()

    copies, endpoint = [], Planner(Go=[[("a__stall", {}), x("1")]])
    first = chat(endpoint, on_event=kill)
    asking = asyncio.create_task(first.ask("Go"))
    await asyncio.wait([asking])
    first.saver.close()
    for where, crashed in (copies[0], True), (store, False):
        with where:
            conversation = chat(endpoint, 1, where)
            assert conversation.unfinished.crashed == crashed
            assert (await conversation.resume()).calls == []
        stalled, finished = endpoint.requests[-1]["messages"][-1]["content"]
        assert "outcome is unknown" in stalled["content"][0]["text"] and stalled["is_error"]
        assert finished["content"] == [say('server.x({"text": "1"})')]
        assert "a__stall is not sent again" in notices.pop()


@pytest.mark.parametrize(("choice", "expected"), [("once", ["1"]), ("no", [])])
async def test_a_waiting_approval_is_asked_about_again(chat, ran, choice, expected):
    async def approve(approval):
        asked.append(approval.arguments)
        return choice

    asked, endpoint = [], Planner(Go=[[("a__guarded", {"text": "1"})]])
    await stopped_at_approval(chat, endpoint)
    assert (await chat(endpoint, 1, approve=approve).resume()).text == "Done."
    assert (asked, ran()) == ([{"text": "1"}], expected)


async def test_a_task_that_was_stopped_does_not_count_as_waiting(chat):
    def stop(event):
        if isinstance(event, TurnStarted) and event.parent:
            asking.cancel()

    endpoint = Planner(Go=[[("delegate", {"task": "Help", "tools": ["a__x"]})]])
    first = chat(endpoint, on_event=stop, delegate=True)
    asking = asyncio.create_task(first.ask("Go"))
    await asyncio.wait([asking])
    first.saver.close()
    unfinished = chat(id=1).unfinished
    assert (len(unfinished.calls), unfinished.waiting, unfinished.crashed) == (1, [], False)


async def test_a_request_that_failed_can_be_resumed_or_replaced(chat, ran):
    first = chat(Endpoint(failure(400, "odd")))
    with pytest.raises(ModelError):
        await first.ask("Go")
    first.saver.close()
    second = chat(id=1)
    assert second.unfinished.text == "Go"
    await second.ask("Hello")
    assert second.messages[0]["content"] == "Hello"


async def test_of_two_that_continue_one_conversation_only_one_sends_its_call(chat, store, ran):
    endpoint = Planner(Go=[[("a__guarded", {"text": "1"})]])
    await stopped_at_approval(chat, endpoint)
    with Store() as other:
        first = chat(endpoint, 1, approve=yes)
        sql(store, "UPDATE conversations SET process = NULL")  # as from another machine, or a container
        second = chat(endpoint, 1, other, approve=yes)
        await first.resume()
        assert "Another process" in (await second.resume()).calls[0].result.text
    assert ran() == ["1"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"system": "Be brief."}, "The system prompt has changed."),
        ({"search": False}, "Gone: search_tools. Changed: a__x"),
        ({"tools": {}}, "Gone: a__x, a__guarded, a__stall."),
    ],
)
async def test_a_change_is_told_to_both_and_costs_only_the_thinking(chat, notices, change, words):
    endpoint = Planner(Go=[[("search_tools", {"query": "Runs x"})], [("a__guarded", {})]])
    first = chat(endpoint, search=True)
    await first.ask("Go")
    first.saver.close()
    for _ in range(2):
        conversation = chat(endpoint, 1, **{"search": True} | change)
        assert (await conversation.ask("Hello")).text == "Done."
        conversation.saver.close()
    (notice,) = notices
    assert words in notice and "earlier thinking" in notice
    assert json.dumps(conversation.messages).count(words) == 1


async def test_a_waiting_call_whose_tool_has_gone_is_refused(chat, ran):
    endpoint = Planner(Go=[[("a__guarded", {})]])
    await stopped_at_approval(chat, endpoint)
    answer = await chat(endpoint, 1, approve=yes, tools={}).resume()
    assert ("not among" in answer.calls[0].result.text, answer.text, ran()) == (True, "Done.", [])


async def test_the_order_of_a_tools_keys_is_no_change(chat, host, notices):
    first = chat(Endpoint())
    await first.ask("Hello")
    first.saver.close()
    turned = {
        name: replace(tool, input_schema=dict(reversed(tool.input_schema.items())))
        for name, tool in reversed(host.offered.items())
    }
    second = chat(Endpoint(), 1, tools=turned)
    await second.ask("Hello")
    assert (notices, len(second.messages)) == ([], 4)


async def test_a_server_that_only_an_earlier_request_called_is_known_to_have_restarted(chat, host, store):
    endpoint = Planner(Go=[[x("1")]])
    first = chat(endpoint)
    await first.ask("Go")
    await first.ask("Hello")
    first.saver.close()
    async with Host(host.config) as new_host:
        with Saver(store, new_host, 1) as saver:
            [call] = (await Conversation(new_host, endpoint.model(), saver=saver).ask("Go")).calls
    assert "has restarted" in call.result.text
