import json
import socket
import sys

import pytest
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import journal, scripted

from shelf.cli.evals import progress_bar
from shelf.cli.main import run_command
from shelf.host.secrets import MASK

pytestmark = pytest.mark.usefixtures("forked")

ECHO = """
[[case]]
id = "echo"
ask = "Call echo with text 'hi'."
calls = [{ tool = "mine::echo", arguments = { text = "hi" } }]
"""


@pytest.fixture
def run(capsys):
    def run(*words):
        status = run_command(["eval", *map(str, words)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def config(tmp_path):
    def write(entry=(), **script):
        server = scripted(entry, tools=["echo"], journal=tmp_path / "journal", **script)
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"mine": server}}), encoding="utf-8")
        return "--config", tmp_path / "mcp.json"

    return write


def test_the_default_run_passes_and_compares(run):
    status, out, err = run("--json", "--compare")
    result = json.loads(out)
    assert (status, result["model"], result["shelf"]) == (0, "practice", "curated")
    assert result["total"] == len(result["cases"]) >= 30
    assert result["passed"] == sum(case["passed"] for case in result["cases"])
    assert all(case["passed"] != bool(case["problems"]) for case in result["cases"])
    assert [each["shelf"] for each in result["shelves"]] == ["flat", "namespaced", "curated", "useless"]
    assert "Expect about" not in err and "\x1b" not in err


def test_a_call_on_your_own_servers_needs_allowing(run, config, case_file, tmp_path):
    status, out, _ = run(case_file(ECHO), *config())
    assert status == 1 and "FAILED echo" in out and "--allow mine__echo" in out
    assert run(case_file(ECHO), *config(), "--threshold", 0)[0] == 0
    assert journal(tmp_path / "journal", "call") == []

    status, out, _ = run(case_file(ECHO), *config(), "--allow", "mine__*", "--repeats", 2)
    assert status == 0 and "2 of 2" in out and "rests on 1 case" in out
    assert run(case_file(ECHO), *config({"autoApprove": ["echo"]}))[0] == 0
    assert journal(tmp_path / "journal", "call") == ["echo"] * 3


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        (ECHO, ["--compare"], "toy servers only"),
        (ECHO, ["--shelf", "namespaced"], "toy servers only"),
        ('rules = [{ then = "allow" }]' + ECHO, [], "key 'rules': it is for the toy servers"),
        (ECHO + "jar = 0", [], "case 'echo', key 'jar': it is for the toy servers"),
        (None, [], "Name a file of your own"),
        (ECHO, ["--threshold", "80"], "from 0 to 1"),
        (ECHO, ["--threshold", "nan"], "from 0 to 1"),
        (ECHO, ["--repeats", "0"], "--repeats"),
        (ECHO, ["--concurrency", "0"], "--concurrency"),
    ],
)
def test_wrong_use_starts_no_server(run, config, case_file, tmp_path, text, words, said):
    status, out, err = run(*([case_file(text)] if text else []), *config(), *words)
    assert (status, out) == (2, "") and said in err
    assert journal(tmp_path / "journal", "pid") == []


def test_a_dead_server_is_no_failed_case(run, config, case_file):
    status, out, err = run(case_file(ECHO), *config(complain="no token"))
    assert (status, out) == (1, "") and "no token" in err and "needs mine, which is not up" in err


def test_another_model_gets_a_forecast_and_a_refused_key_stops_it(run, config, case_file):
    with Endpoint(failure(401, "no")) as endpoint:
        status, out, err = run(case_file(ECHO), *config(), "--base-url", endpoint.url, "--repeats", 5)
    assert (status, out, len(endpoint.requests)) == (1, "", 1)
    assert err.index("about 10 requests to the model, and at most 40") < err.index("HTTP 401")
    assert "stopped after 0 of 5 runs" in err


def test_a_lost_connection_stops_it(run, config, case_file):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and not listening
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        status, out, err = run(case_file(ECHO), *config(), "--base-url", url, "--json")
    assert (status, out) == (1, "") and "connection" in err


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_what_a_server_says_is_masked_and_stays_text(run, config, case_file, form):
    mine = config({"env": {"TOKEN": "s3cret-value"}, "autoApprove": ["*"]}, label="s3cret-value\x1b[2J")
    cases = case_file(ECHO.replace("} }]", '}, result = "hi" }]'))
    with Endpoint(reply(use("mine__echo", text="hi")), reply(say("Done."))) as endpoint:
        status, out, _ = run(cases, *mine, "--base-url", endpoint.url, *form)
    assert status == 1 and MASK in out and "s3cret" not in out and "\x1b" not in out


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_progress_bar_is_for_a_terminal_only(capsys, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_bar() as bar:
        bar.advance(bar.add_task("", total=2))
    out, err = capsys.readouterr()
    assert out == "" and ("1/2" in err if is_terminal else err == "")
