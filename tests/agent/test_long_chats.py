"""A chat goes on, whatever has got into its history."""

import base64
import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import scripted

from shelf import Host, Limits, ModelError
from shelf.agent.history import History, files_in, is_thinking, size
from shelf.host.names import digest
from shelf.practice.validation import check_messages

pytestmark = pytest.mark.anyio


def picture(length=100, ending=b"IEND"):
    data = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (2500).to_bytes(4) * 2 + bytes(length) + ending
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


RESULTS = {
    "long": say("x" * 19_000),
    "screenshot": picture(),
    "heavy": picture(20_000),
    "truncated": picture(ending=b""),
}


class Strict(Endpoint):
    """Calls the tool that a request names, and enforces limits like the API's. Those on size are smaller."""

    def __init__(self, window=20_000):
        super().__init__()
        self.window, self.sizes = window, []

    def respond(self, path, body):
        messages = body["messages"]
        check_messages(messages, [])
        self.sizes.append(size(messages))
        images = [base64.b64decode(block["source"]["data"]) for block in files_in(messages)]
        if sum(map(len, images)) > 70_000:
            return failure(413, "Request exceeds the maximum size")
        if (self.sizes[-1] - sum(map(len, images)) * 4 / 3) / 4 > self.window:
            return failure(400, "prompt is too long")
        if len(images) > 20:
            return failure(400, "image dimensions exceed max allowed size for many-image requests")
        if not all(image.endswith(b"IEND") for image in images):
            return failure(400, "Could not process image")
        for n, message in enumerate(messages):
            if message["role"] == "assistant" and is_thinking(first := message["content"][0]):
                assert first["signature"] == digest(json.dumps(messages[:n])), "bound to another history"
        thought = {"type": "thinking", "thinking": "", "signature": digest(json.dumps(messages))}
        asked = messages[-1]["content"]
        return reply(thought, use(f"{asked}__x") if asked in list(RESULTS) else say("Done."))


@pytest.fixture
async def host():
    entries = {
        name: scripted({"autoApprove": ["*"]}, tools=["x"], listings={"tools/call": {"content": [item]}})
        for name, item in RESULTS.items()
    }
    async with Host.from_config(entries) as host:
        yield host


@pytest.mark.parametrize(
    ("line", "times", "lost"),
    [
        ("long", 5, "the middle of long results or attachments"),
        ("screenshot", 21, "11 images"),
        ("heavy", 4, "3 images"),
        ("truncated", 1, "1 image"),
    ],
)
async def test_what_gets_a_request_refused_is_left_out(chat, notices, line, times, lost):
    conversation = chat(Strict().model())
    for asked in [line] * times + ["Hello"]:
        answer = await conversation.ask(asked)
        assert (answer.text, len(answer.calls)) == ("Done.", int(asked == line))
    assert notices == [f"To go on, the model no longer sees {lost}."]


async def test_a_bad_image_does_not_cost_earlier_ones(chat):
    conversation = chat(Strict().model())
    await conversation.ask("screenshot")
    before = copy.deepcopy(conversation.messages)
    await conversation.ask("truncated")
    assert conversation.messages[: len(before)] == before


def test_a_bad_image_costs_one_retry_without_those_that_the_model_has_yet_to_see():
    def shown(*numbers):
        return {"role": "user", "content": [{"type": "image", "source": {"data": n}} for n in numbers]}

    history = History([shown(0), {"role": "assistant", "content": "Seen."}], [shown(1), shown(2, 3)])
    history = history.after_refusal(400, "Could not process image")
    assert (files_in(history.messages), history.losses) == (shown(0)["content"], "3 images")
    history = history.after_refusal(400, "Could not process image")  # as after a change of model
    assert files_in(history.messages) == []
    assert history.after_refusal(400, "Could not process image") is None


async def test_thinking_that_the_api_no_longer_takes_is_dropped_and_the_chat_goes_on(chat, notices):
    stale = failure(400, "messages.1.content.0: `thinking` block is bound to a different conversation")
    thought = {"type": "thinking", "thinking": "", "signature": "old"}
    endpoint = Endpoint(reply(thought, say("One.")), stale, reply(say("Two.")), stale)
    conversation = chat(endpoint.model())
    assert [(await conversation.ask("Go")).text for _ in range(2)] == ["One.", "Two."]
    assert conversation.messages[1]["content"] == [say("One.")]
    assert notices == ["To go on, the model no longer sees its earlier thinking."]
    with pytest.raises(ModelError, match="bound to"):  # with none left, asking again can't help
        await conversation.ask("Go")


async def test_a_refusals_reason_is_given(chat):
    status, kind, stream = reply(stop="refusal")
    details = b'"stop_details": {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}'
    stream = stream.replace(b'"stop_reason"', details + b', "stop_reason"')
    answer = await chat(Endpoint((status, kind, stream)).model()).ask("Go")
    assert answer.problem.endswith("cyber: It could do harm.") and answer.stop_details["category"] == "cyber"


async def test_a_key_with_no_workspace_is_told_what_to_do(chat):
    refused = failure(400, "anthropic-workspace-id is required when authenticating with this key")
    with pytest.raises(ModelError, match=r"not tied to a workspace(.|\n)*ANTHROPIC_CUSTOM_HEADERS"):
        await chat(Endpoint(refused).model()).ask("Go")


async def test_200_requests_are_all_answered_and_the_history_stays_level(chat):
    endpoint = Strict(window=4_000)
    conversation = chat(endpoint.model())
    for n in range(200):
        assert (await conversation.ask(["long", "screenshot", "truncated", "Hello"][n % 4])).text == "Done."
    half = len(endpoint.sizes) // 2
    assert max(endpoint.sizes[half:]) < 1.1 * max(endpoint.sizes[:half])


async def test_a_line_that_could_never_fit_loses_nothing(chat, notices):
    conversation = chat(Strict().model())
    await conversation.ask("long")
    before = copy.deepcopy(conversation.messages)
    with pytest.raises(ModelError, match="too long"):
        await conversation.ask("y" * 100_000)
    assert (conversation.messages, notices) == (before, [])


async def test_a_reply_that_fills_the_context_makes_room_for_the_next(chat):
    full = reply(say("It says"), stop="model_context_window_exceeded")
    conversation = chat(Endpoint(reply(use("long__x")), full).model())
    assert (await conversation.ask("Go")).problem
    assert size(conversation.messages) < 10_000


@given(
    st.lists(st.tuples(st.integers(1, 3_000), st.integers(0, 3_000), st.booleans()), min_size=1, max_size=8)
)
def test_making_room_ends_and_keeps_the_request_and_a_valid_history(exchanges):
    messages = []
    for typed, returned, has_image in exchanges:
        call, image = use("a__x"), {"type": "image", "source": {"data": "x" * 500}}
        content = [say("r" * (returned + 1)), *[image] * has_image]
        messages += [
            {"role": "user", "content": "q" * typed},
            {"role": "assistant", "content": [call]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": content}],
            },
        ]
    history = History(messages[:-3], messages[-3:])
    for _ in range(30):
        if (history := history.with_room()) is None:
            return
        check_messages(history.messages, [])
        assert history.current[:2] == messages[-3:-1]
    pytest.fail("It never ran out of things to cut.")


@pytest.mark.parametrize("calls", [[], [reply(use("long__x"))]])
async def test_a_refused_request_is_taken_out_but_not_the_fact_of_its_calls(chat, calls):
    conversation = chat(Endpoint(reply(say("Hi.")), *calls, reply(say("Well"), stop="refusal")).model())
    await conversation.ask("Hello")
    assert (await conversation.ask("Forbidden")).stop_reason == "refusal"
    kept = json.dumps(conversation.messages)
    assert "Hello" in kept and "Forbidden" not in kept and "Well" not in kept and "xxx" not in kept
    assert ("long__x" in kept) == bool(calls)
    assert (await conversation.ask("Hello")).problem is None


async def test_a_spent_budget_does_not_hide_a_refusal(chat):
    endpoint = Endpoint(reply(use("long__x")), reply(stop="refusal"))
    assert (await chat(endpoint.model(), limits=Limits(calls=0)).ask("Go")).stop_reason == "refusal"


@pytest.mark.parametrize("ending", [reply(stop="refusal"), failure(529, "Overloaded")])
async def test_a_sub_agent_that_fails_reports_its_calls(chat, ending):
    task = use("delegate", task="Go", tools=["long__x"])
    endpoint = Endpoint(reply(task), reply(use("long__x")), ending, reply(say("Done.")))
    report = (await chat(endpoint.model(), delegate=True).ask("Go")).calls[0].result
    assert report.is_error and report.text.endswith("It had already called long__x.")


async def test_an_endpoint_that_takes_no_images_gets_none(chat):
    endpoint = Endpoint(
        reply(use("screenshot__x")), failure(500, "image input is not supported"), reply(say("Ok."))
    )
    assert (await chat(endpoint.model()).ask("Go")).text == "Ok."
    assert files_in(endpoint.requests[-1]["messages"]) == []


async def test_a_chat_that_repeats_itself_is_trimmed_again_and_again(chat, notices):
    def respond(body):
        return failure(400, "too long") if len(body["messages"]) > 10 else reply(say("The same. " * 20))

    conversation = chat(Endpoint(*[respond] * 50).model())
    for _ in range(20):
        assert (await conversation.ask("Status?")).problem is None
    assert len(notices) > 2


async def test_a_request_that_fills_the_context_by_itself_costs_no_earlier_one(chat):
    endpoint = Endpoint(reply(say("Hi.")), reply(stop="model_context_window_exceeded"))
    conversation = chat(endpoint.model())
    await conversation.ask("Hello")
    before = copy.deepcopy(conversation.messages)
    assert (await conversation.ask("y" * 9_000)).problem
    assert conversation.messages == before


async def test_a_reply_of_thinking_alone_is_not_sent_back(chat):
    thought = {"type": "thinking", "thinking": "Hm", "signature": "signed"}
    conversation = chat(Endpoint(reply(thought, stop="max_tokens")).model())
    assert (await conversation.ask("Go")).stop_reason == "max_tokens"
    assert conversation.messages == []


async def test_an_empty_reply_is_asked_for_once_more_with_the_exact_names(chat):
    endpoint = Endpoint(reply(), reply(say("Done.")), reply(), reply())
    conversation = chat(endpoint.model())
    assert (await conversation.ask("Go")).text == "Done."
    assert "long__x, screenshot__x" in endpoint.requests[1]["messages"][-1]["content"]
    before = list(conversation.messages)
    assert [message["role"] for message in before] == ["user", "assistant"]
    answer = await conversation.ask("Again")
    assert (answer.stop_reason, len(endpoint.requests), conversation.messages) == ("empty", 4, before)
    assert "empty, twice" in answer.problem


async def test_a_reminder_that_got_no_reply_is_not_left_for_the_next_request(chat):
    conversation = chat(Endpoint(reply(use("screenshot__x")), reply(), failure(400, "odd")).model())
    with pytest.raises(ModelError):
        await conversation.ask("Go")
    assert "Try again" not in json.dumps(conversation.messages)
