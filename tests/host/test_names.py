import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf import Tool
from shelf.host.client.catalogue import Catalogue
from shelf.host.config.spec import ServerSpec
from shelf.host.names import offered_name, server_half, split_name
from shelf.host.registry import Registry
from shelf.host.tool import registry_key

names = st.one_of(st.text("ab_:.- %", min_size=1, max_size=5), st.text(min_size=1), st.text("x", min_size=60))
shelves = st.dictionaries(names, st.lists(names, unique=True, max_size=5), max_size=5)


def registry_of(servers):
    listings = {id: Catalogue([Tool(id, name) for name in tools]) for id, tools in servers.items()}
    return Registry(map(ServerSpec, servers), listings)


@given(shelves)
def test_every_tool_gets_a_legal_name_of_its_own_that_routes_back(servers):
    registry = registry_of(servers)
    assert len(registry.by_name) == len(registry.tools) == sum(map(len, servers.values()))
    for name, tool in registry.by_name.items():
        assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name)
        assert registry.find_offered(name) is tool


@given(shelves)
def test_names_depend_on_neither_order_nor_other_servers(servers):
    one_by_one = {}
    for id, tools in reversed(servers.items()):
        one_by_one |= registry_of({id: tools[::-1]}).by_name
    assert registry_of(servers).by_name == one_by_one


def test_only_the_first_separator_is_ours():
    assert split_name(offered_name("toolbox", "do__thing")) == ("toolbox", "do__thing")
    assert split_name(offered_name("a", "_private")) == ("a", "_private")
    with pytest.raises(ValueError, match="names no server"):
        split_name("bare")


def test_keys_are_distinct_whatever_colons_the_names_hold():
    assert registry_key("server-a", "search") == "server-a::search"
    assert registry_key("a::b", "c") != registry_key("a", "b::c")


@pytest.mark.parametrize("order", [1, -1])
def test_a_tool_that_is_really_called_by_a_stand_in_name_keeps_it(order):
    _, stand_in = split_name(offered_name("a", "get.user"))
    registry = registry_of({"a": ["get.user", stand_in][::order]})
    assert [tool.name for tool in registry.by_name.values()] == [stand_in]
    assert [tool.name for tool in registry.set_aside] == ["get.user"]


def test_a_server_that_is_really_called_by_a_stand_in_id_keeps_it_before_it_connects():
    specs = [ServerSpec("a.b"), ServerSpec(server_half("a.b"))]
    registry = Registry(specs, {"a.b": Catalogue([Tool("a.b", "run")])})
    assert not registry.by_name
    assert "belongs to another" in registry.set_aside[0].reason
