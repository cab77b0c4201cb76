"""What the gateway's client sees, in both protocol eras."""

import asyncio
import json

import pytest
from mcp import Client, types
from support.scripted import journal, scripted
from support.waiting import until

from shelf.gateway.translate import call_result, definition
from shelf.host.client.catalogue import read_tool
from shelf.host.client.limits import MAX_RESULT_CHARS
from shelf.host.results import Result

pytestmark = pytest.mark.anyio

OBJECT = {"type": "object", "properties": {}}
OLDER, NEWER = "2025-11-25", "2026-07-28"


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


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


async def test_a_renamed_parameter_gets_its_name_back(through):
    odd = {"name": "t", "inputSchema": {"type": "object", "properties": {"$top": {"type": "integer"}}}}
    async with through(s=scripted(tools=[odd])) as client:
        [stand_in] = (await client.list_tools()).tools[0].input_schema["properties"]
        assert (await client.call_tool("s__t", {stand_in: 2})).content[0].text == 'server.t({"$top": 2})'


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
    async with through(s=scripted(tools=["give"])) as client:
        for sent in (everything, everything | {"isError": True}, {"content": []}):
            got = wire(await client.call_tool("s__give", {"result": sent}))
            got.setdefault("_meta", {}).pop("io.modelcontextprotocol/serverInfo", None)
            assert got == {"isError": False, "resultType": "complete", "_meta": {}} | sent


async def test_failures_become_error_results(through):
    async with through(s=scripted(tools=["reject", "crash"]), dead=scripted(complain="no token")) as client:
        for name, words in [
            ("s__reject", "answered with an error"),
            ("s__crash", "outcome is unknown"),
            ("dead__anything", "no token"),
            ("nonsense", "nonsense"),
        ]:
            result = await client.call_tool(name, {})
            assert result.is_error and words in result.content[0].text


@pytest.mark.parametrize("search", [False, True])
async def test_no_name_reaches_a_hidden_tool(through, tmp_path, search):
    calls = tmp_path / "calls"
    server = scripted({"excludeTools": ["wipe"]}, tools=["wipe", "read"], journal=calls)
    async with through(s=server, search=search) as client:
        assert "s__wipe" not in await names(client)
        for name in ("s__wipe", "wipe", "s::wipe", "S__WIPE", "s__wipe ", "s__s__wipe", "__wipe", "s__"):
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
        await until(lambda: client.heard)  # the server's arrival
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
        client.gateway._changes.subscribe(events.append)
        await client.call_tool("s__relist", {"tools": ["relist", "secret"]})
        await until(lambda: client.host.registry.hidden)
        assert events == []


async def test_a_client_that_has_left_is_forgotten(through):
    async with through(s=scripted(tools=["a"])) as client:
        listeners = client.gateway._changes._last_seen
        await until(lambda: len(listeners) == 1)
        async with Client(client.gateway.server, mode="legacy"):
            await until(lambda: len(listeners) == 2)
        await until(lambda: len(listeners) == 1)


async def test_a_sleeping_server_holds_nothing_up(through, tmp_path):
    alarm = tmp_path / "alarm"
    asleep = scripted({"connectTimeout": 600}, tools=["yawn"], wait_for=alarm)
    async with through(awake=scripted(tools=["hi"]), asleep=asleep, wait=0.2) as client:
        await until(lambda: client.heard)
        assert await names(client) == ["awake__hi"]
        assert not (await client.call_tool("awake__hi", {})).is_error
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


async def test_search_mode_adds_what_it_finds(through):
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
