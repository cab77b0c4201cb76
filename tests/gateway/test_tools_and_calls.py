"""What the gateway's client sees, in both protocol eras."""

import asyncio
import json
from contextlib import suppress

import pytest
from mcp import Client, MCPError, types
from support.either_era import speaking
from support.scripted import journal, offering, scripted
from support.waiting import until

from shelf.gateway.translate import call_result, listing, tool_entry
from shelf.host.client.catalogue import read_tool
from shelf.host.client.limits import MAX_RESULT_CHARS
from shelf.host.results import Result

pytestmark = pytest.mark.anyio

OBJECT = {"type": "object", "properties": {}}
OLDER, NEWER = "2025-11-25", "2026-07-28"


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


def definition(name, tool, version):
    return listing("tools", [tool_entry(name, tool)], version).tools[0]


def wire(model):
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


async def test_twins_are_told_apart(through, mode):
    async with through(
        a=scripted(tools=["find"], label="a"), b=scripted(tools=["find"], label="b")
    ) as client:
        assert (client.protocol_version == NEWER) == (mode == "auto")
        assert client.server_capabilities.tools.list_changed
        assert await names(client) == ["a__find", "b__find"]
        assert (await client.call_tool("b__find", {"text": "x"})).content[0].text == 'b.find({"text": "x"})'


async def test_a_definition_is_kept(through):
    tool = {
        "name": "weigh",
        "title": "Weigh it",
        "description": "Weighs.",
        "inputSchema": OBJECT,
        "outputSchema": {"type": "object", "properties": {"kg": {"type": "number", "default": None}}},
        "annotations": {"readOnlyHint": True, "title": "Scales"},
        "icons": [{"src": "data:image/png;base64,AA=="}],
        "_meta": {"example.com/shop": 1},
    }
    async with through(s=scripted(tools=[tool])) as client:
        assert [wire(t) for t in (await client.list_tools()).tools] == [tool | {"name": "s__weigh"}]


@pytest.mark.parametrize("version", [OLDER, NEWER])
@pytest.mark.parametrize(
    "bad",
    [
        {"annotations": "safe"},
        {"annotations": {"readOnlyHint": "perhaps"}},
        {"icons": [{}]},
        {"_meta": []},
        {"outputSchema": "text"},
        {"outputSchema": {"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}}},
        {"outputSchema": {"type": "object", "properties": {"a": {"type": "str"}}}},
    ],
)
def test_a_bad_field_costs_only_itself(bad, version):
    tool = read_tool("s", {"name": "t", "title": "Kept", "inputSchema": OBJECT} | bad)
    assert wire(definition("s__t", tool, version)).keys() == {"name", "title", "description", "inputSchema"}


def test_an_output_schema_need_not_suit_the_messages_api():
    pair = {"type": "array", "items": [{"type": "number"}, {"$ref": "#/definitions/n"}]}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"@id": True, "pair": pair},
        "definitions": {"n": {"type": "number"}},
    }
    tool = read_tool("s", {"name": "t", "outputSchema": schema})
    assert definition("s__t", tool, OLDER).output_schema == schema


def test_a_list_as_a_result_reaches_an_older_client_as_text():
    tool = read_tool("s", {"name": "t", "outputSchema": {"type": "array"}})
    result = Result.from_mcp(types.CallToolResult(content=[], structured_content=[1, 2]))
    assert definition("s__t", tool, NEWER).output_schema == {"type": "array"}
    assert call_result(result, NEWER).structured_content == [1, 2]
    assert definition("s__t", tool, OLDER).output_schema is None
    older = call_result(result, OLDER)
    assert (older.structured_content, older.content[0].text) == (None, "[1, 2]")


async def test_a_valid_schema_is_unchanged_and_a_broken_one_is_repaired(through):
    valid = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {"$top": {"type": "integer"}},
        "anyOf": [{"required": ["$top"]}, {"maxProperties": 0}],
    }
    broken = {"type": "object", "properties": {"$top": {"type": "integer"}, "a": {"$ref": "#/gone"}}}
    tools = [{"name": "valid", "inputSchema": valid}, {"name": "broken", "inputSchema": broken}]
    rules = [{"tool": "*", "when": {"$top": {">": 5}}, "then": "deny"}]
    async with through(s=scripted(tools=tools), rules=rules) as client:
        kept, repaired = [tool.input_schema for tool in (await client.list_tools()).tools]
        assert kept == valid and "$ref" not in repaired["properties"]["a"]
        for name, top in (("valid", "$top"), ("broken", next(iter(repaired["properties"])))):
            result = await client.call_tool(f"s__{name}", {top: 2})
            assert result.content[0].text == f'server.{name}({{"$top": 2}})'
            assert (await client.call_tool(f"s__{name}", {top: 6})).is_error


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
            got = wire(await client.call_tool("give", {"result": sent}))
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


async def test_an_unknown_tool_is_a_protocol_error_and_is_logged(through, tmp_path):
    async with through(s=scripted(tools=["a"]), log=tmp_path / "log") as client:
        for name in ("nonsense", "s__b"):
            with pytest.raises(MCPError, match=name) as refused:
                await client.call_tool(name, {})
            assert refused.value.code == -32602
    assert journal(tmp_path / "log", "verdict") == ["deny", "deny"]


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


async def test_instructions_come_marked_from_servers_on_the_shelf(through, monkeypatch):
    monkeypatch.setattr("shelf.gateway.server.HANDSHAKE_SECONDS", 60)
    async with through(
        a=scripted(tools=["x"], greeting={"instructions": "Use x."}),
        b=scripted({"includeTools": []}, tools=["x"], greeting={"instructions": "Never seen."}),
        c=offering(prompts=["p"], greeting={"instructions": "Try p."}),
    ) as client:
        assert '<server_instructions server="a">\nUse x.' in client.instructions
        assert "Try p." in client.instructions and "Never seen" not in client.instructions


@pytest.mark.parametrize("search", [False, True])
async def test_no_name_reaches_a_hidden_tool(through, tmp_path, search):
    calls = tmp_path / "calls"
    server = scripted({"excludeTools": ["wipe"]}, tools=["wipe", "read"], journal=calls)
    async with through(s=server, search=search) as client:
        assert "s__wipe" not in await names(client)
        for name in ("s__wipe", "wipe", "s::wipe", "S__WIPE", "s__wipe ", "s__s__wipe", "__wipe", "s__"):
            for call in ((name, {}), ("call_tool", {"name": name})):
                with suppress(MCPError):
                    assert (await client.call_tool(*call)).is_error
        for name in ("s__wipe", "wipe", "s::wipe"):
            assert (await client.call_tool(name, {})).is_error
        await client.call_tool("s__read", {})
    assert journal(calls, "call") == ["read"]


async def test_rules_hold_and_are_logged(through, tmp_path):
    calls, log = tmp_path / "calls", tmp_path / "log"
    rules = [{"tool": "wipe", "then": "deny"}, {"tool": "eat", "when": {"count": {">": 10}}, "then": "ask"}]
    tries = [("wipe", {}), ("eat", {"count": 500}), ("eat", {"count": "500"}), ("eat", {"count": 2})]
    async with through(s=scripted(tools=["wipe", "eat"], journal=calls), rules=rules, log=log) as client:
        results = [await client.call_tool(f"s__{name}", arguments) for name, arguments in tries]
    assert [result.is_error for result in results] == [True, True, True, False]
    assert "ask *::eat when count > 10" in results[1].content[0].text
    assert journal(calls, "arguments") == [{"count": 2}]
    logged = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    assert [entry["verdict"] for entry in logged] == ["deny", "deny", "deny", "allow"]
    assert "client" in logged[-1]["reason"]


async def test_a_call_that_cannot_be_logged_is_not_made(through, tmp_path):
    calls, log = tmp_path / "calls", tmp_path / "log"
    async with through(s=scripted(tools=["eat"], journal=calls), log=log) as client:
        log.unlink()
        log.mkdir()
        result = await client.call_tool("s__eat", {})
    assert result.is_error and "can't be written" in result.content[0].text
    assert journal(calls, "call") == []


async def test_changes_are_announced(through):
    async with through(s=scripted(tools=["relist"])) as client:
        await client.host.settled()
        for change, expected in [
            (lambda: client.call_tool("s__relist", {"tools": ["relist", "new"]}), ["s__relist", "s__new"]),
            (lambda: client.host.stop("s"), []),
        ]:
            client.heard.clear()
            await change()
            await until(lambda: client.heard)
            assert await names(client) == expected


async def test_an_unseen_change_is_not_announced(through):
    async with through(s=scripted({"excludeTools": ["secret*"]}, tools=["relist"])) as client:
        await client.host.settled()
        events = []
        await until(lambda: client.gateway._changes.feeds)
        next(iter(client.gateway._changes.feeds)).subscribe(events.append)
        await client.call_tool("s__relist", {"tools": ["relist", "secret"]})
        await until(lambda: client.host.registry.hidden)
        assert events == []


async def test_a_client_that_has_left_is_forgotten(through):
    async with through(s=scripted(tools=["a"])) as client:
        listeners = client.gateway._changes.feeds
        await until(lambda: len(listeners) == 1)
        async with Client(client.gateway.server, mode="legacy"):
            await until(lambda: len(listeners) == 2)
        await until(lambda: len(listeners) == 1)


async def test_a_sleeping_server_holds_nothing_up(through, tmp_path):
    alarm = tmp_path / "alarm"
    asleep = scripted({"connectTimeout": 600}, tools=["yawn"], wait_for=alarm)
    async with through(awake=scripted(tools=["hi"]), asleep=asleep, wait=0.2) as client:
        assert not (await client.call_tool("awake__hi", {})).is_error
        assert await names(client) == ["awake__hi"]
        assert (await client.list_prompts()).prompts == (await client.list_resources()).resources == []
        client.heard.clear()
        alarm.touch()
        await until(lambda: client.heard)
        assert await names(client) == ["awake__hi", "asleep__yawn"]


async def never(context, params):
    raise AssertionError("no question was expected")


@pytest.mark.parametrize("answer", [None, never])
async def test_cancelling_reaches_the_server(through, tmp_path, answer):
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["stall"], journal=calls), answer=answer) as client:
        await client.host.settled()
        before = journal(calls, "notice").count("notifications/cancelled")
        call = asyncio.create_task(client.call_tool("s__stall", {}))
        await until(lambda: journal(calls, "call"))
        call.cancel()
        await until(lambda: journal(calls, "notice").count("notifications/cancelled") > before)


@pytest.mark.parametrize("mode", ["auto"])
async def test_a_search_leaves_the_newer_protocols_list_alone(through):
    async with through(s=scripted(tools=["resize_image", "send_mail"]), search=True) as client:
        found = (await client.call_tool("search_tools", {"query": "resize"})).content[0].text
        assert found.startswith("s__resize_image: Runs") and '{"text": {"type": "string"}}' in found
        assert await names(client) == ["search_tools", "call_tool"] and not client.heard
        result = await client.call_tool("call_tool", {"name": "s__resize_image", "arguments": {"text": "x"}})
        assert result.content[0].text == 'server.resize_image({"text": "x"})'
        assert (await client.call_tool("call_tool", {"name": "s__nothing"})).is_error


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_search_adds_what_it_finds_for_its_own_client(through):
    server = scripted(
        {"excludeTools": ["resize_secret"]}, tools=["resize_image", "resize_secret", "send_mail"]
    )
    async with through(s=server, search=True) as client:
        assert await names(client) == ["search_tools"]
        found = await client.call_tool("search_tools", {"query": "resize"})
        assert found.content[0].text == "s__resize_image: Runs resize_image."
        await until(lambda: client.heard)
        assert await names(client) == ["search_tools", "s__resize_image"]
        assert not (await client.call_tool("s__resize_image", {})).is_error
        assert (await client.call_tool("search_tools", {"query": 3})).is_error
        async with Client(client.gateway.server, mode="legacy") as other:
            assert await names(other) == ["search_tools"]
