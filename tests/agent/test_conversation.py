import asyncio
import json

import pytest
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import journal, read_only, scripted
from support.waiting import until

from shelf import CallFinished, Conversation, Gate, Host, Limits, ModelError, TextArrived, as_json, open_model

pytestmark = pytest.mark.anyio
THOUGHT = {"type": "thinking", "thinking": "", "signature": "signed"}


@pytest.fixture
async def host(tmp_path):
    entry = scripted(
        {"autoApprove": ["*"]}, tools=[*read_only("x", "stall"), "relist"], journal=tmp_path / "j"
    )
    async with Host.from_config({"a": entry}) as host:
        yield host


async def test_thinking_goes_back_untouched_and_all_calls_are_answered_in_one_message(host):
    content = [
        THOUGHT,
        {"type": "redacted_thinking", "data": "x"},
        say("Two."),
        use("a__x", n=1),
        use("nope"),
    ]
    endpoint = Endpoint(reply(*content), reply(say("Done.")))
    answer = await Conversation(host, endpoint.model()).ask("Go")
    assert (answer.text, answer.problem) == ("Done.", None)
    _, assistant, results = endpoint.requests[1]["messages"]
    assert assistant["content"] == content
    assert [(r["tool_use_id"], r["is_error"]) for r in results["content"]] == [
        (content[3]["id"], False),
        (content[4]["id"], True),
    ]


@pytest.mark.parametrize(
    "stop",
    ["max_tokens", "refusal", "model_context_window_exceeded", "schema_enforcement_failed", "brand_new"],
)
async def test_an_unfinished_reply_runs_no_call_and_leaves_a_valid_history(host, stop, tmp_path):
    conversation = Conversation(host, Endpoint(reply(use("a__x"), stop=stop)).model())
    answer = await conversation.ask("Go")
    assert answer.stop_reason == stop
    assert answer.problem
    assert journal(tmp_path / "j", "call") == []
    assert (await conversation.ask("Hello")).problem is None


async def test_a_paused_turn_is_sent_back_to_continue(host):
    endpoint = Endpoint(reply(say("One, "), stop="pause_turn"), reply(say("two."), stop="stop_sequence"))
    answer = await Conversation(host, endpoint.model()).ask("Count")
    assert (answer.text, answer.problem) == ("One, two.", None)
    assert endpoint.requests[1]["messages"][-1]["role"] == "assistant"


async def test_nothing_more_to_say_after_a_pause_is_no_empty_reply(host):
    endpoint = Endpoint(reply(say("One."), stop="pause_turn"), reply())
    answer = await Conversation(host, endpoint.model()).ask("Count")
    assert (answer.text, answer.problem, len(endpoint.requests)) == ("One.", None, 2)


@pytest.mark.parametrize("empty", [reply(), reply(say(" \n")), reply(stop="tool_use"), reply(stop="refusal")])
async def test_an_empty_reply_does_not_spoil_the_next_request(host, empty):
    conversation = Conversation(host, Endpoint(empty).model())
    await conversation.ask("Go")
    assert (await conversation.ask("Hello")).problem is None


@pytest.mark.parametrize(
    "endless", [lambda _: reply(use("a__x")), lambda _: reply(say("Wait."), stop="pause_turn")]
)
async def test_turns_are_capped(host, endless):
    endpoint = Endpoint(*[endless] * 9)
    answer = await Conversation(host, endpoint.model(), limits=Limits(turns=3)).ask("Go")
    assert (len(endpoint.requests), answer.problem) == (3, "The budget for turns (3) is spent.")


async def test_the_tools_stay_frozen_and_cached_while_a_newly_hidden_one_is_refused(host, tmp_path):
    endpoint = Endpoint(reply(use("a__relist", tools=["x", "new"])), reply(say("Ok.")))
    conversation = Conversation(host, endpoint.model())
    await conversation.ask("Go")
    await until(lambda: "a__new" in host.offered)
    host.curate("a", exclude=["x"])
    endpoint.replies = [reply(use("a__x"), use("a__new")), reply(say("Ok."))]
    hidden, new = (await conversation.ask("Again")).calls
    assert "hidden" in hidden.result.text
    assert "not among this conversation's tools" in new.result.text
    assert journal(tmp_path / "j", "call") == ["relist"]
    first, *_, last = endpoint.requests
    assert first["tools"] == last["tools"]
    assert first["cache_control"] == first["tools"][-1]["cache_control"] == {"type": "ephemeral"}


async def test_calls_run_together_and_an_interrupt_keeps_what_had_finished(host):
    events = []
    endpoint = Endpoint(reply(use("a__stall"), use("a__x")))
    conversation = Conversation(host, endpoint.model(), on_event=events.append)
    asking = asyncio.create_task(conversation.ask("Go"))
    await until(lambda: any(isinstance(event, CallFinished) for event in events))
    asking.cancel()
    await asyncio.wait([asking])
    stalled, finished = (block["content"][0]["text"] for block in conversation.messages[-1]["content"])
    assert "outcome is unknown" in stalled
    assert finished == "server.x({})"
    assert (await conversation.ask("Hello")).problem is None


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (failure(400, "key fake is odd"), r"HTTP 400\): key .secret hidden by the host. is odd"),
        ((200, "text/html", b"<h1>Hello</h1>"), "is not in the Messages API's format"),
        ((200, "text/event-stream", reply(use("a__x"))[2].split(b"event: message_delta")[0]), "broke off"),
    ],
)
async def test_a_failed_request_is_explained_and_forgotten(host, broken, words):
    conversation = Conversation(host, Endpoint(broken).model())
    with pytest.raises(ModelError, match=words):
        await conversation.ask("Go")
    assert conversation.messages == []


async def test_search_mode_shows_one_tool_and_gains_what_it_finds():
    tools = [{"name": "tell_time", "description": "Tell the time."}, {"name": "secret_time"}]
    entry = scripted({"autoApprove": ["*"], "excludeTools": ["secret*"]}, tools=tools, generated=50)
    async with Host.from_config({"a": entry}) as host:
        search, call = (await Conversation(host, open_model(), search=True).ask("Tell the time")).calls
    assert search.result.content == [{"type": "tool_reference", "tool_name": "a__tell_time"}]
    assert call.result.text == "server.tell_time({})"


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
async def test_a_running_call_ends_with_its_request_and_is_not_said_to_be_unrun(ending, tmp_path):
    async def approve(approval):
        await until(lambda: journal(tmp_path / "j", "call"))
        if ending == "failed":
            raise TimeoutError("the approver's own")
        asking.cancel()
        await asyncio.Event().wait()

    entry = scripted({"autoApprove": ["stall"]}, tools=["x", "stall"], journal=tmp_path / "j")
    async with Host.from_config({"a": entry}) as host:
        model = Endpoint(reply(use("a__stall"), use("a__x"))).model()
        conversation = Conversation(host, model, gate=Gate(host, approve))
        asking = asyncio.create_task(conversation.ask("Go"))
        with pytest.raises(TimeoutError if ending == "failed" else asyncio.CancelledError):
            await asking
        running, waiting = (block["content"][0]["text"] for block in conversation.messages[-1]["content"])
        assert "outcome is unknown" in running
        assert "not run" in waiting
        await until(lambda: "notifications/cancelled" in journal(tmp_path / "j", "notice"))


async def test_a_spent_call_budget_stops_calls_and_not_the_reply(host, tmp_path):
    async def ask(*replies):
        return await Conversation(host, Endpoint(*replies).model(), limits=Limits(calls=1)).ask("Go")

    enough = await ask(reply(use("a__x")), reply(say("Done.")))
    assert (enough.text, enough.problem) == ("Done.", None)
    short = await ask(reply(use("a__x")), reply(use("a__x")), reply(say("Half done.")))
    assert (short.text, short.problem) == ("Half done.", "The budget for calls (1) is spent.")
    stubborn = await ask(*(reply(use("a__x")) for _ in range(9)))
    assert (stubborn.budget.used["turns"], stubborn.stop_reason) == (3, "budget")
    assert journal(tmp_path / "j", "call") == ["x"] * 3


async def test_events_are_frozen_plain_data_that_link_a_sub_agent_to_its_call(host):
    events = []
    twins = [use("delegate", task="Same", tools=["a__x"]) for _ in range(2)]
    endpoint = Endpoint(reply(*twins), reply(use("a__x")), reply(use("a__x")))
    await Conversation(host, endpoint.model(), delegate=True, on_event=events.append).ask("Go")
    records = json.loads(json.dumps([as_json(event) for event in events]))
    started = [record["call"] for record in records if record["event"] == "CallStarted"]
    assert [call["result"] for call in started] == [None] * 4
    assert {call["parent"] for call in started[2:]} == {call["id"] for call in started[:2]}
    for call in started:
        story = [record["event"] for record in records if record.get("call", {}).get("id") == call["id"]]
        messages = ["MessagePassed"] * (2 if call["tool"] else 0)
        assert story == ["CallStarted", "CallDecided", *messages, "CallFinished"]


@pytest.mark.parametrize(
    ("blocks", "text"),
    [
        ([say("One."), say("Two.")], "One.\n\nTwo."),
        ([THOUGHT, say("One"), THOUGHT, say("Two")], "One\n\nTwo"),
        ([say("It says "), say("this"), say(".")], "It says this."),
    ],
)
async def test_text_blocks_are_paragraphs_unless_they_split_a_sentence(host, blocks, text):
    events = []
    answer = await Conversation(host, Endpoint(reply(*blocks)).model(), on_event=events.append).ask("Go")
    assert answer.text == "".join(each.text for each in events if isinstance(each, TextArrived)) == text
