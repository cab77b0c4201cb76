"""An endpoint that is overloaded, slow or silent: the person is told, and the wait ends."""

import json
import time

import pytest
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import scripted
from support.waiting import wait_until

from shelf import Conversation, Host, ModelError, open_model
from shelf.agent import replies
from shelf.workbook.asking import ask

pytestmark = pytest.mark.anyio


@pytest.fixture
async def host():
    async with Host.from_config({"long": scripted({"autoApprove": ["*"]}, tools=["x"])}) as host:
        yield host


def overloaded():
    begun = reply(use("long__x"))[2].split(b"event: message_delta")[0]
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    return 200, "text/event-stream", begun + f"event: error\ndata: {json.dumps(error)}\n\n".encode()


@pytest.mark.parametrize("fault", [overloaded(), failure(529, "Overloaded"), failure(429, "Overloaded")])
async def test_an_overload_is_tried_twice_more_in_plain_sight(chat, notices, monkeypatch, fault):
    monkeypatch.setattr(replies, "FIRST_PAUSE_SECONDS", 0.001)
    with Endpoint(fault, fault, reply(say("Done.")), fault, fault, fault) as endpoint:
        async with open_model(base_url=endpoint.url) as model:
            conversation = chat(model)
            answer = await conversation.ask("Go")
            assert (answer.text, answer.calls) == ("Done.", [])
            with pytest.raises(ModelError, match="Overloaded") as raised:
                await conversation.ask("Go")
    assert "HTTP 200" not in str(raised.value)
    assert (len(endpoint.requests), len(notices)) == (6, 4)


async def test_a_silent_endpoint_is_reported_and_given_up_on(chat, notices, monkeypatch):
    monkeypatch.setattr(replies, "NOTICE_SECONDS", 0.05)
    monkeypatch.setattr(replies, "SILENT_SECONDS", 0.5)
    with Endpoint(lambda _: time.sleep(3) or reply()) as endpoint:
        async with open_model(base_url=endpoint.url) as model:
            with pytest.raises(ModelError, match="Nothing came"):
                await chat(model).ask("Go")
    assert notices[0].startswith("Still waiting for the model at")
    assert len(endpoint.requests) == 1


async def test_with_no_listener_a_long_wait_is_logged(host, monkeypatch, caplog):
    def once_noticed(_):
        wait_until(lambda: "Still waiting" in caplog.text)
        return reply(say("Done."))

    monkeypatch.setattr(replies, "NOTICE_SECONDS", 0.05)
    with Endpoint(once_noticed, once_noticed) as endpoint:
        async with open_model(base_url=endpoint.url) as model:
            assert (await Conversation(host, model).ask("Go")).text == "Done."
            caplog.clear()
            await ask(model, "Go", [], None)  # the early lessons' loop
    assert {(record.name, record.levelname) for record in caplog.records} == {("shelf", "WARNING")}
