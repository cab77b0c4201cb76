import json
import subprocess
import sys
import threading
from http.client import HTTPConnection

import pytest
from support.ollama import Ollama
from support.waiting import wait_until

from shelf.cli.main import run_command
from shelf.workbook.folder import lay_out
from shelf.workbook.stages import start_host

REQUEST = {"model": "any", "max_tokens": 99, "messages": [{"role": "user", "content": "Hello."}]}


@pytest.fixture(scope="module")
def url():
    with subprocess.Popen(
        [sys.executable, "-m", "shelf", "model"], stdout=subprocess.PIPE, text=True
    ) as model:
        yield model.stdout.readline().strip()
        model.kill()


@pytest.mark.parametrize(
    ("body", "headers", "status", "said"),
    [
        (json.dumps(REQUEST), {}, 200, "[practice model]"),
        (json.dumps(REQUEST | {"stream": True}), {}, 200, "event: message_stop"),
        (json.dumps(REQUEST | {"messages": []}), {}, 400, "at least one message"),
        (json.dumps(REQUEST), {"Host": "elsewhere.example"}, 403, "no web page"),
        (json.dumps(REQUEST), {"Origin": "https://elsewhere.example"}, 403, "no web page"),
        ("", {"Content-Length": "32000001"}, 413, "at most 32,000,000 bytes"),
        ("", {"Content-Length": "x"}, 400, "not a number"),
        ("2000000\r\n", {"Transfer-Encoding": "chunked"}, 413, "at most"),
        ([b" ", json.dumps(REQUEST).encode()], {}, 200, "[practice model]"),
        ("{", {}, 400, "not JSON"),
        ("[" * 9999, {}, 400, "not JSON"),
        ("[]", {}, 400, "JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_it_answers_and_refuses(url, body, headers, status, said):
    assert url.startswith("http://127.0.0.1:")
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/v1/messages", body, headers)
    response = connection.getresponse()
    assert (response.status, said in response.read().decode()) == (status, True)


def test_a_port_in_use(url, capsys):
    assert run_command(["model", "--port", url.rpartition(":")[2]]) == 1
    assert "Choose another port" in capsys.readouterr().err


def test_the_server_stops_with_the_command():
    before = set(threading.enumerate())
    assert run_command(["model", "--", "no-such-program"]) == 2
    wait_until(lambda: set(threading.enumerate()) <= before)


ASKS = """
import json, os, sys, urllib.error, urllib.request
request = {"model": "practice", "max_tokens": 99, "messages": [{"role": "user", "content": "Hello. " * 99}]}
try:
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    print(urllib.request.urlopen(url, json.dumps(request).encode()).read())
except urllib.error.HTTPError as refusal:
    print(refusal.read(), os.environ.get("ANTHROPIC_AUTH_TOKEN"), os.environ["ANTHROPIC_API_KEY"])
    sys.exit(3)
"""


def shelf_model(*words, **options):
    command = [sys.executable, "-m", "shelf", "model", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def test_one_command_runs_a_host_on_the_config_that_comes_with_it(host, tmp_path):
    lay_out(tmp_path)
    start_host(tmp_path / "mine/host.py")
    typed = 'Add 3 cookies to the jar.\n/call cookie_jar {"action": "eat", "count": 1}\n'
    done = shelf_model("--", "python", host("plain")[1], "mine/mcp.json", cwd=tmp_path, input=typed)
    assert done.returncode == 0 and "not Claude" in done.stderr
    assert "The jar holds 3 cookies." in done.stdout and "The jar holds 2 cookies." in done.stdout


def test_a_window_and_no_key_of_the_users(host, monkeypatch):
    for name in "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN":
        monkeypatch.setenv(name, "made-up-secret")
    done = shelf_model("--window", "50", "--", *host(ASKS))
    assert done.returncode == 3 and "> 50 maximum" in done.stdout and "None no-key" in done.stdout


@pytest.mark.parametrize(("window", "said"), [(4096, "Yes"), (100, "too long for a window of 100")])
def test_a_local_model_answers_whichever_was_asked_for(host, monkeypatch, window, said):
    with Ollama(window=window) as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.url)
        assert said in shelf_model("--model", "ollama:tiny", "--", *host(ASKS)).stdout


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--window", "0"], "1 or more"),
        (["--model", "claude"], "Claude needs no `shelf model`"),
        (["--", "host.py"], "put `python` before it"),
    ],
)
def test_wrong_use(capsys, words, said):
    assert run_command(["model", *words]) == 2
    assert said in capsys.readouterr().err
