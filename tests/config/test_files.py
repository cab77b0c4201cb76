import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf import ConfigError, load_config
from shelf.host.config import files

ENTRY = {"command": "run", "args": ["café", "http://x/*y*/,]"]}
SERVERS = {"a": ENTRY}
CLEAN = json.dumps({"mcpServers": SERVERS}, indent=2, ensure_ascii=False)
TOML = 'model = "x"\n[mcp_servers.a]\ncommand = "run"\nargs = ["café", "http://x/*y*/,]"]\n'


def commands(path):
    return {spec.id: {"command": spec.command, "args": list(spec.args)} for spec in load_config(path).servers}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("text", "name"), [(CLEAN, "mcp.json"), (TOML, "config.toml"), (TOML, "config.txt")])
def test_as_windows_saves_it(saved, text, name, encoding):
    assert commands(saved(text.replace("\n", "\r\n"), name, encoding)) == SERVERS


@pytest.mark.parametrize(
    "text",
    [
        "// Bob's servers, in C:\\Users\n" + CLEAN + "/* the end */",
        CLEAN.replace("]\n", "], // last\n"),
        CLEAN.replace("  ", "\u00a0"),
        CLEAN.replace('"', "'"),
        CLEAN.replace('"command"', "command"),
        CLEAN.replace('"a":', '"//": "one", "//": "two", "a":'),
    ],
)
def test_loose_json(saved, text):
    assert commands(saved(text)) == SERVERS


@pytest.mark.parametrize(
    "document",
    [
        {"servers": SERVERS, "inputs": []},
        {"context_servers": SERVERS, "theme": "One Dark"},
        {"context_servers": {"a": {"command": {"path": "run", "args": ENTRY["args"]}, "settings": {}}}},
        {"mcp": {"servers": SERVERS}},
        {"mcp.servers": SERVERS},
        {"settings": {"mcp": {"servers": SERVERS}}},
        {"$schema": "x", **SERVERS},
        {"mcpServers": {}, "servers": SERVERS},
        {"mcpServers": SERVERS, "history": ["option A:\nuse C:\new"], "statusLine": {"command": "x"}},
    ],
)
def test_where_hosts_keep_their_servers(saved, document):
    assert commands(saved(document)) == commands(document) == SERVERS


def test_claude_code_projects_count_in_their_own_folder(saved, tmp_path, monkeypatch):
    here = {"mcpServers": {"a": ENTRY}, "disabledMcpServers": ["b"], "allowedTools": []}
    projects = {str(tmp_path): here, "/elsewhere": {"mcpServers": {"c": ENTRY}}}
    path = saved({"mcpServers": {"a": {"command": "old"}, "b": ENTRY}, "projects": projects})
    monkeypatch.chdir(tmp_path)
    a, b = load_config(path).servers
    assert (a.command, a.problem, a.include_tools, b.disabled) == ("run", None, None, True)
    monkeypatch.chdir(tmp_path.parent)
    assert [(spec.command, spec.disabled) for spec in load_config(path).servers] == [
        ("old", False),
        ("run", False),
    ]


@pytest.mark.parametrize("name", ["rules", "servers", "mcp", "command", "url", "disabled", "tools"])
def test_a_server_may_have_any_name(name):
    for document in ({name: ENTRY}, {"mcpServers": {name: ENTRY}}):
        assert commands(document) == {name: ENTRY}
        assert not load_config(document).rules


def test_rules_pass_as_written(saved, refusal):
    rules = [{"deny": "a__*", "when": {"count": 1.5}}]
    config = load_config(saved({**SERVERS, "rules": rules}))
    assert (config.rules, len(config.servers)) == (rules, 1)
    assert "not a list" in refusal({"mcpServers": SERVERS, "rules": {"deny": "*"}})


def test_a_server_outside_its_section_is_reported():
    assert "outside" in load_config({"mcpServers": SERVERS, "late": ENTRY}).servers[1].problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": {"command": "hunter2"},\n "a": {}}', "repeats the key 'a' at line 2, column 2"),
        ('// x\n{"a": {"url": "hunter2", "url": ""},}', "'url' at line 2, column 26"),
        ("{a: {command: 'hunter2'}, 'a': 1}", "repeats the key 'a' at line 1, column 27"),
        ('{"a": {"command": "hunter2"\n "args": []}}', "line 2, column 2"),
        ('{"a": {"command": "hunter2}\n}', "left open"),
        ('{"a": {"command": “hunter2”}}', "curly"),
        ('{"a": {"command": "hunter2"}', "ends too soon"),
        ('{"a": {"command": "hunter2"}} /* open', "line 1, column 31"),
        ("", "is empty"),
        ('```json\n{"a": {"command": "hunter2"}}\n```', "Markdown fence"),
        ('[mcp_servers.a]\ncommand =\u00a0"hunter2"', "special space"),
        ('[mcp_servers.a]\ncommand = "hunter2', "line 2, column 19"),
        ("[]", "one object"),
        ('{"mcpServers": {}}', "names no servers"),
        ('{"mcpServer": {"a": {"command": "x"}}}', "Did you mean 'mcpServers'?"),
        ('{"mcpServers": [{"command": "x"}]}', "a name"),
        ('{"mcpServers": {"a": {"url": "x"}}, "servers": {"a": {"url": "y"}}}', "two servers called 'a'"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('[mcp_servers.a]\ncommand = "hunter2"\ncommand = "y"\n', "repeats a key at line 3"),
        ("[mcp_servers.a]\ncommand = hunter2\n", "line 2, column 11"),
    ],
)
def test_refusals_name_the_place_and_quote_nothing(refusal, text, expected):
    message = refusal(text)
    assert expected in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "path",
    [
        *(
            r"C:\Users\me",
            r"C:\new\tools",
            r"c:\bin",
            r"C:\\Users\\me\notes",
            r"--root=D:\files",
            "C:\\tools\\",
        ),
        *(r".\tools", r"src\run.py", r"\\nas\films", r"${workspaceFolder}\build", r"%APPDATA%\npm"),
    ],
)
def test_single_backslashes_are_refused(saved, path):
    for text in (
        f'{{"a": {{"command": "x",\n"args": ["{path}"]}}}}',
        f'// note\n{{"a": {{"command": "x", "env": {{"DIR": "{path}"}},}}}}',
        f'[mcp_servers.a]\ncwd = "{path}"\ncommand = "x"\n',
    ):
        try:
            message = load_config(saved(text)).servers[0].problem
        except ConfigError as error:
            message = str(error)
            assert "line 2" in message
        assert "single backslash" in message


def test_a_mangled_path_costs_only_its_server(server):
    assert "'DIR' has a single backslash" in server({"command": "x", "env": {"DIR": "C:\new\tools"}}).problem


@pytest.mark.parametrize(
    "text", ["Q:\nhello", "A:\nyes\nB:\nno", "Pick A:\nor B", "${UNSET_NAME:-you}\nhello"]
)
def test_lines_of_text_are_no_windows_path(saved, text):
    document = {"a": {"command": "x", "env": {"PROMPT": text}}}
    for source in (document, saved(document)):
        assert load_config(source).servers[0].env == {"PROMPT": text.replace("${UNSET_NAME:-you}", "you")}


@pytest.mark.parametrize("text", [r"C:\new\tools", "cd ..\nnpm start", "for x in y:\n\tprint(x)", "one\ntwo"])
def test_real_backslashes_and_line_breaks_survive(saved, text):
    assert commands(saved({"a": {"command": "x", "args": [text]}}))["a"]["args"] == [text]


def test_unreadable_files(saved, tmp_path, monkeypatch):
    path = saved(CLEAN, encoding="cp1252")
    for source, expected in [
        (path, "not UTF-8 at line 6"),
        (tmp_path / "mpc.json", "Did you mean 'mcp.json'"),
        (tmp_path, "a folder"),
    ]:
        with pytest.raises(ConfigError, match=expected):
            load_config(source)
    monkeypatch.setattr(files, "MAX_CONFIG_BYTES", 10)
    with pytest.raises(ConfigError, match="over the limit"):
        load_config(path)


def test_a_large_commented_file_needs_neither_json5_nor_an_sdk(saved):
    padding = "".join(f'"setting{number}": [1,], // why\n' for number in range(5000))
    path = saved("{" + padding + CLEAN[1:])
    code = "import sys; from shelf.host.config import *; load_config(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], encoding="utf-8").split()
    assert not {"json5", "dotenv", "mcp", "anthropic", "fastmcp"} & set(loaded)


WORDS = st.text("/*,]}\"'\\ a\n\u00a0", max_size=6)
KEYS = st.sampled_from(
    [
        *("command", "args", "env", "url", "type", "headers", "cwd", "timeout", "transport", "path", "mcp"),
        *("disabled", "tools", "excludeTools", "includeTools", "env_vars", "bearer_token_env_var"),
        *("agent", "profiles", "tool_permissions", "projects", "rules", "servers"),
        *("permissions", "permission", "action", "effect", "deny", "ask", "core", "admin", "enabled", "a_*"),
        *(
            "sandbox",
            "sandboxEnabled",
            "approval_mode",
            "environment_id",
            "context_servers",
            "default",
            "then",
        ),
    ]
)


def documents(keys):
    leaves = st.none() | st.booleans() | st.integers() | WORDS
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=12)


@given(documents(WORDS))
def test_comments_change_nothing(value):
    text = json.dumps([value], indent=1, ensure_ascii=False)
    assert files.parse(text[:-1].replace("\n", " // it's \"\n/* , */") + ",]", is_toml=False) == [value]


@given(st.dictionaries(KEYS, documents(KEYS), max_size=4), st.dictionaries(KEYS, documents(KEYS), max_size=2))
def test_any_shape_gives_servers_or_a_config_error(entry, around):
    try:
        servers = load_config({**around, "mcpServers": {"a": entry}}).servers
    except ConfigError:
        return
    assert all(spec.disabled or spec.problem or spec.command or spec.url for spec in servers)


def test_an_unrelated_file_is_not_suggested(tmp_path):
    (tmp_path / "crowded.json").touch()
    with pytest.raises(ConfigError) as missing:
        load_config(tmp_path / "mcp.json")
    assert "crowded" not in str(missing.value)
