import asyncio
import json
import socket
import sqlite3
import sys
import webbrowser
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import scripted
from support.sign_in import Browser, GuardedWeb
from support.waiting import take, until

from shelf import Host, Limits
from shelf.app.state import AppState
from shelf.host.client import connection, sign_in
from shelf.host.client.faults import how_to_sign_in
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import MASK
from shelf.host.tokens import same_server
from shelf.paths import data_home
from shelf.text import shelf_command

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def no_real_browser(monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    yield
    assert opened == []


@pytest.fixture
def web():
    with GuardedWeb() as web:
        yield web


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.02)


def config(web, path="/mcp", **keys):
    return {"a": {"url": web.url + path} | keys}


async def signed_in(web, **keys):
    async with Host.from_config(config(web, **keys), open_url=Browser()) as host:
        assert host.servers["a"].state == "up", host.servers["a"].reason


async def test_it_costs_only_itself_and_names_the_command(web, tmp_path):
    path = tmp_path / "my shelf.json"
    path.write_text(json.dumps({"mcpServers": config(web) | {"b": scripted(tools=["x"])}}), encoding="utf-8")
    async with Host.from_config(path) as host:
        command = shelf_command("login", "a", "--config", str(path))
        assert command in host.servers["a"].reason
        assert command in (await host.dispatch("a__x")).text
        assert not (await host.dispatch("b__x")).is_error
    assert web.seen == [("/mcp", None)]
    assert list(data_home().iterdir()) == []


@pytest.mark.parametrize(("path", "keys"), [("/mcp", {}), ("/sse", {}), ("/sse", {"type": "sse"})])
async def test_one_sign_in_serves_later_hosts_and_is_refreshed(web, path, keys):
    await signed_in(web, path=path, **keys)
    async with Host.from_config(config(web, path, **keys)) as host:
        web.access.clear()
        results = await asyncio.gather(*(host.dispatch("a__x") for _ in range(3)))
    assert [result.text for result in results] == ["server.x({})"] * 3
    assert web.calls == ["x"] * 3
    assert web.grants_asked == ["authorization_code", "refresh_token"]


async def test_a_token_is_refreshed_before_it_expires(web):
    web.lifetime = 1
    await signed_in(web)
    web.lifetime = 3600
    await asyncio.sleep(0.6)
    old = f"Bearer {web.issued[-2]}"
    web.seen.clear()
    async with Host.from_config(config(web)) as host:
        assert not (await host.dispatch("a__x")).is_error
    assert ("/mcp", old) not in web.seen


async def test_two_hosts_spend_a_refresh_token_once(web):
    await signed_in(web)
    async with Host.from_config(config(web)) as one, Host.from_config(config(web)) as other:
        for _ in range(3):
            web.access.clear()
            results = await asyncio.gather(one.dispatch("a__x"), other.dispatch("a__x"))
            assert not any(result.is_error for result in results)
    assert web.grants_asked.count("refresh_token") == 3


async def test_the_persons_time_is_not_the_servers(web):
    async def slow_person(url):
        await take(200)
        await Browser()(url)

    keys = {"connectTimeout": 100, "tool_timeout_sec": 100}
    async with Host.from_config(config(web, **keys), open_url=slow_person) as host:
        assert (await host.dispatch("a__write")).text == "server.write({})"
    assert [set(asked["scope"].split()) for asked in web.authorizations] == [{"read"}, {"read", "write"}]
    assert web.calls == ["write"]


async def test_missing_scopes_cost_one_call_and_are_named(web, tmp_path):
    await signed_in(web)
    (tmp_path / "mcp.json").write_text(json.dumps(config(web)), encoding="utf-8")
    async with Host.from_config(tmp_path / "mcp.json") as host:
        assert "--scope=write" in (await host.dispatch("a__write")).text
        assert not (await host.dispatch("a__x")).is_error


async def test_the_person_is_asked_once_for_a_scope_that_is_not_granted(web):
    web.grants, browser = ("read",), Browser()
    async with Host.from_config(config(web), open_url=browser) as host:
        assert "does not allow this either" in (await host.dispatch("a__write")).text
    assert len(browser.opened) == 2


async def test_the_person_is_asked_once_for_a_server_that_takes_no_token(web):
    web.issue, browser = lambda scopes: "never-accepted", Browser()
    async with Host.from_config(config(web), open_url=browser) as host:
        assert "does not allow this either" in host.servers["a"].reason
    assert len(browser.opened) == 1


async def test_calls_that_are_challenged_together_share_one_sign_in(web):
    async def once_all_are_challenged(url):
        await until(lambda: len(host.authorizers["a"]._asked_for) == 3)
        await browser(url)

    web.lazy, browser = True, Browser()
    async with Host.from_config(config(web), open_url=once_all_are_challenged) as host:
        results = await asyncio.gather(*(host.call("a__x") for _ in range(3)))
    assert not any(result.is_error for result in results)
    assert (len(browser.opened), web.calls) == (1, ["x"] * 3)


async def test_a_call_that_passes_on_a_401_is_not_run_twice(web):
    browser = Browser()
    async with Host.from_config(config(web), open_url=browser) as host:
        assert "outcome is unknown" in (await host.dispatch("a__passes_on")).text
        assert not (await host.dispatch("a__x")).is_error
    assert (web.calls, len(browser.opened)) == (["passes_on", "x"], 1)


async def test_an_ended_sign_in_is_reported_and_the_next_is_picked_up(web, quick_retries):
    await signed_in(web)
    async with Host.from_config(config(web)) as host:
        web.access.clear()
        web.refresh.clear()
        text = (await host.dispatch("a__x")).text
        assert "needs a new sign-in" in text and "was not sent" in text
        requests = len(web.seen)
        await asyncio.sleep(0.2)
        assert len(web.seen) == requests
        await signed_in(web)
        await until(lambda: "a__x" in host.offered)
    assert web.calls == []


async def test_with_open_url_an_ended_sign_in_is_made_again(web):
    async with Host.from_config(config(web), open_url=Browser()) as host:
        web.access.clear()
        web.refresh.clear()
        assert not (await host.dispatch("a__x")).is_error
    assert web.calls == ["x"]


async def test_a_declined_sign_in_is_not_pressed(web, quick_retries):
    web.agrees, browser = False, Browser()
    async with Host.from_config(config(web), open_url=browser) as host:
        await asyncio.sleep(0.2)
        assert "it was declined" in host.servers["a"].reason
    assert len(browser.opened) == 1


async def test_an_abandoned_sign_in_ends_and_so_does_a_host_that_waits_for_one(web, monkeypatch):
    browser = Browser(seconds=1000)
    async with Host.from_config(config(web), open_url=browser, wait=False):
        await until(lambda: browser.opened)
    monkeypatch.setattr(sign_in, "SIGN_IN_SECONDS", 0.05)
    async with Host.from_config(config(web), open_url=browser) as host:
        assert "not finished in time" in host.servers["a"].reason


@pytest.mark.parametrize("page", ["file:///tmp/page.html", "javascript:void(0)", "vscode://open"])
async def test_only_a_web_page_is_opened(web, page):
    web.metadata, browser = {"authorization_endpoint": page}, Browser()
    async with Host.from_config(config(web), open_url=browser) as host:
        assert "http or https" in host.servers["a"].reason
    assert browser.opened == []


async def test_tokens_are_masked_as_they_change(web, tmp_path):
    log = tmp_path / "log.jsonl"
    async with Host.from_config(config(web), open_url=Browser(), log=log) as host:
        web.access.clear()
        assert json.loads((await host.dispatch("a__leak")).text) == [MASK] * 4
        await host.dispatch("a__x", {"text": " ".join(web.issued)})
        assert set(web.issued) <= set(host.secrets.owners)
    assert not any(token in log.read_text(encoding="utf-8") for token in web.issued)


async def test_the_app_masks_a_token_that_arrives_while_it_runs(web):
    host = Host.from_config(config(web), open_url=Browser())
    options = {"toys": False, "limits": Limits(), "allow": (), "search": False, "delegate": False}
    app = AppState(host, None, cleanup=ExitStack(), **options)
    app.on_change = lambda: None
    app.open()
    try:
        await until(lambda: "a__x" in host.offered)
        assert app.mask.outgoing(web.issued) == [MASK, MASK]
    finally:
        await app.close()


def test_a_servers_scopes_stay_out_of_a_command_unless_they_are_plain():
    spec = ServerSpec("a", command_options=["--config", "mcp.json"])
    assert how_to_sign_in(spec, ["files:read", "x&y", "$(z)"]).endswith("mcp.json --scope=files:read")


async def test_tokens_go_to_no_other_url_or_entry(web):
    await signed_in(web)
    web.seen.clear()
    with GuardedWeb() as other:
        for servers in (config(other), config(web, "/other"), {"b": config(web)["a"]}):
            async with Host.from_config(servers) as host:
                assert [status.state for status in host.servers.values()] == ["failed"]
    assert {token for _, token in web.seen + other.seen} == {None}


async def test_a_redirect_takes_no_token_elsewhere(web):
    async with Host.from_config(config(web), open_url=Browser()) as host:
        with GuardedWeb() as other:
            web.handle = lambda request, body: request.reply(307, location=f"{other.url}/mcp")
            assert (await host.dispatch("a__x")).is_error
    assert other.seen == []


async def test_the_store_is_private_and_a_newer_one_is_left_alone(web):
    await signed_in(web)
    (file,) = data_home().glob("sign-ins/*/*")
    if sys.platform != "win32":
        assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    with closing(sqlite3.connect(file)) as db, db:
        for key, value in db.execute("SELECT key, value FROM entries").fetchall():
            assert json.loads(value)["version"] == 1
            newer = json.dumps(json.loads(value) | {"version": 2})
            db.execute("UPDATE entries SET value = ? WHERE key = ?", (newer, key))
    before = file.read_bytes()
    async with Host.from_config(config(web), open_url=Browser()) as host:
        assert "newer One Shelf" in host.servers["a"].reason
    assert file.read_bytes() == before


async def test_a_registered_client_signs_in_and_its_secret_is_not_stored(web):
    web.client = ("mine", "hunter2-hunter2")
    async with Host.from_config(config(web), open_url=Browser()) as host:
        assert '"clientId"' in host.servers["a"].reason
    oauth = {"clientId": "mine", "clientSecret": "hunter2-hunter2", "scopes": ["read", "write"]}
    await signed_in(web, oauth=oauth)
    async with Host.from_config(config(web, oauth=oauth)) as host:
        web.access.clear()
        assert not (await host.dispatch("a__write")).is_error
        assert "hunter2-hunter2" in host.secrets.owners
    assert not any(b"hunter2" in file.read_bytes() for file in data_home().glob("sign-ins/*/*"))


async def test_a_clients_secret_goes_to_no_second_authorization_server(web):
    web.client, oauth = ("mine", "hunter2"), {"clientId": "mine", "clientSecret": "hunter2"}
    await signed_in(web, oauth=oauth)
    web.access.clear()
    web.refresh.clear()
    with GuardedWeb() as other:
        usual = web.handle
        moved = {"resource": web.url, "authorization_servers": [other.url]}
        web.handle = lambda r, body: r.reply(200, moved) if "-resource" in r.path else usual(r, body)
        async with Host.from_config(config(web, oauth=oauth), open_url=Browser()) as host:
            assert "sign out first" in host.servers["a"].reason
    assert other.seen == []


async def test_loopback_uses_no_proxy(web, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("all_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy", "HTTP_PROXY", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        async with Host.from_config(config(web), open_url=Browser()) as host:
            web.access.clear()
            assert not (await host.dispatch("a__x")).is_error


@pytest.mark.parametrize("keys", [{"headers": {"authorization": "Bearer stale-token"}}, {"oauth": False}])
async def test_a_pasted_token_or_a_switch_gets_no_oauth(web, keys):
    await signed_in(web)
    web.seen.clear()
    browser = Browser()
    async with Host.from_config(config(web, **keys), open_url=browser) as host:
        assert "HTTP 401" in host.servers["a"].reason
    assert (browser.opened, web.seen) == ([], [("/mcp", keys.get("headers", {}).get("authorization"))])


PLACES = st.tuples(
    st.sampled_from(["http", "https"]),
    st.sampled_from(["a.example", "a.example.org", "[::1]"]),
    st.sampled_from([80, 443, 8000]),
    st.sampled_from(["/mcp", "/MCP", "/mcp2"]),
)


@given(PLACES, PLACES, st.sampled_from(["", "a.example@", "me:pw@"]), st.sampled_from(["", "?key=1"]))
def test_urls_mean_one_server_only_if_their_places_are_one(one, other, user, query):
    plain = "{}://{}:{}{}".format(*one)
    dressed = f"{other[0]}://{user}{other[1].upper()}:{other[2]}{other[3]}{query}"
    assert same_server(plain, dressed) == (one == other)
