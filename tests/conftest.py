import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from shelf.launch import collect_garbage_rarely
from shelf.toys import ENVIRONMENT

SUPPORT = Path(__file__).with_name("support")
# Containers often switch the bytecode cache off. Hundreds of processes would then each compile the SDKs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
collect_garbage_rarely()
# Importing fastmcp, as some test modules do, would otherwise let the old camelCase spellings pass.
os.environ["FASTMCP_MCP_CAMELCASE_COMPAT"] = "false"
# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since some tests wait for a deadline to pass."""
    return (yield) + 1


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch, closed_port):
    """No test reads the user's keys or stored data, or reaches their Ollama."""
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
    monkeypatch.setenv("SHELF_HOME", str(tmp_path_factory.mktemp("home")))
    for name in list(os.environ):
        if name.startswith("ANTHROPIC_") or name in ("SHELF_API_KEY", "UV_RUN_RECURSION_DEPTH"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def forking_python():
    """A script that stands in for `python`, with the SDKs imported already. Forking is safe only on Linux."""
    if sys.platform != "linux" or os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOEXEC:
        yield sys.executable
        return
    # Not tmp_path, which can be longer than a socket's address may be.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        python = Path(folder, "python")
        client = shlex.join([sys.executable, "-IS", str(SUPPORT / "fork_client.py"), folder])
        python.write_text(f'#!/bin/sh\nexec {client} "$@"\n', encoding="utf-8")
        python.chmod(0o700)
        read_at_import = {"PY_KEY_VALUE_DISABLE_BEARTYPE": "true"}
        with subprocess.Popen(
            [sys.executable, "-P", SUPPORT / "fork_server.py", str(listener.fileno())],
            env=os.environ | ENVIRONMENT | read_at_import,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        ):
            listener.close()  # so that clients fail, and don't wait, if the server has died
            subprocess.run([python, "-c", "pass"], check=True)  # or its imports count against a deadline
            yield str(python)


@pytest.fixture(scope="module")
def forked(forking_python):
    """For a module that starts many programs on the SDKs, and looks only at what they do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", forking_python)
        yield
