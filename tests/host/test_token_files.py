"""A token that is kept in a file, and read again when it changes."""

import pytest
from support.scripted import scripted
from support.sign_in import GuardedWeb
from support.waiting import until
from support.web import ScriptedWeb

from shelf import Host, load_config
from shelf.gateway.loops import CHAIN, without_loops
from shelf.host.client import connection
from shelf.host.client.authorizer import Authorizer
from shelf.host.secrets import MASK, Secrets

pytestmark = pytest.mark.anyio


@pytest.fixture
def web():
    with GuardedWeb() as web:
        yield web


@pytest.fixture(params=["file", "envFile"])
def token_file(request, tmp_path):
    """The keys of an entry, and a function that saves its token."""
    path = tmp_path / "token.txt"
    if request.param == "file":
        return {"headers": {"Authorization": f"Bearer ${{file:{path.as_posix()}}}"}}, path.write_text
    keys = {"envFile": path.as_posix(), "headers": {"Authorization": "Bearer ${TOKEN}"}}
    return keys, lambda token: path.write_text(f"TOKEN={token}")


async def test_a_401_has_the_token_file_read_again(web, token_file):
    keys, save = token_file
    save(web.issue())
    async with Host.from_config({"a": {"url": f"{web.url}/mcp"} | keys}) as host:
        web.access.clear()
        save(web.issue())
        assert not (await host.dispatch("a__x")).is_error
        assert (await host.dispatch("a__leak")).text == f'["{MASK}", "{MASK}"]'
        web.access.clear()
        save(web.issue())
        assert "outcome is unknown" in (await host.dispatch("a__passes_on")).text
    assert web.calls == ["x", "passes_on"]


async def test_a_refused_server_returns_when_its_token_file_changes(token_file, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.02)
    keys, save = token_file
    save("first-token")
    with ScriptedWeb(token="first-token", tools=["x"]) as web:
        async with Host.from_config({"a": {"url": f"{web.url}/mcp"} | keys}) as host:
            web.token = "second-token"
            text = (await host.dispatch("a__x")).text
            assert "refused the token" in text and "was not sent" in text
            save("second-token")
            await until(lambda: "a__x" in host.offered)
    assert web.calls == []


async def test_a_local_server_gets_its_files_values_on_restarting(tmp_path):
    path = tmp_path / ".env"
    path.write_text("API_TOKEN=first-token", encoding="utf-8")
    async with Host.from_config({"a": scripted(tools=["x"]) | {"envFile": path.as_posix()}}) as host:
        path.write_text("API_TOKEN=second-token", encoding="utf-8")
        await host.stop("a")
        await host.start("a")
        assert host.connection("a").session.spec.env["API_TOKEN"] == "second-token"
        assert {"first-token", "second-token"} <= set(host.secrets.owners)


@pytest.mark.parametrize("changed", ["URL=https://b.example/mcp\nTOKEN=for-b", "not a line of settings"])
def test_a_file_that_is_broken_or_names_another_server_is_not_taken(tmp_path, changed):
    path = tmp_path / ".env"
    path.write_text("URL=https://a.example/mcp\nTOKEN=for-a", encoding="utf-8")
    entry = {"url": "${URL}", "envFile": path.as_posix(), "headers": {"Authorization": "${TOKEN}"}}
    (spec,) = load_config({"a": entry}).servers
    path.write_text(changed, encoding="utf-8")
    assert Authorizer(spec, Secrets()).reread() == spec


def test_reading_again_keeps_the_gateways_guard_against_loops(tmp_path):
    path = tmp_path / ".env"
    path.write_text("TOKEN=first", encoding="utf-8")
    (spec,) = without_loops(load_config({"a": {"command": "x", "envFile": path.as_posix()}})).servers
    path.write_text("TOKEN=second", encoding="utf-8")
    assert Authorizer(spec, Secrets()).reread().env == {"TOKEN": "second", CHAIN: spec.env[CHAIN]}
