"""`shelf serve` as a process."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import psutil
import pytest
from mcp import Client, types
from support.scripted import journal, scripted
from support.waiting import PATIENCE, is_running, until, wait_until

from shelf import Host, ShelfError, load_config
from shelf.errors import UsageError
from shelf.gateway import loops
from shelf.gateway.transports import TOKEN, Port

pytestmark = pytest.mark.anyio
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}


@contextmanager
def running(launch):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([launch.command, *launch.args], encoding="utf-8", **pipes) as process:
        try:
            yield process
        finally:
            for each in [*psutil.Process(process.pid).children(), process] if process.poll() is None else ():
                each.terminate()


def tell(process, message):
    print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)


@pytest.mark.parametrize(
    "ending", ["stdin", pytest.param("SIGINT", marks=posix_only), pytest.param("SIGTERM", marks=posix_only)]
)
def test_stdout_is_only_protocol_and_nothing_is_left(serve, tmp_path, ending):
    pids = tmp_path / "pids"
    noisy = scripted(tools=["stall"], stdout_first="Welcome!\n", journal=pids, helper=True)
    with running(serve("--wait", "60", noisy=noisy, dead=scripted(complain="no token"))) as process:
        tell(process, INITIALIZE)
        tell(process, {"method": "notifications/initialized"})
        tell(process, {"id": 2, "method": "tools/list"})
        while (message := json.loads(process.stdout.readline())).get("id") != 2:
            assert message["jsonrpc"] == "2.0"
        assert [tool["name"] for tool in message["result"]["tools"]] == ["noisy__stall"]
        tell(process, {"id": 3, "method": "tools/call", "params": {"name": "noisy__stall"}})
        wait_until(lambda: journal(pids, "call"))
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        if ending != "stdin":
            process.send_signal(getattr(signal, ending))
            process.wait(PATIENCE)
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == (0 if ending == "stdin" else -getattr(signal, ending))
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in out.splitlines())
    assert "dead did not start" in err and "Traceback" not in err
    assert set(journal(pids, "pid")) <= set(family)
    wait_until(lambda: not any(map(is_running, family)))


async def test_the_handshake_does_not_wait_long_for_a_server(serve, tmp_path):
    asleep = scripted({"connectTimeout": 600}, wait_for=tmp_path / "never")
    async with asyncio.timeout(PATIENCE), Client(serve("--wait", "600", asleep=asleep)) as client:
        assert (client.server_info.name, client.protocol_version) == ("one-shelf", "2026-07-28")


async def test_a_gateway_on_its_own_shelf_starts_once(serve, tmp_path):
    pids, itself = tmp_path / "pids", serve("--wait", "60")
    serve(shelf={"command": itself.command, "args": itself.args}, s=scripted(tools=["a"], journal=pids))
    async with Client(itself) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["s__a"]
        assert "it is this gateway" in (await client.call_tool("shelf__s__a")).content[0].text
    assert len(journal(pids, "pid")) == 1


def test_a_chain_of_different_gateways_is_bounded(monkeypatch):
    for depth in range(loops.MAX_CHAIN):
        config = loops.without_loops(load_config({"mcpServers": {f"s{depth}": {"command": "x"}}}))
        monkeypatch.setenv(loops.CHAIN, config.servers[0].env[loops.CHAIN])
    with pytest.raises(UsageError, match="nested"):
        loops.without_loops(load_config({"mcpServers": {"last": {"command": "x"}}}))


def test_the_chain_survives_a_wrapper_that_cleans_the_environment():
    inner = "from shelf.gateway.loops import gateways_above; print(gateways_above())"
    wrapper = (
        f"import os, subprocess, sys; env = dict(os.environ); del env['{loops.CHAIN}'];"
        f"subprocess.run([sys.executable, '-c', {inner!r}], env=env)"
    )
    printed = subprocess.check_output([sys.executable, "-c", wrapper], env=os.environ | {loops.CHAIN: "a b"})
    assert printed.strip() == b"['a', 'b']"


def test_a_gateway_does_not_connect_to_its_own_url():
    with Port(0) as port, Port(0) as other:
        servers = {"me": {"url": port.url.replace("127.0.0.1", "localhost")}, "other": {"url": other.url}}
        config = loops.without_loops(load_config({"mcpServers": servers}), port.url)
    assert [spec.problem for spec in config.servers] == [loops.ITSELF, None]


async def test_http(serve, tmp_path):
    calls, heard = tmp_path / "calls", []

    async def answer(context, params):
        return types.ElicitResult(action="accept", content={"size": 3})

    async def on_message(message):
        heard.append(message)

    tools = ["question", "relist", "stall"]
    with running(serve("--http", "0", "--wait", "60", s=scripted(tools=tools, journal=calls))) as process:
        url = process.stdout.readline().strip()
        origin = url.rsplit("/", 2)[0]
        assert origin.startswith("http://127.0.0.1:")
        async with httpx2.AsyncClient(
            trust_env=False, headers={"Accept": "application/json, text/event-stream"}
        ) as http:
            for address, headers, status in [
                (url, {}, 200),
                (url, {"Host": "elsewhere.invalid"}, 421),
                (url, {"Origin": "https://elsewhere.invalid"}, 403),
                (f"{origin}/mcp", {}, 404),
            ]:
                reply = await http.post(address, json=INITIALIZE, headers=headers, timeout=PATIENCE)
                assert reply.status_code == status
            assert "whole URL" in reply.text

        older = Client(url, mode="legacy", elicitation_callback=answer, message_handler=on_message)
        async with older, Client(url, elicitation_callback=answer) as newer:
            assert older.server_capabilities.tools.list_changed
            for client in (older, newer):
                assert '"size": 3' in (await client.call_tool("s__question", {})).content[0].text
                journal_before = len(journal(calls, "call")), len(journal(calls, "notice"))
                call = asyncio.create_task(client.call_tool("s__stall", {}))
                await until(lambda seen=journal_before: len(journal(calls, "call")) > seen[0])
                call.cancel()
                await until(lambda seen=journal_before: len(journal(calls, "notice")) > seen[1])
            heard.clear()
            async with newer.listen(tools_list_changed=True) as changes, asyncio.timeout(PATIENCE):
                await newer.call_tool("s__relist", {"tools": ["new"]})
                await anext(aiter(changes))
            await until(lambda: heard)
            assert [tool.name for tool in (await older.list_tools()).tools] == ["s__new"]
        if sys.platform == "win32":
            return
        async with Host.from_config({"mcpServers": {"still-listening": {"url": url}}}):
            process.send_signal(signal.SIGINT)
            out, err = await asyncio.to_thread(process.communicate, timeout=PATIENCE)
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err and url not in err
    wait_until(lambda: not any(map(is_running, journal(calls, "pid"))))


def test_the_secret_is_new_unless_it_is_chosen(monkeypatch):
    with Port(0) as one, Port(0) as two:
        assert one.url.split("/")[3] != two.url.split("/")[3]
    monkeypatch.setenv(TOKEN, "a" * 20)
    with Port(0) as port:
        assert port.url.endswith(f"/{'a' * 20}/mcp")
    monkeypatch.setenv(TOKEN, "short")
    with pytest.raises(UsageError, match=TOKEN):
        Port(0)


def test_a_port_that_cannot_be_had():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ShelfError, match="--http 0"):
        Port(taken.getsockname()[1])
    with pytest.raises(UsageError, match="65535"):
        Port(70_000)
