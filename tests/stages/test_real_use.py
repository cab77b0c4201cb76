"""What the plain hosts must get right in real use, and no stage of theirs judges."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
from support.waiting import wait_until

from shelf.workbook.stages import CORE, TRACK, steps
from shelf.workbook.stages.program import wants_cpu
from shelf.workbook.stages.servers import FakeServer
from shelf.workbook.stages.trial import Trial

pytestmark = pytest.mark.usefixtures("forked")

in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
PYTHON = sys.executable  # before `forked` replaces it
SWITCHED_OFF = [
    {"disabled": True},
    {"enabled": False},
    {"disabledTools": ["read_*"]},
    {"disabled_tools": ["read_*"]},
    {"allowedTools": []},
    {"tools": []},
    {"includeTools": "none_*"},
    {"excludeTools": "read_x"},
]


@pytest.mark.parametrize("source", ["plain", CORE[-1].id, "unknown-key"])
def test_what_another_hosts_config_switches_off_stays_off(host, source):
    off = [FakeServer(settings=settings) for settings in SWITCHED_OFF]
    with closing(Trial(host(source), threading.Event(), None)) as trial:
        trial.start(healthy := FakeServer(), *off)
        steps.expect_request(trial)
        assert trial.request["tools"] == [steps.find_offer(trial, *healthy.tools)]
        steps.finish(trial)
    lines = trial.program.stderr.text.splitlines()
    for server in off:
        [key] = server.settings
        assert not server.starts and any(server.id in line and key in line for line in lines)


@in_ci
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is waiting for the CPU")
@pytest.mark.parametrize("name", ["plain_host.py", "whole_host.py"])
def test_ctrl_c_at_the_prompt_waits_for_no_line(name, tmp_path, closed_port):
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {}}), encoding="utf-8")
    env = os.environ | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{closed_port}", "ANTHROPIC_API_KEY": "fake"}
    with subprocess.Popen(
        [PYTHON, TRACK / name, config],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as chat:
        assert chat.stdout.read(5) == b"you> "
        wait_until(lambda: not wants_cpu(psutil.Process(chat.pid)))  # until it is reading
        chat.send_signal(signal.SIGINT)
        assert chat.wait(60) == 1
        assert chat.stdout.read().strip() == b"Stopped: KeyboardInterrupt"
