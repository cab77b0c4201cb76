import os
import shlex
import sys
from pathlib import Path

import pytest

from shelf import load_config

URL = "https://example.com/mcp"


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("WORD", "open sesame")
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("LOOP", "${WORD}")
    monkeypatch.delenv("UNSET", raising=False)


@pytest.mark.parametrize(
    ("entry", "transport"),
    [
        ({"url": URL}, "url"),
        ({"serverUrl": URL}, "url"),
        ({"httpUrl": URL}, "http"),
        *(({"url": URL, "type": kind}, "http") for kind in ("http", "streamable-http", "streamableHttp")),
        ({"url": URL, "transport": "streamable_http"}, "http"),
        ({"url": URL, "transportType": "SSE"}, "sse"),
        ({"transport": {"type": "sse", "url": URL}}, "sse"),
        ({"url": URL, "command": "x", "type": "http"}, "http"),
    ],
)
def test_remote_spellings(server, entry, transport):
    spec = server(entry)
    assert (spec.transport, spec.url, spec.problem) == (transport, URL, None)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("hunter2", "must be an object"),
        ({"comand": "x"}, "Did you mean 'command'?"),
        ({"command": "x", "url": URL}, "both"),
        ({"command": "x", "type": "sse"}, "needs a 'url'"),
        ({"url": "wss://me:hunter2@example.com"}, "no standard WebSocket"),
        ({"url": URL, "type": "ws"}, "no standard WebSocket"),
        ({"url": "example.com/hunter2"}, "http://"),
        ({"url": "https://me:hunter2/@example.com"}, "port"),
        ({"url": URL, "headers": {"Key": "hunter2\nmore"}}, "header 'Key'"),
        ({"url": URL, "headers": {"Key": "hunter2é"}}, "header 'Key'"),
        ({"url": URL, "headers": {"Key: hunter2": ""}}, "header's name"),
        ({"url": URL, "bearer_token_env_var": "hunter2"}, "not its value"),
        ({"url": URL, "bearer_token_env_var": "UNSET"}, "UNSET is not set"),
        ({"command": "x", "args": "--key hunter2"}, "must be a list"),
        ({"command": "x", "args": [["hunter2"]]}, "'args'"),
        ({"command": "x", "args": ["hunter2\0"]}, "'args'"),
        ({"command": "x", "env": ["KEY=hunter2"]}, "'env'"),
        ({"command": "x", "env": {"KEY": "$hunter2"}}, "'KEY' starts with $"),
        ({"command": "x", "env": {"KEY": "${UNSET}"}}, "UNSET is not set"),
        ({"command": "x", "env": {"KEY": "${input:api-key}"}}, "${env:API_KEY}"),
        ({"command": "x 'hunter2"}, "never closed"),
        ({"command": r'C:\bin\x "{\"key\": \"hunter2\"}"'}, "may end a folder or be a quote"),
        ({"command": "cd x && y hunter2"}, "needs a shell"),
        ({"command": "x", "cwd": "no/such/folder"}, "not a folder"),
        ({"command": "x", "envFile": "no-such.env"}, "does not exist"),
        *(({"command": "x", "timeout": bad}, "'timeout'") for bad in (0, -1, "soon", True, float("nan"))),
    ],
)
def test_a_bad_entry_costs_one_server(server, entry, expected):
    problem = server(entry).problem
    assert expected in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("${WORD}/${env:WORD}", "open sesame/open sesame"),
        ("${UNSET:-a}${EMPTY:-b}${UNSET:-}${EMPTY}", "ab"),
        ("${UNSET:-${WORD}}", "open sesame"),
        ("$WORD", "open sesame"),
        ("pa$WORD ${1}", "pa$WORD ${1}"),
        ("${LOOP}", "${WORD}"),
        ("${userHome}${/}", "HOME" + os.sep),
        ("~/x", "HOME/x"),
        ("~x", "~x"),
        (8080, "8080"),
        (True, "true"),
        (Path("a"), "a"),
    ],
)
def test_env_values(server, home, written, expected):
    expected = expected.replace("HOME", str(home))
    assert server({"command": "x", "env": {"KEY": written}}).env == {"KEY": expected}


def test_args_see_the_entrys_own_env_but_no_bare_variable(server):
    spec = server({"command": "x", "args": ["Key:${WORD}", "$WORD", 1, False], "env": {"WORD": "mine"}})
    assert spec.args == ("Key:mine", "$WORD", "1", "false")


def test_a_number_keeps_its_spelling(saved):
    assert load_config(saved('{"a": {"command": "x", "args": [3.10]}}')).servers[0].args == ("3.10",)


def test_paths_start_from_the_workspace(saved, tmp_path):
    saved('A=from file\r\nexport B="two words"\r\n', ".env", "utf-16")
    saved("s3cret-value\n", "token.txt")
    env = {"A": "wins", "C": "${file:token.txt}"}
    entry = {"command": "x", "args": ["${workspaceFolder}"], "envFile": ".env", "cwd": ".vscode", "env": env}
    (spec,) = load_config(saved({"servers": {"a": entry}}, ".vscode/mcp.json")).servers
    assert (spec.args, spec.cwd) == ((str(tmp_path),), str(tmp_path / ".vscode"))
    assert spec.env == {"A": "wins", "B": "two words", "C": "s3cret-value"}


def test_codex_keys(server):
    assert server({"command": "x", "env_vars": ["WORD", "UNSET"]}).env == {"WORD": "open sesame"}
    entry = {"http_headers": {"A": 1}, "env_http_headers": {"B": "WORD"}, "bearer_token_env_var": "WORD"}
    expected = {"A": "1", "B": "open sesame", "Authorization": "Bearer open sesame"}
    assert server({"url": URL, **entry}).headers == expected


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": shlex.join([sys.executable, "a b", '{"x": 1}'])}, [sys.executable, "a b", '{"x": 1}']),
        ({"command": "npx -y", "args": ["thing"]}, ["npx", "-y", "thing"]),
        ({"command": "x ${WORD}"}, ["x", "open sesame"]),
        ({"command": "KEY=1 x"}, ["x"]),
        ({"command": ["x", "a b"]}, ["x", "a b"]),
        ({"command": r'"C:\My Tools\x.exe" C:\data'}, [r"C:\My Tools\x.exe", r"C:\data"]),
        ({"command": "/no such/x", "args": ["a"]}, ["/no such/x", "a"]),
    ],
)
def test_command_lines(server, entry, words):
    spec = server(entry)
    assert [spec.command, *spec.args] == words


def test_an_existing_path_with_spaces_is_not_split(server, saved):
    program = str(saved("", "Bob's Tools/run it"))
    assert server({"command": program}).command == program
    spec = server({"command": f"{program} --fast"})
    assert (spec.command, spec.args) == (program, ("--fast",))


@pytest.mark.parametrize(
    ("keys", "connect", "call"),
    [
        ({}, 30, 120),
        ({"timeout": 1}, 30, 1),
        ({"timeout": "3600"}, 30, 3600),
        ({"timeout": 7200}, 30, 7200),
        ({"connectTimeout": 7200}, 7200, 120),
        ({"timeout": 5, "connectTimeout": 90}, 90, 5),
        ({"startup_timeout_sec": 2.5, "tool_timeout_sec": 7200}, 2.5, 7200),
        ({"startup_timeout_ms": 500}, 0.5, 120),
    ],
)
def test_timeouts(server, keys, connect, call):
    spec = server({"command": "x", **keys})
    assert (spec.connect_timeout, spec.call_timeout) == (connect, call)
