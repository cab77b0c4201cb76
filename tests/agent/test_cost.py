"""What definitions cost: estimated offline, or counted by an endpoint."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import scripted

from shelf import Model, ModelError, Tool, open_model, shelf_cost
from shelf.agent.cost import estimate
from shelf.agent.finding import SEARCH, deferred
from shelf.cli.options import ModelOptions, ShelfOptions
from shelf.cli.tools import cost
from shelf.host.tool import api_tool

pytestmark = pytest.mark.anyio

TOOLS = {
    "small__a": Tool("small", "a", "Short."),
    "large__b": Tool("large", "b", "Long. " * 50),
    "large__c": Tool("large", "c", "Longer. " * 50),
}


def by_the_tool(body):
    """7 for the message, 300 for having any tool, and 10 for each tool in view."""
    in_view = [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]
    return {"input_tokens": 7 + 300 * bool(in_view) + 10 * len(in_view)}


def endpoint(handle):
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(handle), trust_env=False)
    client = anthropic.AsyncAnthropic(
        api_key="fake-key", base_url="http://mock.invalid", http_client=http, max_retries=0
    )
    return Model(client, "some-model")


@pytest.fixture
def config(tmp_path):
    servers = {
        "small": scripted(tools=["a", "secret"], entry={"excludeTools": ["secret"]}),
        "large": scripted(generated=30),
    }
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    return path


@given(st.lists(st.text(), max_size=20))
def test_deferred_tools_cost_nothing_and_others_at_least_their_text(descriptions):
    tools = [api_tool("t", description, {"type": "object"}) for description in descriptions]
    assert estimate(deferred(tools)) == estimate([SEARCH]) > 0
    assert estimate(tools) >= len("".join(descriptions)) / 4


async def test_an_estimate_adds_up_and_puts_the_dearest_first():
    costs = await shelf_cost(TOOLS)
    assert [(server.id, server.tools) for server in costs.servers] == [("large", 2), ("small", 1)]
    assert costs.total == sum(server.tokens for server in costs.servers)
    assert costs.search_mode == estimate([SEARCH]) and costs.is_estimate


async def test_the_practice_model_only_estimates():
    async with open_model() as model:
        assert await shelf_cost(TOOLS, model) == await shelf_cost(TOOLS)


async def test_what_an_endpoint_adds_is_charged_once_and_to_no_server():
    async with endpoint(
        lambda request: httpx2.Response(200, json=by_the_tool(json.loads(request.content)))
    ) as model:
        costs = await shelf_cost(TOOLS, model)
    assert [server.tokens for server in costs.servers] == [20, 10]
    assert (costs.total, costs.search_mode, costs.is_estimate) == (330, 310, False)


def unreachable(request):
    raise httpx2.ConnectError("no route")


@pytest.mark.parametrize(
    ("handle", "cause"),
    [
        (lambda _: httpx2.Response(404, json={"error": {"message": "no fake-key here"}}), "HTTP 404"),
        (lambda _: httpx2.Response(200, json={}), "did not reply with a count"),
        (lambda _: httpx2.Response(200, html="<p>Welcome</p>"), "did not reply with a count"),
        (unreachable, "connection to some-model failed"),
    ],
)
async def test_an_endpoint_that_cannot_count_is_reported(handle, cause):
    async with endpoint(handle) as model:
        with pytest.raises(ModelError, match=f"{cause}.*\nFor an estimate") as raised:
            await shelf_cost(TOOLS, model)
    assert "fake-key" not in str(raised.value)


def test_offline_it_says_estimate_skips_hidden_tools_and_imports_no_client(config):
    code = (
        "import sys; from shelf.cli.main import run_command\n"
        "print(run_command(sys.argv[1:]), 'anthropic' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "cost", "--config", config], text=True)
    lines = printed.splitlines()
    assert "estimated" in lines[0] and lines[-1] == "0 False"
    assert [line.split()[:2] for line in lines[3:5]] == [["large", "30"], ["small", "1"]]


async def test_the_command_asks_the_endpoint_that_it_is_given(config, capsys):
    paths = set()

    class Counter(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.add(self.path)
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(by_the_tool(body)).encode())

    with HTTPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        model = ModelOptions(model="local", base_url=f"http://127.0.0.1:{server.server_port}")
        try:
            status = await cost(as_json=True, shelf=ShelfOptions(config=config), model=model)
        finally:
            server.shutdown()
    assert (status, paths) == (0, {"/v1/messages/count_tokens"})
    assert json.loads(capsys.readouterr().out) == {
        "model": "local",
        "servers": [{"id": "large", "tools": 30, "tokens": 300}, {"id": "small", "tools": 1, "tokens": 10}],
        "total": 610,
        "search_mode": 310,
        "is_estimate": False,
    }


async def test_a_shelf_with_no_server_up_fails(tmp_path, capsys):
    servers = {"broken": scripted(complain="no token")}
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    assert await cost(shelf=ShelfOptions(config=path)) == 1
    assert "broken did not start" in capsys.readouterr().err
