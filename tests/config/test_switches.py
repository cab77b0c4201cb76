import pytest

from shelf import load_config

RUN = {"command": "x"}


def beside(settings):
    return load_config({"mcpServers": {"a": RUN, "b": RUN}, **settings}).servers


@pytest.mark.parametrize(
    "keys",
    [
        {"disabled": True},
        {"enabled": False},
        {"disabled": "True"},
        {"Enabled": 0},
        {"disabled": 1, "enabled": 1},
    ],
)
def test_a_disabled_server_has_no_problem(server, keys):
    spec = server({"command": "${NEVER_SET_ANYWHERE}", "excludeTools": 7, **keys})
    assert (spec.disabled, spec.problem) == (True, None)


@pytest.mark.parametrize(
    "key", ["excludeTools", "disabledTools", "disabled_tools", "excludedTools", "exclude_tools"]
)
def test_exclude_spellings(server, key):
    assert server(RUN | {key: ["wipe"]}).exclude_tools == ("wipe",)
    assert server(RUN | {key: "wipe"}).exclude_tools == ("wipe",)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, None),
        ({"includeTools": []}, ()),
        ({"enabled_tools": ["a*"]}, ("a*",)),
        ({"includeTools": ["a(x)"], "tools": ["*"]}, ("a",)),
        ({"includeTools": ["a", "b"], "enabled_tools": ["b", "c"]}, ("b",)),
    ],
)
def test_include_lists(server, keys, expected):
    spec = server(RUN | keys)
    assert (spec.include_tools, spec.problem) == (expected, None)


def test_a_table_for_each_tool(server):
    tools = {"wipe": {"enabled": False}, "drop": False, "read": {"approval_mode": "prompt"}}
    assert server(RUN | {"tools": tools}).exclude_tools == ("wipe", "drop")


@pytest.mark.parametrize(
    "keys",
    [
        *({"disabled": "maybe"}, {"enabled": []}, {"excludeTools": "a, b"}, {"includeTools": {"a": True}}),
        *({"excludeTools": [1]}, {"exlcudeTools": ["a"]}, {"disbaled": True}, {"exclude": ["a"]}),
        *({"denyTools": ["a"]}, {"toolFilter": {}}, {"tools": {"exclude": ["a"]}}),
    ],
)
def test_what_cannot_be_read_fails_closed(server, keys):
    assert next(iter(keys)) in server(RUN | keys).problem


def test_other_hosts_keys_are_no_problem(server):
    keys = [
        "description",
        "source",
        "settings",
        "dev",
        "gallery",
        "version",
        "required",
        "oauth",
    ]
    spec = server(RUN | dict.fromkeys(keys, "x"))
    assert (spec.problem, spec.notes) == (None, ())


def test_a_broken_server_keeps_its_curation(server):
    spec = server({"command": "${NEVER_SET_ANYWHERE}", "disabled": "?", "excludeTools": ["wipe"]})
    assert spec.problem
    assert spec.exclude_tools == ("wipe",)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"autoApprove": ["a"], "alwaysAllow": ["b"]}, ("a", "b")),
        ({"trust": True}, ("*",)),
        ({"trust": "false"}, ()),
    ],
)
def test_approvals(server, keys, expected):
    assert server(RUN | keys).auto_approve == expected


@pytest.mark.parametrize(
    "settings",
    [
        *({key: ["a"]} for key in ("disabledMcpServers", "disabledMcpjsonServers", "excludeMCPServers")),
        *({"mcp": {"excluded": ["a"]}}, {"mcp.excluded": ["a"]}, {"mcp": {"allowed": ["b"]}}),
        *(
            {"allowMCPServers": ["b"], "enabledMcpjsonServers": []},
            {"deniedMcpServers": [{"serverName": "a"}]},
        ),
    ],
)
def test_lists_of_servers(settings):
    assert [(spec.disabled, spec.problem) for spec in beside(settings)] == [(True, None), (False, None)]


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({"excludeTools": ["wipe", "a__drop"]}, ("wipe", "drop"), ("wipe",)),
        ({"tools": {"exclude": ["mcp_b_drop"]}}, (), ("drop",)),
        ({"permissions": {"deny": ["Bash(rm:*)", "mcp__a__wipe", "mcp__b"]}}, ("wipe",), ("*",)),
        ({"agent": {"tool_permissions": {"tools": {"mcp:a:wipe": {"default": "deny"}}}}}, ("wipe",), ()),
        ({"agent": {"profiles": {"write": {"context_servers": {"b": {"tools": {"x": False}}}}}}}, (), ("x",)),
    ],
)
def test_tools_hidden_from_outside_the_entry(settings, a, b):
    assert [(spec.exclude_tools, spec.include_tools) for spec in beside(settings)] == [(a, None), (b, None)]


def test_a_zed_profile_of_ones_own_offers_only_what_it_names():
    profile = {"context_servers": {"a": {"tools": {"read": True, "wipe": False}}}}
    servers = beside({"agent": {"default_profile": "mine", "profiles": {"mine": profile}}})
    assert [spec.include_tools for spec in servers] == [("read",), ()]


@pytest.mark.parametrize(
    "settings",
    [
        {"disabledMcpServers": True},
        {"mcp": {"blocked": ["a"]}},
        {"disabledMcpServer": ["a"]},
        {"denyTools": ["x"]},
    ],
)
def test_an_unreadable_list_keeps_every_server_off(settings):
    assert all(spec.problem for spec in beside(settings))
