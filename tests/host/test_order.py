import asyncio

import pytest
from support.interfaces import INTERFACES, playing
from support.scripted import journal, read_only, scripted
from support.shop import SDKS, shop
from support.waiting import until

from shelf import CallFinished, Conversation, Gate, Host
from shelf.workbook.connect import connect, disconnect

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]

EDITS = [("s__edit", {"old": "one", "new": "1"}), ("s__edit", {"old": "two", "new": "2"})]


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("sdk", SDKS)
async def test_neither_of_two_edits_in_one_reply_is_lost(sdk, interface):
    texts = await INTERFACES[interface]({"s": shop(sdk)}, [[*EDITS, ("s__show", {})]])
    assert texts == ["edited", "edited", "[] 1 2"]


async def test_nor_on_a_lessons_connection():
    server = await connect("s", shop("mcp"))
    try:
        await asyncio.gather(*(server.call("edit", arguments) for _, arguments in EDITS))
        assert (await server.call("show", {})).text == "[] 1 2"
    finally:
        await disconnect()


@pytest.mark.parametrize(
    ("tools", "waits"),
    [
        (["stall", "echo"], True),
        (["stall", *read_only("echo")], True),
        ([*read_only("stall"), "echo"], True),
        (read_only("stall", "echo"), False),
    ],
)
async def test_only_two_reads_overlap_and_another_server_never_waits(tools, waits, tmp_path):
    servers = {"a": scripted(tools=tools, journal=tmp_path / "j"), "b": scripted(tools=["echo"])}
    async with Host.from_config(servers) as host:
        stalled, behind = (asyncio.create_task(host.dispatch(name)) for name in ("a__stall", "a__echo"))
        await until(lambda: journal(tmp_path / "j", "call"))
        assert not (await host.dispatch("b__echo")).is_error
        assert not (await host.call("a__echo", {"text": "a person's"})).is_error
        assert journal(tmp_path / "j", "call").count("echo") == (1 if waits else 2)
        stalled.cancel()
        assert not (await behind).is_error


@pytest.mark.parametrize(("choice", "sent"), [("once", ["asked", "allowed"]), ("no", ["allowed"])])
async def test_a_call_does_not_overtake_one_that_waits_for_approval(choice, sent, tmp_path):
    events = []

    async def approve(approval):
        await until(lambda: any(isinstance(event, CallFinished) for event in events))
        return choice

    servers = {
        "a": scripted({"autoApprove": ["allowed"]}, tools=["asked", "allowed"], journal=tmp_path / "j"),
        "b": scripted({"autoApprove": ["*"]}, tools=["echo"]),
    }
    model = playing([[("a__asked", {}), ("a__allowed", {}), ("b__echo", {})]]).model()
    async with Host.from_config(servers) as host:
        await Conversation(host, model, gate=Gate(host, approve), on_event=events.append).ask("Go.")
    assert journal(tmp_path / "j", "call") == sent


async def test_one_conversation_does_not_wait_for_another(tmp_path):
    entry = scripted({"autoApprove": ["*"]}, tools=["stall", "echo"], journal=tmp_path / "j")
    async with Host.from_config({"a": entry}) as host:
        stalled = asyncio.create_task(Conversation(host, playing([[("a__stall", {})]]).model()).ask("Go."))
        await until(lambda: journal(tmp_path / "j", "call"))
        answer = await Conversation(host, playing([[("a__echo", {})]]).model()).ask("Go.")
        stalled.cancel()
    assert [call.result.is_error for call in answer.calls] == [False]
