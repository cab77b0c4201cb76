"""`--continue`, `shelf conversations` and `shelf replay`."""

import json
import os
import subprocess
import sys

import pytest
from support.endpoint import Endpoint, reply, say
from support.scripted import journal, offering, scripted

from shelf.agent.saved.store import Store
from shelf.paths import data_home

pytestmark = pytest.mark.usefixtures("forked")

# `shelf ask`, which dies at its Nth event, with no chance to tidy up.
DYING = """
import itertools, os, sys
from shelf.cli import main, transcript
count, last = itertools.count(1), sys.argv.pop(1)
def die(self, event):
    if last in (str(next(count)), type(event).__name__):
        os._exit(9)
transcript.Transcript.__call__, sys.stdin.isatty = die, lambda: True
main.main()
"""
TWO_CALLS = "Call a__x with text='1', then call a__guarded with text='2'"


@pytest.fixture
def servers(tmp_path):
    return {"a": scripted({"autoApprove": ["x"]}, tools=["x", "guarded"], journal=tmp_path / "j")}


def dies_at(event, *more):
    command = [sys.executable, "-c", DYING, str(event), "ask", TWO_CALLS, "--config", "mcp.json", *more]
    status = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode
    assert status in (0, 9)
    return status == 9


def test_continue_takes_the_last_conversation_on_that_shelf(shelf, servers, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps(servers), encoding="utf-8")
    status, _, said = shelf("ask Hello --continue")
    assert (status, "no saved conversation" in said) == (2, True)
    shelf("chat", typed="First\n/new\nSecond\n")
    shelf("ask Elsewhere --config other.json")
    with Endpoint(*[reply(say("Yes."))] * 2) as endpoint:
        assert shelf(f"ask Third --continue --base-url {endpoint.url}")[:2] == (0, "Yes.\n")
        assert shelf(f"chat --conversation 1 --base-url {endpoint.url}", typed="Fourth\n")[0] == 0
        status, answer, said = shelf("ask Fifth --continue")
    assert [request["messages"][0]["content"] for request in endpoint.requests] == ["Second", "First"]
    assert (status, "[practice model]" in answer, "It was held with" in said) == (0, True, True)
    assert [each["title"] for each in json.loads(shelf("conversations --json")[1])] == ["First", "Second"]
    for line, words in ("ask Hi --conversation 3", "another shelf"), ("ask --continue", "no unfinished"):
        status, _, said = shelf(line)
        assert (status, words in said) == (2, True)


def test_replay_shows_what_was_shown_and_delete_removes_it(shelf, tmp_path):
    _, answer, trace = shelf("ask", "Call a__x with text='\x1b[2J'")
    calls = [line for line in trace.splitlines() if line.startswith(("->", "<-"))]
    status, replayed, _ = shelf("replay")
    assert (status, len(calls), replayed.splitlines()[-3:]) == (0, 2, [*calls, answer.strip()])
    assert "\x1b" not in replayed + shelf("conversations")[1]
    assert json.loads(shelf("replay 1 --json")[1])[-1]["stop_reason"] == "end_turn"
    assert journal(tmp_path / "j", "call") == ["x"]
    assert [shelf(f"conversations --delete {ids}")[0] for ids in ("1 7", "9" * 30, "1", "1")] == [2, 2, 0, 2]
    assert shelf("replay")[0] == 2


def test_a_key_or_a_urls_password_is_masked_wherever_it_stands(shelf, tmp_path):
    keys = [f"ghp_{letter * 36}" for letter in "abc"]
    filled = {"messages": [{"role": "user", "content": say(f"Log in with {keys[0]}.")}]}
    server = offering(prompts=["login"], templates=["db://{where}"], listings={"prompts/get": filled})
    (tmp_path / "other.json").write_text(json.dumps({"a": server}), encoding="utf-8")
    typed = f"{keys[1]} --prompt login --attach db://me:swordfish@here/x"
    with Endpoint(reply(say(f"I used {keys[2]}."))) as endpoint:
        assert shelf(f"ask {typed} --config other.json --base-url {endpoint.url}")[0] == 0
    stored = shelf("replay 1 --json")[1]
    assert "Log in with" in stored
    assert [word for word in (*keys, "swordfish") if word in stored] == []


def test_delete_all_keeps_to_the_shelf_that_is_named(shelf, servers, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps(servers), encoding="utf-8")
    shelf("ask Hello")
    shelf("ask Elsewhere --config other.json")
    shelf("conversations --delete-all")
    with Store() as store:
        assert [each.title for each in store.conversations()] == ["Elsewhere"]


@pytest.mark.parametrize(("option", "variable"), [("--no-save", ""), ("", "1")])
def test_saving_can_be_switched_off(shelf, monkeypatch, option, variable):
    monkeypatch.setenv("SHELF_NO_SAVE", variable)
    assert shelf(f"ask Hello {option}")[0] == 0
    status, _, said = shelf(f"ask Hello --continue {option}")
    assert (status, "needs saving" in said, list(data_home().iterdir())) == (2, True, [])


def test_a_chat_that_died_at_an_approval_asks_again(shelf, tmp_path):
    assert dies_at("ApprovalNeeded")
    assert "has not finished" in shelf("replay")[1]
    status, _, said = shelf("chat --continue", typed="y\n", terminal=True)
    assert (status, "needs approval" in said) == (0, True)
    assert journal(tmp_path / "j", "call") == ["x", "guarded"]
    replayed = shelf("replay")[1]
    assert replayed.index("The host stopped here.") < replayed.index("is taken up again")


@pytest.mark.skipif(not os.environ.get("CI"), reason="it adds a minute, so set CI=1 to run it")
def test_a_process_killed_at_each_event_in_turn_runs_no_call_twice(shelf, tmp_path):
    event, finished = 0, 0
    while dies_at(event := event + 1, "--allow", "guarded"):
        status, _, said = shelf("ask --continue --allow guarded")
        assert status == 0 or "no saved conversation" in said or "no unfinished request" in said
        calls = journal(tmp_path / "j", "call")
        assert len(calls) == len(set(calls))
        if status == 0 and "outcome is unknown" not in said:
            assert calls == ["x", "guarded"]
            finished += 1
        assert shelf("ask Hello --continue")[0] == 0 or "no saved conversation" in said
        (tmp_path / "j").unlink()
        shelf("conversations --delete-all")
    assert finished > 10
