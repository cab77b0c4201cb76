import socket

import pytest
from support.scripted import scripted
from support.waiting import until
from support.web import ScriptedWeb

from shelf import Host
from shelf.host.connection import connection, remote
from shelf.toys import over_http

pytestmark = pytest.mark.anyio
WAYS = [("/mcp", {}), ("/mcp", {"type": "http"}), ("/sse", {}), ("/sse", {"type": "sse"})]


@pytest.mark.parametrize(("path", "keys"), WAYS)
async def test_headers_are_sent_and_a_401_says_how(path, keys, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    with ScriptedWeb(token="open-sesame", tools=["x"]) as web:
        entry = {"url": web.url + path} | keys
        servers = {"with": entry | {"headers": {"Authorization": "Bearer open-sesame"}}, "without": entry}
        async with Host.from_config(servers) as host:
            assert (await host.dispatch("with__x")).text == "server.x({})"
            assert "HTTP 401" in host.servers["without"].reason
            assert '"Authorization": "Bearer' in host.servers["without"].reason


async def test_a_refused_connection_and_a_wrong_path_say_so_without_credentials():
    with socket.socket() as deaf, ScriptedWeb() as web:
        deaf.bind(("127.0.0.1", 0))
        servers = {
            "down": {"url": f"http://me:hunter2pass@127.0.0.1:{deaf.getsockname()[1]}/mcp?key=hunter2key"},
            "astray": {"url": f"{web.url}/nothing?key=hunter2key"},
        }
        async with Host.from_config(servers) as host:
            assert "can't be reached" in host.servers["down"].reason
            assert "HTTP 405" in host.servers["astray"].reason
            assert "hunter2" not in repr(host.servers)


@pytest.mark.parametrize("status", [404, 400])
async def test_a_forgotten_session_is_renewed_and_the_call_runs_once(status):
    with ScriptedWeb(forgotten_status=status, tools=["x"]) as web:
        async with Host.from_config({"a": {"url": f"{web.url}/mcp"}}) as host:
            web.session = "second"
            assert (await host.dispatch("a__x")).text == "server.x({})"
    assert web.calls == ["x"]


@pytest.mark.parametrize("tool", ["hang_up", "bad_gateway"])
@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_call_that_may_have_run_is_not_sent_again(tool, path):
    with ScriptedWeb(tools=[tool, "x"]) as web:
        async with Host.from_config({"a": {"url": web.url + path}}) as host:
            said = (await host.dispatch(f"a__{tool}")).text
            assert "outcome is unknown" in said
            assert "did not answer" not in said
            assert not (await host.dispatch("a__x")).is_error
    assert web.calls == [tool, "x"]


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_server_that_goes_away_and_returns(path, monkeypatch):
    monkeypatch.setattr(connection, "BACK_OFF_SECONDS", (0,))
    web = ScriptedWeb(tools=["x"])
    with web:
        host = await Host.from_config({"a": {"url": web.url + path}, "b": scripted(tools=["x"])}).open()
    async with host:
        await until(lambda: path == "/mcp" or host.servers["a"].state != "up")
        assert "The call was not sent" in (await host.dispatch("a__x")).text
        assert not (await host.dispatch("b__x")).is_error
        with web:
            assert not (await host.dispatch("a__x")).is_error
    assert web.calls == ["x"]


async def test_an_oversized_reply_is_refused(monkeypatch):
    monkeypatch.setattr(remote, "MAX_MESSAGE_BYTES", 10_000)
    with ScriptedWeb(tools=["x"]) as web:
        async with Host.from_config({"a": {"url": f"{web.url}/mcp"}}) as host:
            assert "a message of more than" in (await host.dispatch("a__x", {"text": "x" * 20_000})).text


async def test_the_newer_protocol_over_http_notices_a_death():
    async with over_http("toolbox") as url:
        host = await Host.from_config({"a": {"url": url}}).open()
        assert host.servers["a"].protocol_version == "2026-07-28"
        assert (await host.call("secret_code", {"message": "abc"})).text == "zyx"
    await until(lambda: host.servers["a"].state != "up")
    await host.close()
