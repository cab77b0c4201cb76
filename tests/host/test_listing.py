import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from support.scripted import journal, scripted
from support.waiting import until

from shelf import Gateway, Host
from shelf.host import curation
from shelf.host.client import catalogue
from shelf.host.curation import matches
from shelf.host.registry import GlobIndex

pytestmark = pytest.mark.anyio


def names(host):
    return [tool["name"] for tool in host.tools()]


@pytest.mark.parametrize(
    "paging",
    [{"page_size": 2}, {"cursors": "empty"}, {"cursors": "blank"}, {"cursors": "numbers", "page_size": 2}],
)
async def test_every_page_is_read(paging):
    async with Host.from_config({"a": scripted(tools=list("vwxyz"), **paging)}) as host:
        assert names(host) == [f"a__{name}" for name in "vwxyz"]
        assert not host.warnings


@pytest.mark.parametrize(("cursors", "words"), [("circle", "circle"), ("endless", "more than 20 pages")])
async def test_pages_without_end_stop_with_a_warning(cursors, words, monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_PAGES", 20)
    async with Host.from_config({"a": scripted(tools=["x"], cursors=cursors)}) as host:
        assert names(host) == ["a__x"]
        assert words in host.warnings[0]


async def test_too_many_tools_are_left_out_with_a_warning(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_ENTRIES", 10)
    async with Host.from_config({"a": scripted(generated=30)}) as host:
        assert len(host.tools()) == 10
        assert "more than 10 tools" in host.warnings[0]


async def test_a_bad_tool_costs_no_other():
    deep = {}
    for _ in range(150):
        deep = {"properties": {"x": deep}}
    tools = [
        None,
        {"description": "nameless"},
        {"name": "stringly", "inputSchema": "none"},
        {"name": "abyss", "inputSchema": deep},
        {"name": "task", "execution": {"taskSupport": "required"}},
        {"name": "odd", "description": 7, "annotations": "yes", "outputSchema": 3},
        {"name": "clipped", "description": "half an emoji \ud83d, a whole one \U0001f36a, and \\ud83d"},
        "twice",
        "twice",
        {"name": "twice", "description": "Another."},
    ]
    async with Host.from_config({"a": scripted(tools=tools)}) as host:
        assert names(host) == ["a__odd", "a__clipped", "a__twice"]
        assert host.tools()[1]["description"] == "half an emoji \ufffd, a whole one \U0001f36a, and \\ud83d"
        assert [tool.name for tool in host.registry.set_aside] == [
            "#1",
            "#2",
            "twice",
            "stringly",
            "abyss",
            "task",
        ]
        assert not (await host.dispatch("a__odd")).is_error
        with pytest.raises(LookupError, match="set aside: its input schema is not a JSON object"):
            await host.call("stringly")


async def test_a_server_is_asked_for_tools_whether_or_not_it_declares_any():
    servers = {"none": scripted(capabilities={}), "shy": scripted(capabilities={}, tools=["x"])}
    async with Host.from_config(servers) as host:
        assert [status.state for status in host.servers.values()] == ["up", "up"]
        assert names(host) == ["shy__x"]


async def test_a_changed_list_is_followed_and_curated():
    entry = scripted({"excludeTools": ["wipe*"]}, tools=["relist", "old"])
    async with Host.from_config({"a": entry}) as host:
        assert host.search("old")
        await host.dispatch("a__relist", {"tools": ["new", "wipe_all"]})
        await until(lambda: names(host) == ["a__new"])
        assert not host.search("old")
        assert (await host.dispatch("a__old")).is_error
        assert (await host.dispatch("a__wipe_all")).is_error


async def test_a_renamed_parameter_is_sent_under_its_own_name(tmp_path):
    tool = {"name": "query", "inputSchema": {"properties": {"$filter": {"type": "string"}}}}
    async with Host.from_config({"a": scripted(tools=[tool], journal=tmp_path / "j")}) as host:
        [parameter] = host.tools()[0]["input_schema"]["properties"]
        await host.dispatch("a__query", {parameter: "x"})
    assert journal(tmp_path / "j", "arguments") == [{"$filter": "x"}]


@pytest.mark.parametrize("name", ["task", "a__task", "a::task"])
async def test_a_tool_that_was_set_aside_says_so_under_every_name(name):
    tools = [{"name": "task", "execution": {"taskSupport": "required"}}, "tasks"]
    async with Host.from_config({"a": scripted(tools=tools)}) as host:
        assert "was set aside: it runs only" in (await host.dispatch(name)).text
        with pytest.raises(LookupError, match="was set aside: it runs only"):
            await host.call(name)


async def test_a_tool_for_the_servers_own_app_is_not_for_a_model(tmp_path):
    tools = [
        {"name": "save", "_meta": {"ui": {"visibility": ["app"]}}},
        {"name": "view", "_meta": {"ui": {"visibility": ["model", "app"]}}},
    ]
    async with Host.from_config({"a": scripted(tools=tools, journal=tmp_path / "j")}) as host:
        assert (names(host), host.search("save")) == (["a__view"], [])
        assert "only for its server's own app" in (await host.dispatch("a__save")).text
        assert journal(tmp_path / "j", "call") == []
        assert not (await host.call("save")).is_error
        async with Client(Gateway(host).server) as client:
            assert (await client.list_tools()).tools[0].meta == {"ui": {"visibility": ["app"]}}
            assert not (await client.call_tool("a__save")).is_error


async def test_a_catalogue_holds_all_that_a_server_offers():
    listings = {
        "prompts/list": {"prompts": [{"name": "review"}, 7]},
        "resources/list": {"resources": [{"uri": "file:///readme.txt"}]},
    }
    capabilities = {"tools": {}, "prompts": {}, "resources": {"subscribe": "maybe"}}
    entry = scripted(
        tools=["x"], listings=listings, capabilities=capabilities, greeting={"instructions": "Hi"}
    )
    async with Host.from_config({"a": entry}) as host:
        whole = await host.catalogue("a")
    assert ([tool.name for tool in whole.tools], whole.instructions) == (["x"], "Hi")
    listed = {kind: list(entries) for kind, entries in whole.entries.items()}
    assert listed == {"prompts": ["review"], "resources": ["file:///readme.txt"], "templates": []}
    assert whole.notes == ["of its prompts, '#2' was set aside: it has no name."]


WORDS = st.text("ab*?[]!", max_size=5)


@given(st.lists(WORDS), st.lists(WORDS, max_size=5))
def test_the_glob_index_misses_no_match(names, globs):
    for name in names:
        assert matches(name, GlobIndex(globs).near(name)) == matches(name, globs)


async def test_long_lists_of_names_are_not_compared_pair_by_pair(monkeypatch):
    compared = []
    monkeypatch.setattr(curation, "fnmatchcase", lambda *pair: compared.append(pair))
    entry = scripted({"includeTools": [f"made_{n}" for n in range(0, 2000, 10)]}, generated=2000)
    async with Host.from_config({"a": entry}) as host:
        assert (len(host.offered), host.warnings) == (200, [])
    assert len(compared) < 10 * 2000
