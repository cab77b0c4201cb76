import asyncio
import json

import pytest
from support.scripted import journal, offering, scripted
from support.waiting import until

from shelf import AmbiguousTool, Call, HiddenTool, Host, UnknownTool
from shelf.errors import UsageError
from shelf.host.secrets import MASK

pytestmark = pytest.mark.anyio

AMBIGUOUS = (
    "Tool 'search' is provided by multiple servers (server-b, server-a). "
    "Specify the target server using the 'server_id' field."
)


def twins(**keys_of_a):
    return {
        "server-b": scripted(label="b", tools=["search", "only_b"]),
        "server-a": scripted(keys_of_a, label="a", tools=["search"]),
    }


async def test_a_shared_name_needs_a_server_id_even_while_its_twin_is_down():
    async with Host.from_config(twins()) as host:
        assert (await host.call("search", server_id="server-a")).text == "a.search({})"
        for name in ("only_b", "server-b__only_b", "server-b::only_b"):
            assert (await host.call(name)).text == "b.only_b({})"
        await host.stop("server-a")
        with pytest.raises(AmbiguousTool) as refused:
            await host.call("search")
        assert str(refused.value) == AMBIGUOUS
        assert "server-a__search" not in host.offered
        assert "stopped" in (await host.dispatch("server-a__search")).text
        await host.start("server-a")
        assert (await host.dispatch("server-a__search")).text.startswith("a.search({})\n[Server")


async def test_a_server_that_never_listed_makes_every_bare_name_doubtful():
    servers = {"a": scripted(tools=["x"]), "off": scripted({"disabled": True})}
    async with Host.from_config(servers | {"dead": scripted(complain="no")}) as host:
        with pytest.raises(AmbiguousTool, match="dead never listed"):
            await host.call("x")
        assert not (await host.call("x", server_id="a")).is_error
        assert not (await host.call("a__x")).is_error
        assert "Its last words: no" in (await host.dispatch("dead__x")).text
        host.curate("dead", include=["y"])
        assert not (await host.call("x")).is_error


async def test_a_bare_name_that_looks_like_a_full_one():
    servers = {"do": scripted(tools=["thing"]), "box": scripted(label="box", tools=["do__thing", "do__more"])}
    async with Host.from_config(servers) as host:
        assert (await host.call("do__more")).text == "box.do__more({})"
        assert (await host.call("do__thing", server_id="box")).text == "box.do__thing({})"
        with pytest.raises(AmbiguousTool):
            await host.call("do__thing")


async def test_a_hidden_tool_is_in_no_list_and_reached_by_no_route(tmp_path):
    entry = scripted({"excludeTools": ["wipe"]}, tools=["wipe", "read"], journal=tmp_path / "j")
    async with Host.from_config({"a": entry}) as host:
        assert [tool["name"] for tool in host.tools()] == ["a__read"]
        assert [entry.name for entry in host.public_tool_list()] == ["read"]
        assert host.search("wipe") == []
        assert "wipe" not in (await host.dispatch("a__wip")).text
        for name in ("wipe", "a__wipe", "a::wipe"):
            assert (await host.dispatch(name)).is_error
            for server_id in (None, "a"):
                with pytest.raises(HiddenTool):
                    await host.call(name, server_id=server_id)
        assert (await host.run(host.registry.hidden["a::wipe"], host.begin(Call("wipe", {})))).is_error
    assert journal(tmp_path / "j", "call") == []


async def test_a_hidden_tool_counts_toward_no_collision():
    async with Host.from_config(twins(includeTools=[])) as host:
        assert (await host.call("search")).text == "b.search({})"


async def test_a_curation_rule_that_matches_nothing_is_reported():
    async with Host.from_config(twins(excludeTools=["serch"])) as host:
        assert host.warnings == [
            "server-a: 'serch' in excludeTools matches none of its tools. Did you mean 'search'?"
        ]


async def test_mistakes_get_the_nearest_name():
    async with Host.from_config(twins()) as host:
        with pytest.raises(UnknownTool, match="Did you mean 'search'"):
            await host.call("serch")
        with pytest.raises(UnknownTool, match="Did you mean 'server-a'"):
            await host.call("search", server_id="servr-a")
        with pytest.raises(UnknownTool, match="It is on: server-b"):
            await host.call("only_b", server_id="server-a")
        assert "server-b__search, server-a__search" in (await host.dispatch("search")).text


@pytest.mark.parametrize("arguments", [[1], "text", {"x": {1, 2}}, {"x": "\ud800"}, {"x": float("nan")}])
async def test_arguments_that_cannot_be_sent_cost_only_that_call(arguments):
    async with Host.from_config({"a": scripted(tools=["x"])}) as host:
        assert "not called" in (await host.dispatch("a__x", arguments)).text
        assert not (await host.dispatch("a__x")).is_error


async def test_the_merged_list_says_who_takes_what():
    def search(**parameters):
        properties = {name: {"type": kind} for name, kind in parameters.items()}
        return {"name": "search", "inputSchema": {"properties": properties, "required": ["query"]}}

    servers = {
        "a": scripted(tools=[search(query="string", limit="integer")]),
        "b": scripted(tools=[search(query="string", limit="string", lang="string") | {"title": "Find"}]),
    }
    async with Host.from_config(servers) as host:
        [entry] = host.public_tool_list()
    assert entry.server_ids == entry.parameters["query"].required_by == ["a", "b"]
    assert entry.parameters["lang"].server_ids == ["b"]
    assert [name for name, parameter in entry.parameters.items() if parameter.types_differ] == ["limit"]
    assert entry.metadata == {"title": {"b": "Find"}}


async def test_without_waiting_a_named_call_waits_for_its_own_server_and_a_bare_name_for_all(tmp_path):
    servers = {"slow": scripted(tools=["y"], wait_for=tmp_path / "go"), "quick": scripted(tools=["x"])}
    async with Host.from_config(servers, wait=False) as host:
        bare = asyncio.create_task(host.call("x"))
        assert not (await host.dispatch("quick__x")).is_error
        assert not (await host.call("x", server_id="quick")).is_error
        assert (host.servers["slow"].state, bare.done()) == ("connecting", False)
        (tmp_path / "go").touch()
        assert not (await bare).is_error
        assert list(host.offered) == ["slow__y", "quick__x"]


async def test_servers_connect_together(tmp_path):
    servers = {id: scripted(wait_for=tmp_path / "go", journal=tmp_path / id) for id in "abc"}
    opening = asyncio.create_task(Host.from_config(servers).open())
    await until(lambda: all((tmp_path / id).exists() for id in "abc"))
    (tmp_path / "go").touch()
    host = await opening
    assert {status.state for status in host.servers.values()} == {"up"}
    await asyncio.create_task(host.close())  # from yet another task, as a later notebook cell would
    assert (await host.dispatch("a__x")).is_error


async def test_a_host_that_is_not_open_says_so():
    with pytest.raises(UsageError, match="not open"):
        await Host.from_config(twins()).call("search")


async def test_of_overlapping_starts_and_stops_the_last_wins():
    async with Host.from_config({"a": scripted(tools=["x"])}) as host:
        await asyncio.gather(host.stop("a"), host.start("a"))
        assert host.servers["a"].state == "up"
        await asyncio.gather(host.stop("a"), host.start("a"), host.stop("a"))
        assert host.servers["a"].state == "stopped"


async def test_a_listener_that_raises_costs_no_server(caplog):
    host = Host.from_config({"a": scripted(tools=["x"])})
    host.on_change(lambda: 1 / 0)
    async with host:
        assert not (await host.dispatch("a__x")).is_error
    assert "ZeroDivisionError" in caplog.text


async def test_a_call_that_cannot_be_logged_is_an_error_result_and_is_not_sent(tmp_path):
    entry = scripted(tools=["x"], journal=tmp_path / "j")
    async with Host.from_config({"a": entry}, log=tmp_path / "log") as host:
        (tmp_path / "log").unlink()
        (tmp_path / "log").mkdir()
        for name in ("a__x", "a__nothing"):
            assert "can't be written" in (await host.dispatch(name)).text
    assert journal(tmp_path / "j", "call") == []


@pytest.mark.parametrize("glob", ["server-a__search", "server-a::search", "server-a__*"])
async def test_a_tool_can_be_excluded_by_its_full_name(glob):
    async with Host.from_config(twins(excludeTools=[glob])) as host:
        assert list(host.offered) == ["server-b__search", "server-b__only_b"]
        assert host.warnings == []


@pytest.mark.parametrize("glob", ["x", "dead__x", "dead::x"])
async def test_a_dead_server_casts_no_doubt_on_a_name_that_it_excludes(glob):
    dead = scripted({"excludeTools": [glob], "excludePrompts": [glob]}, complain="no")
    async with Host.from_config({"a": offering(tools=["x"], prompts=["x"]), "dead": dead}) as host:
        assert (await host.call("x")).text == "server.x({})"
        assert (await host.prompts.get("x")).text == "server:x"


async def test_a_persons_call_that_raises_is_logged_like_any_refusal(tmp_path):
    async with Host.from_config(twins(excludeTools=["search"]), log=tmp_path / "log") as host:
        with pytest.raises(HiddenTool):
            await host.call("search", server_id="server-a")
    [line] = map(json.loads, (tmp_path / "log").read_text(encoding="utf-8").splitlines())
    assert (line["tool"], line["verdict"]) == ("search", "deny") and "hidden" in line["reason"]


async def test_a_calls_context_carries_meta_out_and_progress_and_logs_back(tmp_path):
    def notice(method, **params):
        return json.dumps({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})

    lines = [
        notice("progress", progressToken="ID", progress=1, total=2).replace('"ID"', "ID"),
        notice("message", level="info", data="using hunter2-secret"),
    ]
    entry, events = (
        scripted({"env": {"TOKEN": "hunter2-secret"}}, tools=["print"], journal=tmp_path / "j"),
        [],
    )
    async with Host.from_config({"a": entry}) as host:
        options = {"on_event": events.append, "meta": {"trace": 7}}
        calling = asyncio.create_task(host.call("print", {"line": "\n".join(lines)}, **options))
        await until(lambda: len(events) == 7)
        calling.cancel()
        await asyncio.wait([calling])
    by_kind = {type(event).__name__: event for event in events}
    assert (by_kind["CallProgressed"].progress, by_kind["CallProgressed"].total) == (1, 2)
    assert by_kind["ServerLogged"].data == f"using {MASK}"
    assert "outcome is unknown" in by_kind["CallFinished"].call.result.text
    assert journal(tmp_path / "j", "meta")[0]["trace"] == 7
