import asyncio
import json
import re
import shlex
import subprocess
import sys
import webbrowser

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from support.scripted import scripted
from support.sign_in import GuardedWeb
from support.web import ScriptedWeb

from shelf.cli.main import run_command
from shelf.host.secrets import MASK
from shelf.paths import data_home


@pytest.fixture
def web():
    with GuardedWeb() as web:
        yield web


@pytest.fixture
def shelf(web, tmp_path, capsys, monkeypatch):
    servers = {
        "far": {"url": f"{web.url}/mcp"},
        "pasted": {"url": f"{web.url}/mcp", "headers": {"Authorization": f"Bearer {web.issue()}"}},
        "near": scripted(tools=["y"]),
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        webbrowser, "open", lambda url: httpx2.get(url, follow_redirects=True, trust_env=False)
    )

    def run(*words):
        chosen = any(word.startswith(("--config", "--server")) for word in words)
        return run_command([*words, *([] if chosen else ["--config", "mcp.json"])]), *capsys.readouterr()

    return run


def suggested(text):
    return shlex.split(re.search(r"Run: shelf (login .*)", text)[1], posix=sys.platform != "win32")


def test_the_suggested_command_signs_in_for_the_other_commands(shelf, web):
    status, _, err = shelf("tools")
    assert (status, web.authorizations) == (0, [])
    assert shelf(*suggested(err))[:2] == (0, "Signed in to far. It has 4 tools on the shelf.\n")
    web.access.clear()
    printed = [
        shelf("call", "far__leak", "--json"),
        shelf("ask", "Call far__leak", "--allow", "far__*", "--json"),
        shelf("doctor", "--json"),
    ]
    assert all(MASK in out for _, out, _ in printed[:2])
    assert '"leak"' in printed[2][1]
    assert not any(token in str(printed) for token in [*web.issued[-2:], *web.refresh])

    _, _, err = shelf("call", "far__write")
    assert shelf(*suggested(err))[0] == 0
    assert shelf("call", "far__write")[0] == 0


def test_a_server_on_the_command_line_has_a_command_too(shelf, web):
    _, _, err = shelf("tools", "--server", f"{web.url}/mcp")
    assert shelf(*suggested(err))[0] == 0
    assert shelf("call", "x", "--server", f"{web.url}/mcp")[0] == 0


@pytest.mark.parametrize("lazy", [True, False])
def test_each_login_asks_once(shelf, web, lazy):
    web.lazy = lazy
    assert [shelf("login", "far")[0] for _ in range(2)] == [0, 0]
    assert len(web.authorizations) == 2


def test_logout_revokes_and_deletes(shelf, web):
    assert "not signed in" in shelf("logout", "far")[1]
    shelf("login", "far")
    assert "revoked" in shelf("logout", "far")[1]
    assert (web.refresh, list(data_home().glob("sign-ins/*"))) == ({}, [])
    assert "needs a sign-in" in shelf("call", "far__x")[2]


def test_logout_clears_a_damaged_store(shelf):
    shelf("login", "far")
    (file,) = data_home().glob("sign-ins/*/*")
    file.write_bytes(b"not a database, but long enough to be taken for one")
    assert "Sign out" in shelf("call", "far__x")[2]
    assert [shelf("logout", "far")[0], shelf("login", "far")[0]] == [0, 0]


def test_login_replaces_tokens_that_cannot_be_refreshed(shelf, web):
    shelf("login", "far")
    web.access.clear()
    usual = web._token
    web._token = lambda request, form: request.reply(503) if "refresh_token" in form else usual(request, form)
    _, _, err = shelf("tools")
    assert "its token can't be had" in err
    assert [shelf(*suggested(err))[0], shelf("call", "far__x")[0]] == [0, 0]


@pytest.mark.anyio
async def test_the_gateway_uses_a_stored_sign_in(shelf, web):
    await asyncio.to_thread(shelf, "login", "far")
    web.access.clear()
    args = ["-m", "shelf", "serve", "--config", "mcp.json"]
    command = StdioServerParameters(command=sys.executable, args=args, env={"SHELF_HOME": str(data_home())})
    async with Client(stdio_client(command, errlog=subprocess.DEVNULL)) as client:
        text = (await client.call_tool("far__leak", {})).content[0].text
    assert json.loads(text)[1:] == [MASK] * 4


def test_a_declined_login_fails(shelf, web):
    web.agrees = False
    status, out, err = shelf("login", "far")
    assert (status, out) == (1, "") and "declined" in err


@pytest.mark.parametrize(
    ("server_id", "words"), [("fat", "Did you mean 'far'"), ("near", "a program"), ("pasted", "of its own")]
)
def test_a_wrong_server_is_named(shelf, server_id, words):
    status, _, err = shelf("login", server_id)
    assert status == 2 and words in err


def test_a_server_with_no_sign_in_does_not_import_it():
    with ScriptedWeb(tools=["x"]) as web:
        program = ["-X", "importtime", "-m", "shelf", "call", "x", "--server", f"{web.url}/mcp"]
        done = subprocess.run([sys.executable, *program], capture_output=True, encoding="utf-8", check=True)
    assert "shelf.host.client.http" in done.stderr
    assert not re.search(r"mcp\.client\.oauth|client\.sign_in", done.stderr)
