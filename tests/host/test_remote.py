import asyncio
import gzip
import json
import socket

import httpx2
import pytest
from mcp import Client
from support.scripted import said, scripted
from support.waiting import until
from support.web import ScriptedWeb

from shelf import Host, over_http
from shelf.host.client import connection, http
from shelf.host.client.faults import explain
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import Secrets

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


def test_a_network_error_with_no_message_is_named_by_its_kind():
    fault = explain(httpx2.ReadError(""), ServerSpec("a", url="http://127.0.0.1/mcp"), None, Secrets())
    assert fault.reason == "127.0.0.1 can't be reached: ReadError."


@pytest.mark.parametrize("status", [404, 400])
async def test_a_forgotten_session_is_renewed_and_each_call_runs_once(status):
    with ScriptedWeb(forgotten_status=status, tools=["x"]) as web:
        async with Host.from_config({"a": {"url": f"{web.url}/mcp"}}) as host:
            web.session = "second"
            results = await asyncio.gather(*(host.dispatch("a__x") for _ in range(4)))
    assert [result.text for result in results] == ["server.x({})"] * 4
    assert web.calls == ["x"] * 4


@pytest.mark.parametrize("tool", ["hang_up", "bad_gateway"])
@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_call_that_may_have_run_is_not_sent_again(tool, path):
    with ScriptedWeb(tools=[tool, "x"]) as web:
        async with Host.from_config({"a": {"url": web.url + path}}) as host:
            text = (await host.dispatch(f"a__{tool}")).text
            assert "outcome is unknown" in text
            assert "did not answer" not in text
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
    monkeypatch.setattr(http, "MAX_MESSAGE_BYTES", 10_000)
    with ScriptedWeb(tools=["x"]) as web:
        async with Host.from_config({"a": {"url": f"{web.url}/mcp"}}) as host:
            assert "a message of more than" in (await host.dispatch("a__x", {"text": "x" * 20_000})).text


async def test_the_newer_protocol_over_http_notices_a_death():
    async with over_http("toolbox") as url:
        async with Client(url):  # until it serves, since a slow first answer would mean the older protocol
            pass
        host = await Host.from_config({"a": {"url": url}}).open()
        assert host.servers["a"].protocol_version == "2026-07-28"
        assert (await host.call("secret_code", {"message": "abc"})).text == "zyx"
    await until(lambda: host.servers["a"].state != "up")
    await host.close()


class OddWeb(ScriptedWeb):
    """Leaves one method to `odd(request, id)`."""

    def __init__(self, method, odd):
        super().__init__(tools=["x"])
        self.method, self.odd = method, odd

    def _answer(self, request, id, method, params):
        if method != self.method:
            return super()._answer(request, id, method, params)
        self.calls.append(method)
        return self.odd(request, id)

    async def dispatch(self):
        async with Host.from_config({"a": {"url": f"{self.url}/mcp"}}) as host:
            return await host.dispatch("a__x")


def error(id, code, message):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


async def test_a_call_whose_reply_cannot_be_resumed_is_not_sent_again():
    def die_in_mid_reply(request, id):
        request.reply(200, b"id: 1\nretry: 10\ndata: \n\n", "text/event-stream")
        web.__exit__()

    with OddWeb("tools/call", die_in_mid_reply) as web:
        assert "outcome is unknown" in (await web.dispatch()).text


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (lambda request, id: request.reply(400, error(id, -32602, "session is required")), "is required"),
        (lambda request, id: request.reply(200, b"Done", "text/html"), "outcome is unknown"),
    ],
)
async def test_an_odd_answer_to_a_call_is_reported_and_not_tried_again(odd, words):
    with OddWeb("tools/call", odd) as web:
        assert words in (await web.dispatch()).text
    assert web.calls == ["tools/call"]


@pytest.mark.parametrize("status", [None, 403, 502])
async def test_a_server_that_chokes_on_the_newer_protocol_gets_the_older(status):
    with OddWeb("server/discover", lambda request, id: status and request.reply(status)) as web:
        assert (await web.dispatch()).text == "server.x({})"


async def test_a_failed_listing_is_not_mistaken_for_an_sse_server():
    with OddWeb("tools/list", lambda request, id: request.reply(200, error(id, 1, "no database"))) as web:
        assert "no database" in (await web.dispatch()).text


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_half_an_emoji_costs_nothing(path):
    with ScriptedWeb(tools=[{"name": "x", "description": "cut \ud83d, whole \U0001f36a"}]) as web:
        async with Host.from_config({"a": {"url": web.url + path}}) as host:
            assert host.tools()[0]["description"] == "cut \ufffd, whole \U0001f36a"


@pytest.mark.parametrize("size", range(1, 14))
async def test_a_body_is_mended_alike_however_it_is_cut(size):
    body = rb'"\ud83c\udf6a, then \\ud83d and \ud83d"'

    async def chunks():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    mended = b"".join([part async for part in http.Body(httpx2.Response(200, content=chunks()))])
    assert mended == rb'"\ud83c\udf6a, then \\ud83d and \ufffd"'


@pytest.mark.parametrize("status", [400, 403, 404, 429, 503])
@pytest.mark.parametrize(
    "body", [lambda id: b"the yoga session is full", lambda id: error(id, -32000, "the yoga session is full")]
)
async def test_a_tools_own_complaint_is_not_mistaken_for_a_forgotten_session(status, body):
    with OddWeb("tools/call", lambda request, id: request.reply(status, body(id))) as web:
        text = (await web.dispatch()).text
    assert "the yoga session is full" in text
    assert "was not sent." not in text
    assert web.calls == ["tools/call"]


async def test_a_compressed_reply_is_read():
    def compressed(request, id):
        reply = {"jsonrpc": "2.0", "id": id} | said("small")
        request.reply(200, gzip.compress(json.dumps(reply).encode()), content_encoding="gzip")

    with OddWeb("tools/call", compressed) as web:
        assert (await web.dispatch()).text == "small"


@pytest.mark.parametrize("was_up", [True, False])
async def test_a_server_that_was_given_up_on_returns_unasked(was_up, monkeypatch):
    monkeypatch.setattr(connection, "BACK_OFF_SECONDS", (0,))
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.05)
    with ScriptedWeb(tools=["x"]) as web:
        host = Host.from_config({"a": {"url": f"{web.url}/sse"}})
        if was_up:
            await host.open()
    async with host:
        await until(lambda: host.servers["a"].state == "failed")
        with web:
            await until(lambda: "a__x" in host.offered)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("name", ["127.0.0.1", "LOCALHOST"])
async def test_loopback_uses_no_proxy(variable, scheme, name, monkeypatch):
    with ScriptedWeb(tools=["x"]) as web, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")
        for exception in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(exception, raising=False)
        async with Host.from_config({"a": {"url": f"http://{name}:{web.port}/mcp"}}) as host:
            assert not (await host.dispatch("a__x")).is_error
