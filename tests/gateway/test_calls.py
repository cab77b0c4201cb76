"""A call through the gateway, and all that travels with it, in both protocol eras."""

import asyncio
import json

import pytest
from mcp import Client, types
from support.either_era import speaking
from support.gateway import names
from support.scripted import journal, scripted
from support.waiting import until

from shelf.host.results import MAX_RESULT_CHARS, json_of

pytestmark = pytest.mark.anyio


async def test_results_pass_through_unchanged(through):
    everything = {
        "content": [
            {"type": "text", "text": "", "annotations": {"audience": ["user"], "priority": 0.5}},
            {"type": "text", "text": "é" * (MAX_RESULT_CHARS * 3), "_meta": {"a": 1}},
            {"type": "image", "data": "PHN2Zy8+", "mimeType": "image/svg+xml"},
            {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
            {"type": "resource_link", "uri": "demo://a", "name": "a"},
            {"type": "resource", "resource": {"uri": "demo://b", "blob": "AAAA"}},
            {"type": "resource", "resource": {"uri": "demo://c", "text": "c"}},
        ],
        "structuredContent": {"nothing": None, "deep": [{"also": None}]},
        "_meta": {"example.com/trace": "t1"},
    }
    async with through(s=scripted({"keepNames": True}, tools=["give"])) as client:
        for sent in (everything, everything | {"isError": True}, {"content": []}):
            got = json_of(await client.call_tool("give", {"result": sent}))
            got.setdefault("_meta", {}).pop("io.modelcontextprotocol/serverInfo", None)
            assert got == {"isError": False, "resultType": "complete", "_meta": {}} | sent


async def test_failures_become_error_results(through):
    async with through(s=scripted(tools=["reject", "crash"]), dead=scripted(complain="no token")) as client:
        for name, words in [
            ("s__reject", "answered with an error"),
            ("s__crash", "outcome is unknown"),
            ("dead__anything", "no token"),
        ]:
            result = await client.call_tool(name, {})
            assert result.is_error and words in result.content[0].text


async def test_a_call_waits_for_a_server_that_is_starting(through, tmp_path):
    async with through(s=scripted(tools=["a"], wait_for=tmp_path / "alarm"), wait=0) as client:
        call = asyncio.create_task(client.call_tool("s__a", {}))
        assert await names(client) == []
        (tmp_path / "alarm").touch()
        assert (await call).content[0].text == "server.a({})"


async def test_meta_reaches_the_server_and_its_server_info_stays_behind(through, era, mode):
    async with through(s=speaking(era)) as client:
        result = await client.call_tool("s__tell", {}, meta={"example.com/trace": "t1"})
    got = json.loads(result.content[0].text)
    assert got["example.com/trace"] == "t1"
    assert got.get(types.CLIENT_CAPABILITIES_META_KEY) == ({} if era == "newer" else None)
    stamps = [stamp["name"] for stamp in (result.meta or {}).values()]
    assert stamps == (["one-shelf"] if mode == "auto" else [])


def log_message(level):
    return {"method": "notifications/message", "params": {"level": level, "logger": "oven", "data": level}}


async def test_progress_and_log_messages_arrive_in_order_at_the_clients_level(through, era, mode, tmp_path):
    steps, logged = [], []

    async def on_progress(*step):
        steps.append(step)

    async def on_log(params):
        logged.append((params.logger, params.data))

    progress = [{"progress": n, "total": 20, "message": "baking"} for n in range(20)]
    notices = [{"method": "notifications/progress", "params": step} for step in progress]
    notices += map(log_message, ["debug", "warning", "error"])
    can = {"logging_callback": on_log, "log_level": "warning"}
    async with through(s=speaking(era, journal=tmp_path / "j"), can=can) as client:
        if mode == "legacy":
            level = types.SetLevelRequest(params=types.SetLevelRequestParams(level="warning"))
            await client.session.send_request(level, types.EmptyResult)
        await client.call_tool("s__tell", {"notices": notices}, progress_callback=on_progress)
        await until(lambda: len(logged) >= 2)
    assert steps == [(n, 20, "baking") for n in range(20)]
    assert logged == [("oven", "warning"), ("oven", "error")]
    before, call = journal(tmp_path / "j", "request")[-2:]
    assert (
        before["level"] == "debug" if era == "older" else call["_meta"][types.LOG_LEVEL_META_KEY] == "warning"
    )


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_log_message_that_could_be_anothers_is_dropped(through, tmp_path):
    async with through(s=speaking("older", tools=["stall"], journal=tmp_path / "j")) as client:
        await client.call_tool("s__tell", {"notices": [log_message("info")]})
        async with Client(client.gateway.server, mode="legacy") as other:
            stalled = asyncio.create_task(other.call_tool("s__stall", {}))
            await until(lambda: journal(tmp_path / "j", "call"))
            await client.call_tool("s__tell", {"notices": [log_message("error")]})
            stalled.cancel()
    assert [n.params.data for n in client.notices if n.method == "notifications/message"] == ["info"]


async def never(context, params):
    raise AssertionError("no question was expected")


@pytest.mark.parametrize("answer", [None, never])
async def test_cancelling_reaches_the_server(through, tmp_path, answer):
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["stall"], journal=calls), answer=answer) as client:
        before = journal(calls, "notice").count("notifications/cancelled")
        call = asyncio.create_task(client.call_tool("s__stall", {}))
        await until(lambda: journal(calls, "call"))
        call.cancel()
        await until(lambda: journal(calls, "notice").count("notifications/cancelled") > before)
