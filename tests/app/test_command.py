"""The command and its guard, with no browser. Every request here goes to an app that the test started."""

import http.client
import json
import signal
import socket
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from support.scripted import journal, scripted
from support.waiting import PATIENCE, is_running, wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

CONFIG = {"mcpServers": {"a": scripted(tools=["echo"])}}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and scripts")


@pytest.fixture(scope="module")
def app(start_app):
    return start_app(config=CONFIG)


def fetch(app, path, method="GET", **headers):
    address = urlsplit(app.url)
    connection = http.client.HTTPConnection(address.netloc, timeout=PATIENCE)
    connection.request(method, path.replace("TOKEN", address.path.strip("/")), headers=headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response


def channel(url, **options):
    return connect(url.replace("http", "ws", 1) + "channel", proxy=None, open_timeout=PATIENCE, **options)


def reply_to(socket, command):
    socket.send(command if isinstance(command, str | bytes) else json.dumps(command | {"n": 1}))
    while (message := json.loads(socket.recv(PATIENCE)))["kind"] != "reply":
        pass
    return message


@pytest.mark.parametrize("path", ["", "static/main.js", "lessons/notebooks/02a_collision.ipynb"])
def test_nothing_answers_without_the_token(app, path):
    assert fetch(app, f"/TOKEN/{path}").status == 200
    for start in ("/", "/wrong/", "/TOKENx/", "/%C3%A9/"):
        assert fetch(app, start + path).status == 403


def test_the_host_and_origin_must_be_the_apps_own(app):
    port = urlsplit(app.url).port
    assert fetch(app, "/TOKEN/", Host=f"localhost:{port}").status == 200
    assert fetch(app, "/TOKEN/", Host=f"other.invalid:{port}").status == 403
    for origin in ("http://other.invalid", f"http://127.0.0.1:{port + 1}", "null"):
        assert fetch(app, "/TOKEN/", Origin=origin).status == 403
        with pytest.raises(InvalidStatus, match="403"):
            channel(app.url, origin=origin).close()
    with pytest.raises(InvalidStatus, match="403"):
        channel(f"http://127.0.0.1:{port}/").close()


def test_it_listens_on_loopback_and_keeps_the_token_to_itself(app):
    process = psutil.Process(app.process.pid)
    connections = [c for p in (process, *process.children()) for c in p.net_connections()]
    assert {c.laddr.ip for c in connections if c.status == "LISTEN"} == {"127.0.0.1"}
    headers = fetch(app, "/TOKEN/").headers
    assert headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert fetch(app, "/wrong/").headers["Content-Security-Policy"] == headers["Content-Security-Policy"]
    assert urlsplit(app.url).path not in app.stderr


@pytest.mark.parametrize("path", ["static/..%2Fguard.py", "lessons/pyproject.toml", "lessons/../static/x"])
def test_only_the_page_and_the_lessons_are_served(app, path):
    assert fetch(app, f"/TOKEN/{path}").status == 404


def test_input_is_bounded(app):
    assert fetch(app, "/TOKEN/", "POST", **{"Content-Length": str(2**30)}).status == 413
    with channel(app.url) as socket, pytest.raises(ConnectionClosed):
        reply_to(socket, {"do": "ask", "text": "x" * 2**20})


def test_a_bad_command_gets_a_message_and_the_channel_lives_on(app):
    commands = [
        *("", "[]", "{}", '{"n": Infinity}', "[" * 100_000, b"\xff"),
        {"do": "dance"},
        {"do": "ask", "text": 5},
        {"do": "ask", "text": " "},
        {"do": "answer", "entry": 1, "with": "once"},
        {"do": "control server", "server": "nobody", "to": "stop"},
        {"do": "describe", "tool": "nothing"},
        {"do": "wire", "turn": 1},
    ]
    with channel(app.url) as socket:
        assert all(reply_to(socket, command)["error"] for command in commands)
        assert "error" not in reply_to(socket, {"do": "stop"})


@pytest.mark.parametrize("name", ["namespacing", "forgetful"])
def test_a_users_own_servers_cannot_be_misrouted(app, name):
    with channel(app.url) as socket:
        for on in (True, False):
            assert "toy servers only" in reply_to(socket, {"do": "switch", "name": name, "on": on})["error"]


def test_a_busy_port_gets_a_clear_message(start_app):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        app = start_app("--port", str(port))
        assert (app.process.wait(PATIENCE), app.url) == (1, "")
    assert f"Can't listen on port {port}" in app.stderr and "--port" in app.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--port", "70000"), "0 to 65535"),
        (("--config", "absent.json"), "absent.json"),
        (("--max-turns=-1",), "0 or"),
    ],
)
def test_a_wrong_option_is_refused_before_any_address_is_printed(start_app, words, message):
    app = start_app(*words)
    assert (app.process.wait(PATIENCE), app.url) == (2, "")
    assert message in app.stderr


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_it_exits_with_a_tab_open_and_leaves_no_process(start_app, tmp_path, how):
    log = tmp_path / "journal"
    servers = {
        "busy": scripted({"autoApprove": ["*"]}, tools=["stall"], journal=log),
        "also": scripted(tools=["echo"], journal=log),
    }
    app = start_app(config={"mcpServers": servers})
    with channel(app.url) as socket:
        reply_to(socket, {"do": "ask", "text": "Run stall."})
        wait_until(lambda: journal(log, "call"))
        children = [child.pid for child in psutil.Process(app.process.pid).children(recursive=True)]
        app.process.send_signal(getattr(signal, how))
        assert app.process.wait(PATIENCE) in (130, -signal.SIGTERM)
    assert len(children) >= 2 and app.process.stdout.read() == ""
    wait_until(lambda: not any(map(is_running, children)))


@posix_only
def test_ctrl_c_during_start_up_removes_the_temporary_jar(start_app):
    app = start_app()
    assert list(app.folder.glob("shelf-jar-*"))
    app.process.send_signal(signal.SIGINT)
    assert app.process.wait(PATIENCE) == 130
    assert not list(app.folder.glob("shelf-jar-*"))


@posix_only
def test_the_browser_is_given_an_address_that_works_once(start_app, tmp_path):
    opener, opened = tmp_path / "opener", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n', encoding="utf-8")
    opener.chmod(0o700)
    app = start_app(config=CONFIG, browser=True, env={"BROWSER": str(opener)})
    wait_until(lambda: opened.exists() and opened.stat().st_size)
    path = urlsplit(opened.read_text(encoding="utf-8").strip()).path
    assert path not in app.url
    assert fetch(app, path).headers["Location"] == app.url
    assert fetch(app, path).status == 403
