import json
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf import load_config
from shelf.host.curation import is_hidden, matches

RUN = {"command": "x"}
URL = "https://example.com/mcp"
GEMINI = ".gemini/settings.json"
TOOLS = ("read", "wipe", "wipe_all")


def document(entry=None, **settings):
    return {"mcpServers": {"a": RUN | (entry or {}), "b": RUN}, **settings}


def hidden(config):
    assert [spec.problem for spec in config.servers] == [None] * len(config.servers)
    return {
        f"{spec.id}:{tool}"
        for spec in config.servers
        for tool in TOOLS
        if is_hidden(tool, spec.include_tools, spec.exclude_tools)
    }


def every(*servers):
    return {f"{server}:{tool}" for server in servers for tool in TOOLS}


def zed_rule(**rule):
    return {"tool_permissions": {"default": "confirm", "tools": {"mcp:a:wipe": rule}}}


@pytest.mark.parametrize(
    ("name", "timeout", "seconds", "is_assumed"),
    [
        (GEMINI, 3000, 3, False),
        (".mcp.json", 3000, 3, False),
        (".mcp.json", 60, 60, True),
        ("opencode.json", 3000, 3, False),
        ("cline_mcp_settings.json", 7200, 7200, False),
        ("mcp.json", 7200, 7200, True),
        ("mcp.json", 1, 1, True),
    ],
)
def test_a_timeout_is_in_the_unit_of_its_host(saved, name, timeout, seconds, is_assumed):
    spec, other = load_config(saved(document({"timeout": timeout}), name)).servers
    assert (spec.call_timeout, spec.connect_timeout, other.notes) == (seconds, 30, ())
    assert [f"read as {seconds:,} s" in note for note in spec.notes] == [True] * is_assumed


def test_zed_counts_seconds_wherever_its_file_is():
    zed = {"context_servers": {"a": RUN | {"timeout": 7200}, "b": RUN}, "context_server_timeout": 600}
    assert [(spec.call_timeout, spec.notes) for spec in load_config(zed).servers] == [(7200, ()), (600, ())]


def test_gemini_expands_a_bare_variable_anywhere(saved, monkeypatch):
    monkeypatch.setenv("WORD", "hello")
    monkeypatch.delenv("UNSET", raising=False)
    servers = {
        "a": RUN | {"args": ["--say=$WORD", "pa$sword", "$1"], "env": {"A": "$WORD/x"}},
        "b": {"httpUrl": f"{URL}/$WORD", "headers": {"Authorization": "Bearer $WORD"}},
        "c": {"httpUrl": URL, "headers": {"Authorization": "Bearer $UNSET"}},
    }
    a, b, c = load_config(saved({"mcpServers": servers}, GEMINI)).servers
    assert (a.args, a.env) == (("--say=hello", "pa$sword", "$1"), {"A": "hello/x"})
    assert (b.url, b.headers) == (f"{URL}/hello", {"Authorization": "Bearer hello"})
    assert "UNSET is not set" in c.problem


def test_opencode_writes_variables_without_a_dollar(saved, monkeypatch):
    monkeypatch.setenv("WORD", "hello")
    entry = {"type": "local", "command": ["x", "{env:WORD}"], "environment": {"A": "{env:WORD}"}}
    (spec,) = load_config(saved({"mcp": {"servers": {"a": entry}}}, "opencode.json")).servers
    assert (spec.args, spec.env) == (("hello",), {"A": "hello"})


@pytest.mark.parametrize(
    "agent",
    [
        {"agent": {"build": {"permission": {"a_wipe": "deny"}}}},
        {"agent": {"build": {"tools": {"a_wipe": False}}}},
        {"agents": {"build": {"permissions": [{"action": "a_wipe", "effect": "deny"}]}}},
    ],
)
def test_opencode_1_is_read_and_its_default_agents_denies_hold(saved, agent):
    document = {"mcp": {"a": {"type": "local", "command": ["x"]}}} | agent
    (spec,) = load_config(saved(document, "opencode.json")).servers
    assert (spec.id, spec.command, spec.exclude_tools, spec.problem) == ("a", "x", ("wipe",), None)


def test_only_vs_code_starts_servers_in_the_workspace(saved, tmp_path):
    assert load_config(saved({"servers": {"a": RUN}}, ".vscode/mcp.json")).servers[0].cwd == str(tmp_path)
    assert load_config(saved(document(), ".cursor/mcp.json")).servers[0].cwd is None


@pytest.mark.parametrize(
    ("settings", "off"),
    [
        ({"mcp": {"allowed": []}}, False),
        ({"allowedMcpServers": []}, True),
        ({"mcp": {"excluded": ["*"]}}, True),
        ({"admin": {"mcp": {"enabled": False}}}, True),
        ({"admin": {"mcp": {"enabled": True, "config": {}}}}, False),
        ({"chat.mcp.enabled": False}, True),
        ({"chat.mcp.access": "all", "tools": {"sandbox": False}, "sandbox": {"enabled": True}}, False),
        ({"disable_ai": True}, True),
    ],
)
def test_switches_for_every_server(settings, off):
    servers = load_config(document(**settings)).servers
    assert [(spec.disabled, spec.problem) for spec in servers] == [(off, None)] * 2


@pytest.mark.parametrize(
    "entry",
    [
        {"sandboxEnabled": True},
        {"sandboxEnable": True},
        {"experimental_environment": "remote"},
        {"environment_id": "build-box"},
        {"default_tools_approval_mode": "sometimes"},
        {"requireApproval": ["wipe"]},
        {"rules": [{"tool": "wipe", "action": "deny"}]},
    ],
)
def test_what_cannot_be_enforced_keeps_its_server_off(server, entry):
    assert f"'{next(iter(entry))}'" in server(RUN | entry).problem


def test_those_keys_may_also_restrict_nothing(server):
    entry = {"sandboxEnabled": False, "experimental_environment": "local", "approval_mode": "auto"}
    assert server(RUN | entry).problem is None


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"tools": {"sandbox": "docker"}}, "tools.sandbox"),
        ({"policyPaths": ["mine.toml"]}, "policyPaths"),
        ({"admin": {"mcp": {"config": {"c": {}}}}}, "admin.mcp.config"),
        ({"chat.mcp.access": "registry"}, "chat.mcp.access"),
        ({"permissions": [{"action": "*", "effect": "denied"}]}, "permissions"),
    ],
)
def test_what_cannot_be_enforced_keeps_all_off(settings, key):
    assert all(f"'{key}'" in spec.problem for spec in load_config(document(**settings)).servers)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"permissions": {"deny": ["*"]}}, every("a", "b")),
        ({"permissions": {"deny": ["mcp__a*"]}}, every("a")),
        ({"permissions": {"deny": ["mcp__?__wipe*", "read"]}}, every("a", "b") - {"a:read", "b:read"}),
        ({"permissions": {"deny": ["*_all"], "allow": ["*"]}}, {"a:wipe_all", "b:wipe_all"}),
        ({"tools": {"exclude": ["mcp_*_wipe"]}}, {"a:wipe", "b:wipe"}),
        ({"tools": {"core": ["read", "mcp_a_read"]}}, every("a", "b") - {"a:read"}),
        ({"tools": {"core": ["mcp_a_*"]}}, every("b")),
        ({"permissions": [{"action": "a_wipe", "resource": "*", "effect": "deny"}]}, {"a:wipe"}),
        ({"permissions": [{"action": "shell", "resource": "rm *", "effect": "deny"}]}, set()),
        ({"permission": {"b_*": "deny", "bash": {"*": "ask"}}}, every("b")),
        ({"permission": "deny"}, every("a", "b")),
        ({"tools": {"a*": False}}, every("a")),
    ],
)
def test_hidden_tools(settings, expected):
    assert hidden(load_config(document(**settings))) == expected


def test_a_deny_finds_a_server_under_the_name_that_its_host_gives_it():
    config = load_config({"mcpServers": {"my.db": RUN}, "permissions": {"deny": ["mcp__my_db__wipe"]}})
    assert hidden(config) == {"my.db:wipe"}


@given(st.text("ab_*?", max_size=8), st.text("ab_", min_size=1, max_size=4))
def test_a_glob_on_full_names_hides_just_what_it_fits(glob, tool):
    (spec,) = load_config({"a": RUN, "permissions": {"deny": [f"mcp__{glob}"]}}).servers
    assert matches(tool, spec.exclude_tools) == (fnmatchcase(f"a__{tool}", glob) or glob == "a")


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        (document(tools={"confirmationRequired": ["mcp_a_wipe"]}), ["a:wipe"]),
        (document(tools={"confirmationRequired": ["wipe"]}), ["a:wipe", "b:wipe"]),
        (document(security={"disableAlwaysAllow": True}), ["a:*", "b:*"]),
        (document(permissions={"ask": ["mcp__b", "Bash"]}), ["b:*"]),
        (document(permissions=[{"action": "a_*", "resource": "*", "effect": "ask"}]), ["a:*"]),
        (document({"default_tools_approval_mode": "prompt"}), ["a:*"]),
        (document({"default_tools_approval_mode": "writes"}), ["a:*"]),
        (
            document({"tools": {"wipe": {"approval_mode": "prompt"}, "read": {"approval_mode": "auto"}}}),
            ["a:wipe"],
        ),
        (document(agent=zed_rule(default="confirm")), ["a:wipe"]),
        (document(agent=zed_rule(default="allow", always_confirm=[{"pattern": "x"}])), ["a:wipe"]),
    ],
)
def test_always_ask_becomes_a_rule_after_the_users_own(written, asked):
    own, *added = load_config(written | {"rules": [{"then": "allow"}]}).rules
    assert own == {"then": "allow"}
    assert added == [{"server": pair[0], "tool": pair[2:], "then": "ask"} for pair in asked]


@pytest.mark.parametrize(
    ("written", "note"),
    [
        (document({"arg": ["x"]}), "Did you mean 'args'?"),
        (document(hooks={"PreToolUse": [{"matcher": "*"}]}), "are not run"),
        (document(tools={"core": ["read_file"]}), "'tools.core' includes none"),
        (document(permission={"*": "deny", "a_read": "allow"}), "the strictest holds"),
    ],
)
def test_what_may_surprise_is_noted(written, note):
    assert note in load_config(written).servers[0].notes[0]


def test_claude_codes_settings_restrict_its_mcp_json(saved, home, tmp_path):
    saved({"permissions": {"deny": ["mcp__a__wipe"]}}, ".claude/settings.local.json")
    own = {"projects": {str(tmp_path): {"disabledMcpjsonServers": ["b"]}}}
    (home / ".claude.json").write_text(json.dumps(own), encoding="utf-8")
    a, b = load_config(saved(document(), ".mcp.json")).servers
    assert (a.exclude_tools, a.disabled, b.disabled) == (("wipe",), False, True)
    assert hidden(load_config(saved(document(), "mcp.json"))) == set()

    saved("{", ".claude/settings.json")
    assert "settings.json, which is not valid JSON" in load_config(tmp_path / ".mcp.json").servers[0].problem


def test_a_server_that_gemini_has_disabled_stays_off(saved, home):
    (home / ".gemini").mkdir()
    (home / ".gemini/mcp-server-enablement.json").write_text('{"a": {"enabled": false}}', encoding="utf-8")
    assert [spec.disabled for spec in load_config(saved(document(), GEMINI)).servers] == [True, False]
