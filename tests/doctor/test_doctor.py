import json
import sqlite3
import sys

import pytest
from support.scripted import offering, scripted

from shelf import toys
from shelf.cli.main import run_command
from shelf.host.secrets import MASK
from shelf.workbook import doctor

KEY = "sk-ant-not-a-real-key-123"
OPTIONAL = ("Ollama", "Node")
SLOW_CHECKS = ("Toy server", "Practice model", "Jupyter kernel")


@pytest.fixture
def run(capsys):
    def run(*words):
        status = run_command(["doctor", *map(str, words)])
        printed = capsys.readouterr()
        assert KEY not in printed.out + printed.err
        return status, json.loads(printed.out) if "--json" in words else printed.out

    return run


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(doctor, "CHECKS", {k: v for k, v in doctor.CHECKS.items() if k not in SLOW_CHECKS})


@pytest.fixture
def config(tmp_path):
    def write(**servers):
        path = tmp_path / "mcp.json"
        path.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        return path

    return write


def by_name(report):
    return {check["name"]: check for check in report["checks"]}


def test_this_machine_is_ready(run, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    status, report = run("--json")
    states = {name: check["state"] for name, check in by_name(report).items() if name not in OPTIONAL}
    assert set(states.values()) == {"ok"} and set(SLOW_CHECKS) < states.keys(), report
    assert (status, report["ready"]) == (0, True)


def test_no_key_and_no_node_are_not_faults(run, quick, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, text = run()
    assert status == 0 and "This machine is ready" in text
    assert [line.split()[1] for line in text.splitlines() if line.startswith("note")] == ["API", *OPTIONAL]


def test_a_data_folder_that_cannot_be_made(run, quick, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SHELF_HOME", str(tmp_path / "file" / "home"))
    status, text = run()
    assert status == 1 and "Set SHELF_HOME" in text and "Not ready: 1 fault." in text
    assert "ok     Loopback" in text  # the later checks still ran


def test_an_sdk_of_another_version(run, quick, monkeypatch):
    real = doctor.metadata.version
    monkeypatch.setattr(doctor.metadata, "version", lambda name: "1.9.0" if name == "mcp" else real(name))
    status, report = run("--json")
    assert status == 1 and by_name(report)["SDKs"]["detail"].startswith("mcp is 1.9.0, and the lessons need")


def test_sqlite_without_full_text_search(run, quick, monkeypatch):
    def connect(name, real=sqlite3.connect):
        database = real(name)
        database.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_CREATE_VTABLE))
        return database

    monkeypatch.setattr(sqlite3, "connect", connect)
    status, report = run("--json")
    assert status == 1 and "FTS5" in by_name(report)["SQLite"]["advice"]


def test_a_toy_that_does_not_start(run, monkeypatch):
    monkeypatch.setattr(doctor, "CHECKS", {"Toy server": doctor.CHECKS["Toy server"]})
    monkeypatch.setattr(toys, "toy", lambda server_id: scripted(complain="No module named fastmcp"))
    status, text = run()
    assert status == 1 and "No module named fastmcp" in text


@pytest.fixture
def troubled(config):
    secret = {"env": {"TOKEN": KEY}}
    tools = [
        "read",
        "wipe",
        f"use_{KEY}",
        "\x1b[2J",
        {"name": f"odd_{KEY}", "inputSchema": {"type": "array"}},
    ]
    return config(
        good=scripted(secret | {"excludeTools": ["wipe", "raed"]}, tools=tools),
        dead=scripted(secret, complain=f"bad token {KEY}"),
        missing={"command": "no-such-program-anywhere"},
        unset={"command": "x", "env": {"A": "${SHELF_TEST_UNSET}"}},
        off={"command": "x", "disabled": True},
    )


def test_each_server_is_reported(run, troubled):
    status, report = run("--config", troubled, "--json")
    good, dead, missing, unset, _ = servers = report["servers"]
    assert (status, report["ready"]) == (1, False)
    assert [server["state"] for server in servers] == ["up", "failed", "failed", "failed", "disabled"]
    assert good["protocol_version"] == "2025-06-18" and good["seconds"] > 0
    assert (good["tools"][:2], good["hidden"]) == (["read", f"use_{MASK}"], ["wipe"])
    assert [tool["name"] for tool in good["set_aside"]] == [f"odd_{MASK}"]
    assert f"bad token {MASK}" in dead["reason"] and dead["advice"]
    assert "Install it" in missing["advice"] and "SHELF_TEST_UNSET" in unset["reason"]
    assert "Did you mean 'read'" in report["warnings"][0]


def test_the_report_as_text(run, troubled):
    status, text = run("--config", troubled)
    assert status == 1 and "\x1b" not in text
    for words in (
        "protocol 2025-06-18",
        "1 hidden: wipe",
        "set aside",
        "Install it",
        "Warning: good",
        "1 of 5",
    ):
        assert words in text


def test_all_that_a_server_offers_is_reported(run, config):
    keys = {"env": {"TOKEN": KEY}, "excludeResources": ["*/key"], "excludePrompts": ["wipe", "wpie"]}
    entry = offering(
        keys,
        resources=[f"n://{KEY}", "n://key"],
        templates=["t://{id}"],
        prompts=["review", "wipe"],
        greeting={"instructions": "Be\x1b[2J kind."},
    )
    status, text = run("--config", config(a=entry))
    assert status == 0 and "\x1b" not in text
    for words in (
        "1 prompt: review",
        f"1 resource: n://{MASK}",
        "1 template: t://{id}",
        "1 hidden prompt: wipe",
    ):
        assert words in text
    for words in ("1 hidden resource: n://key", "kind.", "resources (subscribe)", "'wpie' in its config"):
        assert words in text


def test_a_prompt_that_is_excluded_by_its_full_name_is_reported_as_hidden(run, config):
    entry = offering({"excludePrompts": ["a__wipe"]}, prompts=["review", "wipe"])
    [server] = run("--config", config(a=entry), "--json")[1]["servers"]
    assert (server["prompts"], server["hidden_prompts"], server["notes"]) == (["review"], ["wipe"], [])


def test_a_script_that_never_starts_serving(run, config):
    ended = {"command": sys.executable, "args": ["-S", "-c", "server = object()"]}
    silent = {"command": sys.executable, "args": ["-S", "-c", "open(0).read()"], "connectTimeout": 0.3}
    status, report = run(
        "--config", config(ended=ended, silent=silent, dead=scripted(complain="No.")), "--json"
    )
    ended, silent, dead = (server["advice"] for server in report["servers"])
    assert status == 1 and "end the script with mcp.run()" in ended
    assert 'give its "url"' in silent and "mcp.run()" not in dead


def test_a_server_that_is_off_is_no_fault_unless_all_are(run, config):
    off = {"command": "x", "disabled": True}
    assert run("--config", config(good=scripted(tools=["a"]), off=off))[0] == 0
    assert run("--config", config(off=off))[0] == 1


def test_a_server_on_the_command_line_keeps_its_secret(run):
    status, text = run("--server", f"no-such-program-anywhere --token {KEY}")
    assert status == 1 and "was not found" in text
