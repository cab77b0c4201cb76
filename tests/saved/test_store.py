"""What the file of saved conversations holds, and what happens when it can't be used."""

import asyncio
import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.endpoint import Endpoint, failure, reply, say
from support.saving import SECRET, Planner, sql, x

from shelf import Conversation, Model, Saver, ShelfError, Store, TextArrived, open_model
from shelf.agent.saved.store import shelf_name
from shelf.cli.options import ShelfOptions
from shelf.host.secrets import NOT_SAVED
from shelf.paths import data_home

pytestmark = pytest.mark.anyio


def stored_bytes(store):
    return b"".join(path.read_bytes() for path in store.path.parent.glob("conversations.*"))


async def test_nothing_is_stored_unless_asked(host):
    await Conversation(host, open_model()).ask("Hello")
    assert Store().conversations() == list(data_home().iterdir()) == []


async def test_no_secret_is_stored_and_no_mask_is_sent(chat, store, host, ran, notices):
    key, found = "ghp_" + "A1b2" * 9, "AKIA" + "B7" * 8
    typed = f"Use {SECRET}, postgres://me:hunter22@db/x and {key}."
    endpoint = Planner(**{typed: [[x(f"db://me:hunter33@db {found}"), ("a__x", {SECRET: key})]]})
    endpoint.plans["Go"] = [[x(NOT_SAVED)]]
    first = chat(endpoint)
    await first.ask(typed)
    first.saver.close()
    pieces = []  # the practice model quotes the result, 24 characters at a time
    echoing = Conversation(host, open_model(), saver=Saver(store, host), on_event=pieces.append)
    assert key in (await echoing.ask(f"Call a__x with text='{key}'")).text
    assert not any(key in each.text for each in pieces if isinstance(each, TextArrived))
    for secret in *SECRET.split(), "hunter22", "hunter33", key[:12], found:
        assert secret.encode() not in stored_bytes(store)

    ran()
    answer = await chat(endpoint, 1).ask("Go")
    assert "mask in place of a secret" in answer.calls[0].result.text and ran() == []
    assert NOT_SAVED in notices[0]


NO_SECRETS = [
    *("orders", "1000000", "pass_rate=0.95", "How do Bearer tokens work?", "hf_Llama-3-8B-Instruct"),
    *("eyJvZmZzZXQiOjEwMCwic29ydCI6Im5hbWUifQ==", "password=get(1)", "token: 12345", "sk-learn-pipeline-v2"),
    *("https://example.com:8080/a@b", "ssh://git@example.com", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
]


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(NO_SECRETS) | st.text(max_size=12), max_size=8).map(" ".join))
async def test_a_conversation_with_no_secret_is_saved_and_continued_byte_for_byte(chat, store, notices, text):
    async def leave(approval):
        raise asyncio.CancelledError

    async def allow(approval):
        return "once"

    typed = f"Go {text}"
    endpoint = Planner(**{typed: [[x(text)], [("a__guarded", {"text": text, text: 1_000_000})]]})
    first = chat(endpoint, approve=leave)
    await asyncio.wait([asyncio.create_task(first.ask(typed))])
    first.saver.close()
    second = chat(endpoint, first.saver.id, approve=allow)
    assert json.dumps(second.messages) == json.dumps(first.messages[:-1])
    [call] = (await second.resume()).calls
    second.saver.close()
    assert call.result.text == f"server.guarded({json.dumps({'text': text, text: 1_000_000})})"
    assert all("taken up again" in notice for notice in notices)


async def test_the_models_key_is_masked_too(host, store):
    model = Model(Endpoint().model().client.with_options(api_key="opensesame"), "any")
    await Conversation(host, model, saver=Saver(store, host)).ask("Is opensesame my key?")
    assert store.summary(1).title == f"Is {NOT_SAVED} my key?"


def test_a_shelf_is_named_without_its_secrets(tmp_path, monkeypatch):
    def name(*servers):
        return shelf_name(ShelfOptions(server=list(servers)).load())

    remote, local, toys = "https://me:hunter22@example.com/mcp", "python s.py --token hunter22", name()
    before = name(local)
    assert "hunter22" not in name(remote, local) == name(local, remote) != before
    monkeypatch.chdir(tmp_path)
    assert (name(), name(local) != before) == (toys, True)


async def test_trimming_is_kept_and_the_file_grows_in_proportion(chat, store):
    def respond(body):
        return failure(400, "too long") if len(body["messages"]) > 12 else reply(say("word " * 200))

    conversation, sizes = chat(Endpoint(*[respond] * 100)), []
    for n in range(40):
        await conversation.ask(f"Request {n}")
        sizes += sql(store, "SELECT sum(length(data)) FROM events")[0]
    conversation.saver.close()
    assert chat(id=1).messages == conversation.messages and "left out" in conversation.messages[0]["content"]
    assert sizes[39] < 2.2 * sizes[19]


async def test_a_deleted_conversation_is_gone_from_every_file(chat, store, ran, notices):
    doomed, kept = chat(Planner(Go=[[x("1")]])), chat()
    for _ in range(3):
        await doomed.ask("zebra " * 2000)
        await kept.ask("Hello")
    with Store() as other:
        other.delete(1)
    assert b"zebra" not in stored_bytes(store)
    await doomed.ask("Go")
    assert (ran(), [each.id for each in store.conversations()]) == (["1"], [2])
    assert notices == ["This conversation is not being saved. Conversation 1 has been deleted."]


@pytest.mark.skipif(sys.platform == "win32", reason="the user's folder is what is private there")
async def test_every_file_is_private(chat, store):
    await chat().ask("Hello")
    assert [path.stat().st_mode & 0o777 for path in store.path.parent.iterdir()] == [0o600] * 3


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda store: sql(store, "PRAGMA user_version = 2"), "from a newer One Shelf"),
        (lambda store: store.path.write_bytes(b"not a database" * 99), "is damaged"),
        (lambda store: store.path.mkdir(), "can't be used"),
    ],
)
async def test_a_file_that_cant_be_used_is_left_alone_and_the_chat_goes_on(
    chat, store, ran, notices, spoil, words
):
    spoil(store)
    before = store.path.is_file() and stored_bytes(store)
    assert (await chat(Planner(Go=[[x("1")]])).ask("Go")).text == "Done."
    (notice,) = notices
    assert (words in notice, ran()) == (True, ["1"])
    with pytest.raises(ShelfError, match=words):
        store.conversations()
    assert before == (store.path.is_file() and stored_bytes(store))


async def test_on_a_full_disk_no_call_is_sent_and_nothing_is_lost(chat, store, ran, notices):
    def fill_the_disk(event):
        if isinstance(event, TextArrived) and not notices:
            store._connection.execute("PRAGMA max_page_count = 1")

    conversation = chat(Planner(Go=[[x("1" * 9000)]]), on_event=fill_the_disk)
    result = (await conversation.ask("Go")).calls[0].result
    assert ("disk is full" in result.text, "not sent" in result.text, ran()) == (True, True, [])
    store._connection.execute("PRAGMA max_page_count = 100000")
    await conversation.ask("Go")
    conversation.saver.close()
    assert (len(ran()), len(notices), chat(id=1).messages) == (1, 1, conversation.messages)
