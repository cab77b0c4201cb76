"""MCP's official conformance suite: all that each revision requires of the host and of the gateway."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from support.waiting import wait_until

HERE = Path(__file__).parent
REQUIRED = {"2025-11-25": {"client": 18, "server": 30}, "2026-07-28": {"client": 32, "server": 37}}
PRELOAD = HERE / "suite_loopback.cjs"


@pytest.fixture
def suite(conformance, tmp_path):
    node, package = conformance

    def run(*words):
        return subprocess.run(
            [node, "--require", PRELOAD, package / "dist" / "index.js", *words],
            env=os.environ | {"SHELF_HOME": tempfile.mkdtemp(dir=tmp_path)},
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )

    return run


def scenarios(conformance, revision, side):
    text = (conformance[1] / "requirements" / f"{revision}.yaml").read_text(encoding="utf-8")
    names = yaml.safe_load(text)[side]
    assert len(names) == REQUIRED[revision][side]
    return names


@contextmanager
def running(*words, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, words)], encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_suite_is_kept_on_loopback(conformance):
    script = "const s = require('http').createServer().listen(0); console.log(s.address().address); s.close()"
    assert (
        subprocess.check_output([conformance[0], "--require", PRELOAD, "-e", script]).strip() == b"127.0.0.1"
    )


@pytest.mark.parametrize("revision", REQUIRED)
def test_the_gateway(revision, suite, conformance, conformance_server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config, entry = tmp_path / "mcp.json", {"url": f"http://127.0.0.1:{port}/mcp", "keepNames": True}
    config.write_text(json.dumps({"mcpServers": {"everything": entry}}), encoding="utf-8")
    with running("mcp_everything_server", "--port", port, "--log-level", "ERROR", cwd=conformance_server):
        wait_until(lambda: is_listening(port))
        with running("shelf", "serve", "--config", config, "--http", 0, stdout=subprocess.PIPE) as gateway:
            report = suite("server", "--url", gateway.stdout.readline().strip(), "--requirements", revision)
    passed = re.findall(r"^✓ (\S+):", report.stdout, re.MULTILINE)
    assert [name for name in scenarios(conformance, revision, "server") if name not in passed] == []


@pytest.mark.parametrize("revision", REQUIRED)
def test_the_host_as_a_client(revision, suite, conformance):
    command = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
    options = ["--spec-version", revision, "--command", command, "--timeout", "90000"]
    names = scenarios(conformance, revision, "client")
    assert [name for name in names if suite("client", "--scenario", name, *options).returncode] == []
