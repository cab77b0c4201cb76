"""Which changes to the gateway's list of tools are announced."""

import pytest
from mcp import Client
from mcp.shared.subscriptions import PromptsListChanged, ToolsListChanged
from support.gateway import names
from support.scripted import scripted
from support.waiting import until

pytestmark = pytest.mark.anyio


async def test_changes_are_announced(through):
    async with through(s=scripted(tools=["relist"])) as client:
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
        events = []
        await until(lambda: client.gateway._changes.feeds)
        next(iter(client.gateway._changes.feeds)).subscribe(events.append)
        await client.call_tool("s__relist", {"tools": ["relist", "secret"]})
        await until(lambda: client.host.registry.hidden)
        assert events == []


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_burst_of_one_change_is_announced_once(through):
    async with through(s=scripted(tools=["a"])) as client:
        await until(lambda: client.gateway._changes.feeds)
        (feed,) = client.gateway._changes.feeds
        for change in [ToolsListChanged()] * 50 + [PromptsListChanged()]:
            feed.deliver(change)
        await until(lambda: any("prompts" in notice.method for notice in client.notices))
        assert len(client.heard) == 1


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
