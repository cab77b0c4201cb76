"""Starting and stopping the toys."""

import asyncio
import socket
import subprocess
import sys
import time

import psutil
import pytest
from mcp import Client

from shelf import ShelfError, over_http, toy
from shelf.errors import UsageError
from shelf.paths import data_home
from shelf.toys import bundled, temporary_jar

pytestmark = pytest.mark.anyio


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def descendants():
    return set(psutil.Process().children(recursive=True))


def test_an_entry_takes_arguments_and_keys():
    entry = toy("sleepy", "--seconds", 2, env={"A": "b"}, autoApprove=[])
    assert entry["args"][-2:] == ["--seconds", "2"]
    assert entry["env"]["A"] == "b" and entry["env"]["FASTMCP_CHECK_FOR_UPDATES"] == "off"
    assert entry["autoApprove"] == []


def test_an_unknown_toy_gets_the_nearest_name():
    with pytest.raises(UsageError, match="Did you mean 'toolbox'"):
        toy("tolbox")


def test_the_bundled_shelf_hides_the_jar_that_forgets():
    servers = bundled()["mcpServers"]
    assert list(servers) == ["cookie-jar", "toolbox", "durable-jar"]
    assert servers["cookie-jar"]["excludeTools"] == ["cookie_jar"]
    assert servers["durable-jar"]["args"][-1] == str(data_home() / "jar.sqlite3")
    with temporary_jar() as jar:
        assert bundled(jar)["mcpServers"]["durable-jar"]["args"][-1] == str(jar)
        jar.touch()
    assert not jar.parent.exists()


def test_the_module_imports_no_sdk():
    code = "import sys, shelf.toys; print({'mcp', 'fastmcp', 'anthropic', 'shelf.host'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_url_comes_only_once_the_server_has_started():
    program = (
        "import contextlib, fastmcp, shelf.toys\n"
        "@contextlib.asynccontextmanager\n"
        "async def starting(server):\n"
        "    yield print('started', flush=True)\n"
        "shelf.toys.serve(fastmcp.FastMCP('slow', lifespan=starting))"
    )
    command = [sys.executable, "-c", program, "--http", "0", "--until-eof"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        assert server.stdout.readline() == "started\n"
        assert server.stdout.readline().startswith("http://127.0.0.1:")


async def test_http_opens_in_one_task_and_closes_in_another(monkeypatch):
    monkeypatch.setenv("WEATHER_TOKEN", "anything")
    before, serving = descendants(), over_http("weather")
    url = await asyncio.create_task(serving.__aenter__())
    started = descendants() - before
    async with Client(url) as client:
        result = await client.call_tool("forecast", {"city": "Oslo"})
    await asyncio.create_task(serving.__aexit__(None, None, None))
    assert url.startswith("http://127.0.0.1:")
    assert result.content[0].text.startswith("Made-up forecast for Oslo")
    assert started and wait_until(lambda: all(map(has_ended, started)))


async def test_a_dead_toy_is_reported_with_its_last_words(monkeypatch):
    monkeypatch.delenv("WEATHER_TOKEN", raising=False)
    with pytest.raises(ShelfError, match=r"status 1\.\n  Its last words: fatal: WEATHER_TOKEN is not set"):
        async with over_http("weather"):
            pass


async def test_giving_up_on_a_sleeping_toy_ends_it():
    before = descendants()
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.2), over_http("sleepy", "--seconds", 600):
            pass
    assert wait_until(lambda: all(map(has_ended, descendants() - before)))


def test_a_toy_ends_when_its_parent_is_killed():
    code = (
        "import asyncio, shelf.toys\n"
        "async def main():\n"
        "    serving = shelf.toys.over_http('sleepy', '--seconds', 0)\n"
        "    print(await serving.__aenter__(), flush=True)\n"
        "    await asyncio.sleep(600)\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        url = parent.stdout.readline()
        started = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert url.startswith(b"http://")
    assert started and wait_until(lambda: all(map(has_ended, started)))


def test_a_busy_port_gets_a_short_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        entry = toy("server-a", "--http", taken.getsockname()[1])
        done = subprocess.run([entry["command"], *entry["args"]], capture_output=True, timeout=120)
    assert done.returncode == 1
    assert b"use --http 0" in done.stderr and b"Traceback" not in done.stderr
