import os
import socket

import pytest
from support.endpoint import Endpoint, failure

from shelf import ModelError, open_model
from shelf.agent.models import CLAUDE
from shelf.agent.replies import build_request, fetch_reply
from shelf.errors import UsageError
from shelf.paths import PACKAGE

pytestmark = pytest.mark.anyio


async def greet(model):
    async with model:
        return await fetch_reply(model, build_request(model, [{"role": "user", "content": "Hi"}], []))


@pytest.fixture
def anthropic(monkeypatch, tmp_path):
    """Stands where Anthropic's endpoint would be, with every variable set."""
    with Endpoint() as endpoint:
        monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "fake-private-key")
        monkeypatch.setenv(
            "ANTHROPIC_CUSTOM_HEADERS", "X-Team: fake-private-header\nauthorization: fake-private-key"
        )
        yield endpoint


async def test_the_default_model_sends_nothing_anywhere(anthropic):
    assert (await greet(open_model()))["model"] == "practice"
    assert anthropic.requests == []


async def test_claude_is_used_when_asked_for(anthropic):
    await greet(open_model("claude"))
    assert anthropic.requests[0]["model"] == CLAUDE
    assert "fake-private-key" in str(anthropic.headers)


@pytest.mark.parametrize("key", [None, "fake-local-key"])
async def test_another_endpoint_gets_no_anthropic_value(anthropic, key, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "fake-private-token")
    if key:
        monkeypatch.setenv("SHELF_API_KEY", key)
    with Endpoint() as other:
        await greet(open_model("claude", other.url + "/v1/"))
    assert "fake-private" not in str(other.headers)
    assert f"Bearer {key or 'no-key'}" in str(other.headers)
    assert os.environ["ANTHROPIC_API_KEY"] == "fake-private-key"


async def test_a_wrong_key_gets_two_lines_of_help(anthropic):
    anthropic.replies = [failure(401, "invalid key fake-private-key")]
    with pytest.raises(ModelError, match=r"^The API key .* refused.*\nSet ANTHROPIC_API_KEY.*$") as refused:
        await greet(open_model("claude"))
    assert "fake-private" not in str(refused.value)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((404, "text/plain", b"404 page not found"), "has no Messages API"),
        ((404, "application/json", b'{"detail": "Not Found"}'), "has no Messages API"),
        ((405, "text/html", b"<h1>Method Not Allowed</h1>"), "has no Messages API"),
        (failure(404, "model: nope"), "model: nope"),
    ],
)
async def test_an_endpoint_without_the_messages_api_is_told_from_one_without_the_model(answer, said):
    with Endpoint(answer) as other, pytest.raises(ModelError, match=said):
        await greet(open_model("nope", other.url))


def test_a_missing_key_gets_two_lines_of_help(anthropic, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(ModelError, match=r"^.*\nSet ANTHROPIC_API_KEY.*$"):
        open_model("claude")


@pytest.mark.parametrize(
    ("name", "base_url"),
    [
        ("practise", None),
        ("ollama", None),
        ("ollama:", None),
        ("Ollama/qwen3", None),
        ("x", "localhost:80"),
        ("x", "http://h:port"),
    ],
)
def test_a_typo_is_a_wrong_use_and_not_a_bill(name, base_url):
    with pytest.raises(UsageError):
        open_model(name, base_url)


def test_the_model_id_is_written_in_one_place():
    folders = [PACKAGE, *(PACKAGE.parent / name for name in ("projects", "notebooks", "docs", "evals"))]
    files = [
        path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".md", ".ipynb")
    ]
    assert [path.name for path in files if CLAUDE in path.read_text(encoding="utf-8")] == ["models.py"]


@pytest.mark.parametrize("proxy", ["http", "socks5"])
async def test_a_local_endpoint_is_not_reached_through_a_proxy(anthropic, proxy, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"{proxy}://127.0.0.1:{deaf.getsockname()[1]}")
        await greet(open_model("local", anthropic.url))
        await greet(open_model("claude"))
    assert len(anthropic.requests) == 2
