import asyncio
import errno
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from support.either_era import NEWER, speaking
from support.scripted import journal, scripted
from support.waiting import PATIENCE, is_running, take, until, wait_until

from shelf import Host
from shelf.host.client import connection, middleware, stdio
from shelf.host.secrets import MASK

pytestmark = pytest.mark.anyio
posix = pytest.mark.skipif(sys.platform == "win32", reason="process groups and signals are POSIX")


async def test_each_failure_has_its_reason_and_costs_only_its_server(tmp_path):
    servers = {
        "missing": {"command": "no-such-program"},
        "lost": scripted({"cwd": str(tmp_path / "nowhere")}),
        "quits": scripted(
            {"env": {"TOKEN": "hunter2-secret"}}, complain="x " * 4500 + "\nbad hunter2-secret \x1b[2J"
        ),
        "asleep": scripted({"connectTimeout": 0.3}, wait_for=tmp_path / "never"),
        "socket": {"url": "ws://127.0.0.1:1/mcp"},
        "good": scripted(tools=["x"]),
    }
    async with Host.from_config(servers) as host:
        reasons = {id: status.reason for id, status in host.servers.items() if status.state == "failed"}
        assert list(host.offered) == ["good__x"]
    assert reasons["missing"] == "the command 'no-such-program' was not found."
    assert "not a folder" in reasons["lost"]
    assert reasons["quits"].startswith("it exited with status 3.\nIts last words: x")
    assert reasons["quits"].endswith(f"bad {MASK} \\x1b[2J")
    assert len(reasons["quits"]) < 1000
    assert reasons["asleep"] == "it did not answer within 0.3 s."
    assert "standard" in reasons["socket"]


@pytest.mark.parametrize(
    "quirk",
    [
        {"on_discover": "ignore"},
        {"on_discover": "exit"},
        {"stdout_first": 'Listening!\n{"level": "info"}\n\n'},
        {"stdout_first": "Starting... "},
        {"flood": "stderr"},
        {"echo": True},
        {"capabilities": {"tools": [], "logging": True}},
        {"greeting": {"serverInfo": None, "capabilities": [], "instructions": 7}},
    ],
    ids=str,
)
async def test_a_quirky_server_still_works(quirk, capfd):
    async with Host.from_config({"a": scripted(tools=["x"], **quirk)}) as host:
        assert (await host.dispatch("a__x")).text == "server.x({})"
    assert capfd.readouterr() == ("", "")


async def test_a_server_that_is_slow_to_start_still_gets_the_newer_protocol(tmp_path):
    entry = speaking("newer", {"connectTimeout": 600}, wait_for=tmp_path / "go", journal=tmp_path / "j")
    async with Host.from_config({"a": entry}, wait=False) as host:
        await until(lambda: journal(tmp_path / "j", "pid"))
        await take(100)
        (tmp_path / "go").touch()
        await host.settled()
        assert host.servers["a"].protocol_version == NEWER


async def test_a_line_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(stdio, "MAX_MESSAGE_BYTES", 1_000_000)
    async with Host.from_config({"a": scripted(flood="stdout")}) as host:
        assert "a message of more than" in host.servers["a"].reason


async def test_a_crash_is_never_repeated_and_the_server_comes_back(tmp_path):
    entry = scripted(tools=["crash", "x"], journal=tmp_path / "j", helper=True)
    async with Host.from_config({"a": entry}) as host:
        crashed = await host.dispatch("a__crash")
        assert crashed.is_error
        assert "out of cheese\nThe outcome is unknown" in crashed.text
        assert (await host.dispatch("a__x")).text.startswith("server.x({})\n[Server 'a' has restarted")
        assert journal(tmp_path / "j", "call") == ["crash", "x"]
        await until(lambda: not any(map(is_running, journal(tmp_path / "j", "pid")[:2])))


async def test_a_server_killed_while_idle_comes_back(tmp_path):
    async with Host.from_config({"a": scripted(tools=["x"], journal=tmp_path / "j")}) as host:
        psutil.Process(journal(tmp_path / "j", "pid")[0]).kill()
        await until(lambda: len(journal(tmp_path / "j", "pid")) == 2)
        assert not (await host.dispatch("a__x")).is_error


async def test_reconnecting_gives_up_until_the_next_call(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "BACK_OFF_SECONDS", (0, 0))
    monkeypatch.setattr(connection, "STEADY_SECONDS", 1000)
    async with Host.from_config({"a": scripted(tools=["crash", "x"], journal=tmp_path / "j")}) as host:
        for _ in range(3):
            await host.dispatch("a__crash")
        await host.settled()
        assert host.servers["a"].state == "failed"
        assert "out of cheese" in host.servers["a"].reason
        assert len(journal(tmp_path / "j", "pid")) == 3
        assert not (await host.dispatch("a__x")).is_error


async def test_a_call_has_a_deadline_and_is_cancelled_on_the_server(tmp_path):
    entry = scripted({"timeout": 1, "connectTimeout": 30}, tools=["stall"], journal=tmp_path / "j")
    async with Host.from_config({"a": entry}) as host:
        assert "within 1 s. The outcome is unknown" in (await host.dispatch("a__stall")).text
        await until(lambda: "notifications/cancelled" in journal(tmp_path / "j", "notice"))
        assert journal(tmp_path / "j", "call") == ["stall"]


async def test_a_protocol_error_is_a_result_without_secrets():
    entry = scripted({"env": {"TOKEN": "hunter2-secret"}}, tools=["reject"])
    async with Host.from_config({"a": entry}) as host:
        result = await host.dispatch("a__reject", {"text": "bad token hunter2-secret"})
    assert (result.is_error, result.text) == (True, f"Server 'a' answered with an error: bad token {MASK}")


async def test_closing_ends_the_calls_under_way_and_every_process(tmp_path):
    before = set(psutil.Process().children())
    servers = {
        "a": scripted(tools=["stall"], helper=True, journal=tmp_path / "j"),
        "asleep": scripted(wait_for=tmp_path / "never", helper=True, journal=tmp_path / "j"),
    }
    async with Host.from_config(servers, wait=False) as host:
        call = asyncio.create_task(host.dispatch("a__stall"))
        await until(lambda: journal(tmp_path / "j", "call") and len(journal(tmp_path / "j", "pid")) == 4)
    assert "outcome is unknown" in (await call).text
    await until(lambda: not any(map(is_running, journal(tmp_path / "j", "pid"))))
    assert set(psutil.Process().children()) <= before


HOLD_OPEN = """
import asyncio, json, sys
from shelf import Host
async def main():
    async with Host.from_config(json.loads(sys.argv[1])) as host:
        await host.dispatch("a__deafen")
asyncio.run(main())
"""


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_outlives_the_host(ending, tmp_path):
    config = json.dumps({"a": scripted(tools=["deafen"], helper=True, journal=tmp_path / "j")})
    with subprocess.Popen([sys.executable, "-c", HOLD_OPEN, config], stderr=subprocess.DEVNULL) as program:
        wait_until(lambda: journal(tmp_path / "j", "call"))
        family = [process.pid for process in psutil.Process(program.pid).children(recursive=True)]
        program.send_signal(getattr(signal, ending))
    assert len(family) == 3  # the server, its helper and the reaper
    wait_until(lambda: not any(map(is_running, family)))


REPLY = '{"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "o k"}]}}'
QUOTED = REPLY.replace("o k", "another server's")
NOTICE = '{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "hunter2"}}'


@pytest.mark.parametrize(
    ("line", "words", "is_error"),
    [
        (f"upstream said {QUOTED}\n{QUOTED} from upstream\n[{QUOTED}, 1]\n{REPLY}", "o k", False),
        (NOTICE + REPLY, "o k", False),
        (f"[{REPLY}]", "o k", False),
        (REPLY.replace("ID", "ID.0"), "o k", False),
        (REPLY.replace("o k", "o\tk"), "o\tk", False),
        ('{"jsonrpc": "2.0", "id": ID, "result": null}', "returned nothing", False),
        ('{"jsonrpc": "2.0", "id": ID, "result": "o k"}', "o k", False),
        ('{"jsonrpc": "2.0", "id": ID, "error": "boom"}', "an error: boom", True),
        ('{"jsonrpc": "2.0", "id": ID, "result": {}, "error": {"message": "boom"}}', "an error: boom", True),
    ],
)
async def test_an_odd_reply_is_read_and_not_waited_out(line, words, is_error):
    async with Host.from_config({"a": scripted({"timeout": PATIENCE}, tools=["print"])}) as host:
        result = await host.dispatch("a__print", {"line": line})
    assert words in result.text
    assert result.is_error == is_error


def test_a_malformed_notification_prints_no_traceback():
    config = json.dumps({"a": scripted(tools=["print"])})
    program = HOLD_OPEN.replace('"a__deafen"', f'"a__print", {{"line": {NOTICE + REPLY!r}}}')
    done = subprocess.run([sys.executable, "-c", program, config], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("steps", range(4))
async def test_closing_just_as_a_reply_arrives_does_not_hang(steps, monkeypatch):
    """In Python 3.11, a cancel is lost if it reaches `wait_for` together with the result."""
    closing = []

    async def close_soon():
        for _ in range(steps):
            await asyncio.sleep(0)
        await host.close()

    def greeting(reply, plain=middleware.sanitize_initialize):
        closing.append(asyncio.create_task(close_soon()))
        return plain(reply)

    monkeypatch.setattr(middleware, "sanitize_initialize", greeting)
    host = await Host.from_config({"a": scripted(tools=["x"])}, wait=False).open()
    await until(lambda: closing and closing[0].done())
    assert host.servers["a"].state == "stopped"


FRAMES = "".join(f"    at step{n} (node:internal/modules/cjs/loader:{n}:1)\n" for n in range(10))
DETAILS = "".join(f"  detail{n}: 1,\n" for n in range(20))
PYTHON_FRAMES = '  File "server.py", line 3, in main\n    start()\n    ^^^^^^^\n' * 5


@pytest.mark.parametrize(
    ("stderr", "why"),
    [
        (
            f"server.js:1\nthrow x;\n^\n\nError: API key is required\n{FRAMES}\nNode.js v20",
            "Error: API key is required",
        ),
        (f"Error: Cannot find module 'x'\n{FRAMES}{DETAILS}}}\n", "Error: Cannot find module 'x'"),
        (f"Traceback (most recent call last):\n{PYTHON_FRAMES}KeyError: 'KEY'\n", "KeyError: 'KEY'"),
        (f"no key\n{FRAMES}", "no key"),
    ],
    ids=["node", "node with details", "python", "no error line"],
)
async def test_the_last_words_begin_with_the_line_that_says_why(stderr, why):
    async with Host.from_config({"a": scripted(complain=stderr)}) as host:
        reason = host.servers["a"].reason
    assert reason.splitlines()[1] == f"Its last words: {why}"
    assert not any(frame in reason for frame in ("    at ", "File ", "Node.js"))


async def test_a_server_inherits_how_to_reach_the_network_and_nothing_else(monkeypatch):
    given = {"HTTPS_PROXY": "http://me:hunter2@proxy.invalid", "NODE_EXTRA_CA_CERTS": "ca.pem", "OTHER": "1"}
    for name, value in (given | {"NO_PROXY": "intranet", "no_proxy": "intranet"}).items():
        monkeypatch.setenv(name, value)
    program = f"import os, sys; sys.exit(' '.join(os.getenv(n, '-') for n in {[*given, 'NO_PROXY']}))"
    async with Host.from_config({"a": {"command": sys.executable, "args": ["-c", program]}}) as host:
        reason = host.servers["a"].reason
    assert reason.endswith(f"http://me:{MASK}@proxy.invalid ca.pem - intranet,localhost,127.0.0.1,::1")


async def test_a_script_is_not_said_to_need_installing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "todo.py").touch()
    async with Host.from_config({"a": {"command": "todo.py"}, "b": {"command": "./todo.py"}}) as host:
        assert host.servers["a"].advice.endswith("python todo.py")
        assert host.servers["b"].advice.endswith("python ./todo.py")


async def test_too_many_open_files_is_not_said_to_need_installing(monkeypatch):
    def no_more():
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(os, "pipe", no_more)
    async with Host.from_config({"a": scripted()}) as host:
        assert "limit on open files" in host.servers["a"].advice


CHANGES_NOTHING = """
import asyncio, gc, json, logging, os, sys
import mcp, pydantic

def state():
    handlers = [list(logging.getLogger(name).handlers) for name in ("", "mcp", "client")]
    return gc.isenabled(), gc.get_threshold(), dict(pydantic.BaseModel.model_config), handlers

def refuse(*args):
    raise AssertionError("something global was changed")

before = state()
gc.disable = gc.freeze = os.putenv = os.unsetenv = refuse
from shelf import Host
from shelf.agent.models import open_model

async def main():
    async with Host.from_config(json.loads(sys.argv[1])) as host, open_model():
        assert not (await host.dispatch("a__x")).is_error
asyncio.run(main())
assert state() == before
"""


def test_the_library_changes_nothing_global(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "fake")
    subprocess.run(
        [sys.executable, "-c", CHANGES_NOTHING, json.dumps({"a": scripted(tools=["x"])})], check=True
    )


async def test_a_server_that_reads_a_code_page_gets_every_character():
    program = (
        "import io, json, runpy, sys\n"
        "sys.stdin = type('Stdin', (), {'buffer': io.TextIOWrapper(sys.stdin.buffer, 'cp1252')})\n"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    entry = scripted(tools=["x"])
    entry["args"][:1] = ["-c", program]
    async with Host.from_config({"a": entry}) as host:
        result = await host.dispatch("a__x", {"text": "Größe → 5 🍪"})
    assert result.text == f"server.x({json.dumps({'text': 'Größe → 5 🍪'})})"
