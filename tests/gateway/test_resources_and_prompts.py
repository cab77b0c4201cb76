"""Resources, prompts, completions and subscriptions, through the gateway."""

import asyncio
import posixpath
from contextlib import asynccontextmanager
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, MCPError, types
from support.either_era import speaking
from support.scripted import journal, offering
from support.waiting import until

from shelf import Gateway, Host
from shelf.gateway.uris import join_uri, split_uri

pytestmark = pytest.mark.anyio
README, KEY = "file:///readme.txt", "file:///secret/key"
KEEP = {"keepNames": True}


async def uris_of(client):
    return [each.uri for each in (await client.list_resources()).resources]


async def read(client, uri):
    [contents] = (await client.read_resource(uri)).contents
    assert contents.uri == uri
    return contents.text


async def prompt(client, name):
    return (await client.get_prompt(name)).messages[0].content.text


async def refusal(request):
    with pytest.raises(MCPError) as refused:
        await request
    return refused.value.error


async def test_twins_both_stay_reachable(through, era):
    servers = {
        "a": speaking(era, label="a", resources=[README, KEY], prompts=["review"]),
        "b b": speaking(era, label="b", resources=[README], templates=["n://{id}"]),
        "c": speaking(era, label="c", prompts=["review"]),
    }
    async with through(**servers) as client:
        listed = await uris_of(client)
        assert listed == [f"shelf://a/{README}", f"shelf://a/{KEY}", f"shelf://b%20b/{README}"]
        assert [await read(client, uri) for uri in listed] == [f"a:{README}", f"a:{KEY}", f"b:{README}"]
        [template] = (await client.list_resource_templates()).resource_templates
        assert await read(client, template.uri_template.format(id=7)) == "b:n://7"
        assert await read(client, KEY) == f"a:{KEY}"
        assert f"{listed[0]}, {listed[2]}" in (await refusal(client.read_resource(README))).message
        unknown = await refusal(client.read_resource("no://such"))
        assert (unknown.code, unknown.data) == (-32602, {"uri": "no://such"})
        names = [each.name for each in (await client.list_prompts()).prompts]
        assert [await prompt(client, name) for name in names] == ["a:review", "c:review"]
        assert (await refusal(client.get_prompt("review"))).code == -32602


async def test_kept_names_have_no_prefix_and_never_shadow(through):
    servers = {
        "a": offering(KEEP, label="a", resources=[README, KEY, "shelf://c/x"], prompts=["own", "both"]),
        "b": offering(KEEP, label="b", resources=[README], prompts=["both"]),
        "c": offering(label="c", resources=[KEY, "x"], prompts=["own"]),
    }
    async with through(**servers) as client:
        assert {uri: await read(client, uri) for uri in await uris_of(client)} == {
            f"shelf://a/{README}": f"a:{README}",
            KEY: f"a:{KEY}",
            "shelf://a/shelf://c/x": "a:shelf://c/x",
            f"shelf://b/{README}": f"b:{README}",
            f"shelf://c/{KEY}": f"c:{KEY}",
            "shelf://c/x": "c:x",
        }
        await refusal(client.read_resource(README))
        names = [each.name for each in (await client.list_prompts()).prompts]
        assert {name: await prompt(client, name) for name in names} == {
            "own": "a:own",
            "a__both": "a:both",
            "b__both": "b:both",
            "c__own": "c:own",
        }
        assert len(await client.gateway.clashes()) == 5


async def test_links_and_pages_lead_back_to_their_server(through):
    page, listed, unlisted = "ui://app/page", "https://example.invalid/a", "https://example.invalid/b"
    app = {"name": "app", "_meta": {"ui": {"resourceUri": page}}}
    embedded = {"type": "resource", "resource": {"uri": KEY, "text": "k"}}
    links = [{"type": "resource_link", "uri": uri, "name": "n"} for uri in (README, listed, unlisted)]
    quoting = {"prompts/get": {"messages": [{"role": "user", "content": embedded}]}}
    server = offering(tools=[app, "give"], resources=[page, listed], prompts=["p"], listings=quoting)
    async with through(s=server) as client:
        shown = (await client.list_tools()).tools[0].meta["ui"]["resourceUri"]
        assert shown == f"ui://s/{page}" and await read(client, shown) == f"server:{page}"
        *got, last = (await client.call_tool("s__give", {"result": {"content": [*links, embedded]}})).content
        assert [link.uri for link in got] == [f"shelf://s/{README}", f"shelf://s/{listed}", unlisted]
        assert await read(client, got[0].uri) == f"server:{README}"
        quoted = (await client.get_prompt("s__p")).messages[0].content
        assert last.resource.uri == quoted.resource.uri == f"shelf://s/{KEY}"


async def test_a_bad_field_of_an_entry_costs_only_itself(through):
    listings = {
        "resources/list": {"resources": [{"uri": README, "size": "large", "title": "Kept"}]},
        "prompts/list": {"prompts": [{"name": "p", "arguments": 7, "title": "Kept"}]},
    }
    async with through(s=offering(listings=listings)) as client:
        entries = [*(await client.list_resources()).resources, *(await client.list_prompts()).prompts]
    assert [(each.name, each.title) for each in entries] == [(README, "Kept"), ("s__p", "Kept")]


async def test_a_servers_error_keeps_its_code_unless_the_clients_era_forbids_it(through, mode, era):
    errors = {
        "resources/read": {"code": -32002, "message": "gone", "data": {"uri": README}},
        "prompts/get": {"code": 7, "message": "no"},
    }
    async with through(s=speaking(era, tools=["t"], prompts=["p"], errors=errors)) as client:
        gone = await refusal(client.read_resource(f"shelf://s/{README}"))
        code = -32002 if mode == "legacy" else -32602
        assert (gone.code, gone.message, gone.data) == (code, "gone", {"uri": f"shelf://s/{README}"})
        assert (await refusal(client.get_prompt("s__p"))).code == 7


async def test_completions_pass_less_what_is_hidden(through, era):
    found = {"values": ["readme.txt", "secret/key"], "total": 9, "hasMore": True}
    script = {"templates": ["file:///{+path}"], "prompts": ["p"]}
    script["listings"] = {"completion/complete": {"completion": found}}
    async with through(s=speaking(era, {"excludeResources": ["file:///secret/*"]}, **script)) as client:
        typed = {"name": "path", "value": ""}
        whole = await client.complete(types.PromptReference(name="s__p"), typed)
        assert whole.completion.model_dump(by_alias=True) == found
        some = await client.complete(types.ResourceTemplateReference(uri="shelf://s/file:///{+path}"), typed)
        assert (some.completion.values, some.completion.total) == (["readme.txt"], None)


@asynccontextmanager
async def subscribed(client, uri):
    if client.session.discover_result:
        async with client.listen(resource_subscriptions=[uri]) as stream:
            if not stream.honored.resource_subscriptions:
                raise MCPError(0, "not taken")
            yield
    else:
        send = client.session.send_request
        await send(types.SubscribeRequest(params={"uri": uri}), types.EmptyResult)
        yield
        await send(types.UnsubscribeRequest(params={"uri": uri}), types.EmptyResult)


async def test_changes_reach_those_who_asked(through, era, mode, tmp_path):
    uri, overheard = f"shelf://a/{README}", []
    update = {"method": "notifications/resources/updated", "params": {"uri": README}}
    changes = [{"method": f"notifications/{kind}/list_changed"} for kind in ("prompts", "resources")]

    async def overhear(message):
        overheard.append(message.method)

    servers = {id: speaking(era, resources=[README], journal=tmp_path / id) for id in "ab"}
    async with (
        through(**servers) as client,
        Client(client.gateway.server, mode="legacy", message_handler=overhear),
    ):
        async with subscribed(client, uri):
            client.notices.clear()
            await client.call_tool("b__tell", {"notices": [update]})
            await client.call_tool("a__tell", {"notices": [update, *changes]})
            expected = {each["method"] for each in (update, *changes)}
            await until(lambda: expected <= {notice.method for notice in client.notices})
        await until(lambda: not client.host.connection("a")._subscribed)
    assert [notice.params.uri for notice in client.notices if notice.method == update["method"]] == [uri]
    assert update["method"] not in overheard


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_client_that_leaves_is_unsubscribed(through, tmp_path):
    async with through(s=offering(resources=[README], journal=tmp_path / "j")) as client:
        async with Client(client.gateway.server, mode="legacy") as other:
            await other.session.send_request(
                types.SubscribeRequest(params={"uri": README}), types.EmptyResult
            )
        await until(lambda: journal(tmp_path / "j", "resources/unsubscribe") == [README])


@pytest.mark.parametrize("how", ["hidden", "deny", "ask"])
async def test_hiding_and_rules_cover_reads_and_subscriptions(through, how, tmp_path):
    rules = [] if how == "hidden" else [{"tool": "resources/read", "then": how}]
    entry = {"excludeResources": [KEY]} if how == "hidden" else {}
    async with through(s=offering(entry, resources=[KEY], journal=tmp_path / "j"), rules=rules) as client:
        for uri in (KEY, f"shelf://s/{KEY}"):
            await refusal(client.read_resource(uri))
            await refusal(subscribed(client, uri).__aenter__())
    assert journal(tmp_path / "j", "resources/read") == journal(tmp_path / "j", "resources/subscribe") == []


@given(st.text(min_size=1), st.sampled_from(["", "ui://", "shelf://a/"]), st.text())
def test_a_prefix_can_be_undone(server_id, start, rest):
    assert split_uri(join_uri(server_id, start + rest), [server_id, "a"]) == (server_id, start + rest)


SERVERS = {
    "a": dict(resources=[README, KEY, "n://1"], prompts=["p", "b__p", "wipe"]),
    "b": dict(resources=[README], templates=["n://{id}"], prompts=["p", "wipe"]),
    "c": dict(templates=["file:///{+path}"], prompts=["q"]),
}
HIDING = {"excludeResources": ["file:///secret/{name}"], "excludePrompts": ["wipe"]}
SEGMENTS = ["secret", "SECRET", "%73ecret", "key", "readme.txt", ".", "..", "", "1", "key?x"]
uris = st.builds(
    lambda start, parts: start + "/".join(parts),
    st.sampled_from(["file:///", "FILE:///", "file://localhost/", "n://"]),
    st.lists(st.sampled_from(SEGMENTS), min_size=1, max_size=3),
)


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", params=["", "a", "ac"], ids=["prefixed", "one-keeper", "two-keepers"])
async def gateways(request):
    """The same servers in two orders."""
    entries = {
        id: offering(HIDING | {"keepNames": id in request.param}, label=id, **SERVERS[id]) for id in SERVERS
    }
    configs = [{id: entries[id] for id in order} for order in ("abc", "cba")]
    hosts = await asyncio.gather(*(Host.from_config(config).open() for config in configs))
    yield [Gateway(host, wait=0) for host in hosts]
    await asyncio.gather(*(host.close() for host in hosts))


async def agreed(gateways, ask, what):
    """The answer that every order of servers gives, or None if they all refuse."""
    answers = set()
    for gateway in gateways:
        async with Client(gateway.server) as client:
            try:
                answers.add(await ask(client, what))
            except MCPError as error:
                assert error.code == -32602
                answers.add(None)
    [answer] = answers
    return answer


@settings(max_examples=60)
@given(uris, st.sampled_from([None, *SERVERS]))
async def test_no_uri_reaches_the_wrong_server_or_a_hidden_resource(gateways, uri, server_id):
    if answer := await agreed(gateways, read, join_uri(server_id, uri) if server_id else uri):
        path = posixpath.normpath("/" + unquote(urlsplit(uri).path).lstrip("/")).lower()
        assert not (uri.lower().startswith("file") and path.startswith("/secret/"))
        server, _, reached = answer.partition(":")
        assert reached == uri and server_id in (None, server)


@settings(max_examples=30)
@given(st.sampled_from(["", "a__", "b__", "a::", "c__"]), st.sampled_from(["p", "b__p", "wipe", "q"]))
async def test_no_name_reaches_the_wrong_server_or_a_hidden_prompt(gateways, prefix, bare):
    if answer := await agreed(gateways, prompt, prefix + bare):
        server, _, name = answer.partition(":")
        assert name != "wipe" and prefix + bare in (name, f"{server}__{name}")
        assert prefix + bare != "b__p" or answer == "b:p"
