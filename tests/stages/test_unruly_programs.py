"""The grader outlasts any program, leaves nothing running, and gives it nothing that costs money."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support.waiting import is_running, wait_until

from shelf.workbook.stages import program

# Starts a child that leaves its session, one with a bare environment, and the server. Then it does ENDING.
SPAWNER = """
import json, os, pathlib, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
[entry] = json.load(open(sys.argv[1]))["mcpServers"].values()
bare = {name: value for name, value in os.environ.items() if "SHELF" not in name}
children = [
    subprocess.Popen(sleep, start_new_session=True),
    subprocess.Popen(sleep, env=bare),
    subprocess.Popen([entry["command"], *entry["args"]], stdin=subprocess.PIPE, env=bare),
]
pids = pathlib.Path(__file__).with_name("draft")
pids.write_text(json.dumps([os.getpid(), *(child.pid for child in children)]))
pids.rename(pids.with_name("pids"))
ENDING
"""


def survivors(folder):
    return list(filter(is_running, json.loads((folder / "pids").read_text(encoding="utf-8"))))


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("print('so far'); time.sleep(600)", "Its stdout ends: so far"),
        ("while True: pass", "ran on and on"),
        ("while True: os.write(1, b'x' * 99999)", "printed more than 20 MB"),
        ("while True: os.write(2, b'\\xff\\n' * 99999)", "printed more than 20 MB"),
        ("sys.exit('my last words')", "Its stderr ends: my last words"),
    ],
)
def test_it_is_stopped_with_all_that_it_started(host, failures, monkeypatch, tmp_path, ending, said):
    for limit in ("IDLE_SECONDS", "IDLE_SECONDS_AT_START", "MAX_CPU_SECONDS"):
        monkeypatch.setattr(program, limit, 2)
    report = failures(host(SPAWNER, {"ENDING": ending}), "ask")["ask"]
    assert said in report
    assert len(report) < 10_000
    assert survivors(tmp_path) == []


def test_a_program_that_is_working_is_not_taken_for_hung(host, failures, monkeypatch):
    monkeypatch.setattr(program, "IDLE_SECONDS_AT_START", 1)
    if sys.platform == "linux":  # as on a machine so busy that it gets next to no CPU
        monkeypatch.setattr(program, "BUSY_CPU_SECONDS", 99)
        monkeypatch.setattr(program, "MAX_SECONDS", 1.5)
    working = host("import time\nwhile time.process_time() < 2: pass")
    assert "The program exited with status 0" in failures(working, "ask")["ask"]


def test_a_program_that_fills_the_memory_is_stopped(host, failures, monkeypatch):
    monkeypatch.setattr(program, "MAX_MEMORY_BYTES", 50_000_000)
    hoarder = host("import time; hoard = b'x' * 60_000_000; time.sleep(600)")
    assert "took more than 50 MB of memory" in failures(hoarder, "ask")["ask"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_stopping_the_grader_stops_the_program(host, tmp_path, name):
    command = host(SPAWNER, {"ENDING": "time.sleep(600)"})
    with subprocess.Popen(
        [sys.executable, "-m", "shelf", "grade", "--stage", "ask", "--", *command]
    ) as grader:
        wait_until((tmp_path / "pids").exists)
        grader.send_signal(getattr(signal, name))
    assert grader.returncode == 130
    assert survivors(tmp_path) == []


def test_the_program_gets_no_credential_and_no_proxy(host, failures, monkeypatch, tmp_path):
    names = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_CUSTOM_HEADERS SHELF_API_KEY"
    names += " ANTHROPIC_CONFIG_DIR OPENAI_API_KEY GITHUB_TOKEN AWS_SECRET_ACCESS_KEY https_proxy ALL_PROXY"
    for name in names.split():
        monkeypatch.setenv(name, "made-up-secret")
    monkeypatch.setenv("NODE_PATH", "kept")
    failures(host("import json, os; json.dump(dict(os.environ), open(__file__ + '.env', 'w'))"), "ask")
    env = json.loads(next(tmp_path.glob("*.env")).read_text(encoding="utf-8"))
    assert "made-up-secret" not in env.values()
    assert (env["NODE_PATH"], env["NO_PROXY"]) == ("kept", "*")
    assert env["ANTHROPIC_BASE_URL"].startswith("http://127.0.0.1:")
    assert not os.path.exists(env["ANTHROPIC_CONFIG_DIR"])  # it was the run's own folder


@pytest.mark.parametrize("body", [{}, {"messages": [5]}, {"messages": [{"content": [{}]}], "tools": 3}])
def test_a_malformed_request_fails_the_stage_and_not_the_grader(host, failures, body):
    patch = {'"/v1/messages", body)': f'"/v1/messages", {body})'}
    assert "refuse this request with a 400" in failures(host("bare", patch), "ask")["ask"]
