"""Every scenario that MCP's official conformance suite requires of a client, in both protocol eras."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from outside.conftest import installed, program, run

HERE = Path(__file__).parent
PINS = ["node@22", "@modelcontextprotocol/conformance@0.2.0-alpha.12"]  # it needs that Node


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 18), ("2026-07-28", 32)])
def test_the_host_passes(revision, count):
    folder = installed(PINS, lambda folder: run(program("npm"), "install", "--prefix", folder, *PINS))
    suite = folder / "node_modules" / "@modelcontextprotocol" / "conformance"
    requirements = (suite / "requirements" / f"{revision}.yaml").read_text(encoding="utf-8")
    scenarios = re.findall(r"- (\S+)", requirements.partition("\nclient:\n")[2].partition("\n\n")[0])
    assert len(scenarios) == count

    node = [folder / "node_modules/node/bin/node", "--require", HERE / "listen_on_loopback.cjs"]
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
    failed = {}
    for scenario in scenarios:
        options = ["--scenario", scenario, "--spec-version", revision, "--timeout", "90000"]
        command = [*node, suite / "dist" / "index.js", "client", "--command", client, *options]
        env = os.environ | {"SHELF_HOME": os.path.join(os.environ["SHELF_HOME"], scenario)}
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=300)
        if done.returncode:
            failed[scenario] = (done.stdout + done.stderr)[-1000:]
    assert failed == {}
