"""Every scenario that MCP's official conformance suite requires of a server, through the gateway."""

import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.waiting import wait_until

PRELOAD = Path(__file__).with_name("listen_on_loopback.cjs")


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


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_the_gateway_passes(revision, count, conformance, conformance_server, tmp_path):
    node, suite = conformance
    requirements = (suite / "requirements" / f"{revision}.yaml").read_text(encoding="utf-8")
    required = re.findall(r"- (\S+)", requirements.partition("\nserver:\n")[2].partition("\n\n")[0])
    assert len(required) == count

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config, entry = tmp_path / "mcp.json", {"url": f"http://127.0.0.1:{port}/mcp", "keepNames": True}
    config.write_text(json.dumps({"mcpServers": {"everything": entry}}), encoding="utf-8")
    with running("mcp_everything_server", "--port", port, "--log-level", "ERROR", cwd=conformance_server):
        wait_until(lambda: is_listening(port))
        with running("shelf", "serve", "--config", config, "--http", 0, stdout=subprocess.PIPE) as gateway:
            options = ["--url", gateway.stdout.readline().strip(), "--requirements", revision]
            command = [node, "--require", PRELOAD, suite / "dist" / "index.js", "server", *options]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
    passed = re.findall(r"^✓ (\S+):", done.stdout, re.MULTILINE)
    assert [name for name in required if name not in passed] == []
