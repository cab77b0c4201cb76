"""The tools and instructions that the gateway's client is given, in both protocol eras."""

import asyncio

import pytest
from mcp import Client, types
from support.either_era import NEWER, OLDER
from support.gateway import names
from support.scripted import offering, scripted
from support.waiting import PATIENCE, take

from shelf import Gateway, Host, Result
from shelf.gateway.translate import call_result, listing, tool_entry
from shelf.host.client.catalogue import read_tool
from shelf.host.results import json_of

pytestmark = pytest.mark.anyio
OBJECT = {"type": "object", "properties": {}}


def definition(name, tool, version):
    return types.Tool.model_validate(listing("tools", [tool_entry(name, tool)], version)["tools"][0])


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
        assert [json_of(t) for t in (await client.list_tools()).tools] == [tool | {"name": "s__weigh"}]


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
    assert json_of(definition("s__t", tool, version)).keys() == {
        "name",
        "title",
        "description",
        "inputSchema",
    }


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


async def test_instructions_come_marked_from_servers_on_the_shelf(through, monkeypatch):
    for limit in ("HANDSHAKE_SECONDS", "OFFERS_SECONDS"):
        monkeypatch.setattr(f"shelf.gateway.server.{limit}", PATIENCE)
    async with through(
        wait=PATIENCE,
        a=scripted(tools=["x"], greeting={"instructions": "Use x."}),
        b=scripted({"includeTools": []}, tools=["x"], greeting={"instructions": "Never seen."}),
        c=offering(prompts=["p"], greeting={"instructions": "Try p."}),
    ) as client:
        assert '<server_instructions server="a">\nUse x.' in client.instructions
        assert "Try p." in client.instructions and "Never seen" not in client.instructions


@pytest.mark.parametrize(("seconds", "listed"), [(7, ["slow__x"]), (25, [])])
async def test_a_client_that_lists_once_gets_a_slow_servers_tools_or_a_warning(
    seconds, listed, tmp_path, caplog
):
    entry = scripted({"connectTimeout": 600}, tools=["x"], wait_for=tmp_path / "go")
    async with Host.from_config({"slow": entry}, wait=False) as host:
        gateway = Gateway(host)

        async def list_once():
            async with Client(gateway.server) as client:
                return await names(client)

        listing = asyncio.create_task(list_once())
        for _ in range(seconds):
            await take(1)
        if listed:
            (tmp_path / "go").touch()
        assert await listing == listed
    assert ("lacks those of slow" in caplog.text) == (not listed)
