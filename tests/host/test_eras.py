"""One entry is one process, in one era, whoever is there."""

import asyncio
import subprocess
import sys

import psutil
import pytest
from mcp import Client
from support.either_era import NEWER, OLDER, speaking
from support.interfaces import INTERFACES, playing
from support.scripted import journal, scripted
from support.shop import SDKS, shop
from support.waiting import until

from shelf import Conversation, Gateway, Host, Saver, ServerLogged, Store

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]

RESTARTED = "[Server 's' has restarted, and may have forgotten what earlier calls did.]"


async def agree(question):
    return {"sure": True}


@pytest.fixture
def remote_shop():
    command = [sys.executable, *shop("fastmcp")["args"], "--http", "0", "--until-eof"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        yield {"url": server.stdout.readline().strip()}


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("sdk", SDKS)
async def test_a_cart_is_checked_out_in_the_process_that_filled_it(sdk, interface):
    names = ("pid", "check_out", "add", "gift_wrap", "check_out", "pid")
    rounds = [[(f"s__{name}", {"item": "milk"} if name == "add" else {})] for name in names]
    first, _, _, wrapped, bought, last = await INTERFACES[interface]({"s": shop(sdk)}, rounds)
    assert bought == "bought ['milk'] (decline)" and first == last
    assert '"protocol": "newer"' in wrapped


@pytest.mark.parametrize("sdk", SDKS)
async def test_a_read_changes_nothing_and_the_other_era_is_one_key_away(sdk):
    async with Host.from_config({"a": shop(sdk), "b": shop(sdk, protocol="newer")}) as host:
        assert [status.protocol_version for status in host.servers.values()] == [OLDER, NEWER]
        for id in "ab":
            await host.resources.read("shop://hours", server_id=id)
            await host.call(f"{id}__add", {"item": "milk"})
        assert (await host.call("a__check_out", ask_person=agree)).text == "bought ['milk'] (accept)"
        assert (await host.call("b__gift_wrap", ask_person=agree)).text == "wrapped ['milk']"
        assert '"protocol": "older"' in (await host.call("b__check_out", ask_person=agree)).text


async def test_no_answer_depends_on_whether_a_person_is_there(remote_shop):
    async with Host.from_config({"near": shop("fastmcp"), "far": remote_shop}) as host:
        for id in host.servers:
            counts = [(await host.call(f"{id}__count", ask_person=each)).text for each in (None, agree, None)]
            assert counts == ["1", "2", "3"]


@pytest.mark.parametrize(("mode", "tool"), [("legacy", "check_out"), ("auto", "gift_wrap")])
async def test_a_remote_server_answers_the_gateways_client_in_that_clients_era(mode, tool, remote_shop):
    async def accept(context, params):
        from mcp.types import ElicitResult

        return ElicitResult(action="accept", content={"sure": True})

    async with (
        Host.from_config({"s": remote_shop}, for_gateway=True) as host,
        Client(Gateway(host).server, mode=mode, elicitation_callback=accept) as client,
    ):
        assert not (await client.call_tool(f"s__{tool}", {})).is_error


async def test_a_server_of_one_era_is_started_once(tmp_path):
    servers = {
        "new": speaking("newer", journal=tmp_path / "j"),
        "old": scripted(on_discover="exit", journal=tmp_path / "j"),
        "wrong": scripted({"protocol": "newer"}),
    }
    async with Host.from_config(servers) as host:
        assert [status.protocol_version for status in host.servers.values()] == [NEWER, "2025-06-18", None]
        assert "only the older protocol" in host.servers["wrong"].reason
    assert len(journal(tmp_path / "j", "pid")) == 2


async def test_a_slow_start_is_not_taken_for_the_other_era(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 0.05)
    slow = speaking("newer", {"protocol": "newer"}, wait_for=tmp_path / "go")
    async with Host.from_config({"s": slow}, wait=False) as host:
        await asyncio.sleep(0.3)
        (tmp_path / "go").touch()
        await host.settled()
        assert host.servers["s"].protocol_version == NEWER


@pytest.mark.parametrize("protocol", [None, "older", "newer"])
async def test_nor_is_a_death_or_a_silence(protocol, tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 0.05)
    servers = {
        "dead": scripted({"protocol": protocol}, complain="no token"),
        "silent": scripted({"protocol": protocol, "connectTimeout": 0.3}, wait_for=tmp_path / "never"),
    }
    async with Host.from_config(servers) as host:
        assert host.servers["dead"].reason == "it exited with status 3.\nIts last words: no token"
        assert host.servers["silent"].reason == "it did not answer within 0.3 s."


async def test_each_caller_is_told_once_of_a_restart(tmp_path):
    async def texts():
        answer = await conversation.ask("Go.")
        results = [
            answer.calls[0].result,
            await host.dispatch("s__echo"),
            await client.call_tool("s__echo", {}),
        ]
        return [results[0].text, results[1].text, results[2].content[-1].text]

    events, endpoint = [], playing([])
    endpoint.replies = [reply for _ in range(3) for reply in playing([[("s__echo", {})]]).replies]
    entry = scripted({"autoApprove": ["*"]}, tools=["echo"], journal=tmp_path / "j")
    async with Host.from_config({"s": entry}) as host, Client(Gateway(host).server) as client:
        conversation = Conversation(host, endpoint.model(), on_event=events.append)
        before = await texts()
        psutil.Process(*journal(tmp_path / "j", "pid")).kill()
        await until(lambda: len(journal(tmp_path / "j", "pid")) == 2)
        assert [text.endswith(RESTARTED) for text in await texts()] == [True] * 3
        assert await texts() == before
    assert [f"[{event.data}]" for event in events if isinstance(event, ServerLogged)] == [RESTARTED]


async def test_so_is_a_saved_conversation_that_goes_on_in_another_host():
    async def is_told(host, id):
        with Store() as store, Saver(store, host, id) as saver:
            answer = await Conversation(host, playing([[("s__echo", {})]]).model(), saver=saver).ask("Go.")
        return answer.calls[0].result.text.endswith(RESTARTED)

    config = {"s": scripted({"autoApprove": ["*"]}, tools=["echo"])}
    async with Host.from_config(config) as host:
        assert [await is_told(host, None), await is_told(host, 1)] == [False, False]
    async with Host.from_config(config) as host:
        assert await is_told(host, 1)


async def test_so_is_a_person():
    async with Host.from_config({"s": scripted(tools=["echo", "crash"])}) as host:
        await host.call("crash")
        assert (await host.call("echo")).text.endswith(RESTARTED)
