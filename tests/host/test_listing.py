import pytest
from support.scripted import journal, scripted
from support.waiting import until

from shelf import Host
from shelf.host.client import listing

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
    monkeypatch.setattr(listing, "MAX_PAGES", 20)
    async with Host.from_config({"a": scripted(tools=["x"], cursors=cursors)}) as host:
        assert names(host) == ["a__x"]
        assert words in host.warnings[0]


async def test_too_many_tools_are_left_out_with_a_warning(monkeypatch):
    monkeypatch.setattr(listing, "MAX_TOOLS", 10)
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
            "stringly",
            "abyss",
            "task",
            "twice",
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
