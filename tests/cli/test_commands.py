"""The commands in this process, on servers that start at once."""

import asyncio
import io
import json
import shlex
import subprocess
import sys

import pytest
from support.endpoint import Endpoint, reply, say, use
from support.scripted import scripted

from shelf.cli.person import Person
from shelf.host.questions import Question
from shelf.host.secrets import MASK, Secrets

TYPED = {"text": {"type": "string"}, "count": {"type": "integer"}, "tags": {"type": "array"}}


@pytest.fixture
def servers():
    echo = {"name": "echo", "description": "Echo [bold]a text\x1b[2J.", "inputSchema": {"properties": TYPED}}
    return {
        "a": scripted({"excludeTools": ["wipe"]}, label="a", tools=[echo, "wipe", "reject", "question"]),
        "b": scripted(label="b", tools=["echo", {"name": "bad", "inputSchema": 1}]),
    }


def test_tools_prints_server_text_as_text(shelf):
    status, out, err = shelf("tools")
    assert status == 0
    assert "Echo [bold]a text\\x1b[2J." in out
    assert "wipe" not in out
    assert "'bad' was set aside" in err


def test_tools_as_json_and_merged(shelf):
    listed = json.loads(shelf("tools --json")[1])
    assert listed["tools"][0].items() >= {"name": "a__echo", "server_id": "a", "tool": "echo"}.items()
    assert listed["tools"][0]["input_schema"]["properties"] == TYPED
    assert listed["servers"][1] == {"id": "b", "state": "up", "reason": None}
    assert shelf("tools --merged")[1].startswith(
        "echo  [a, b]\n  text: string\n  count: integer, only on a\n"
    )
    assert shelf("tools --search reject")[1].startswith("a__reject ")


def test_one_tool_is_described_for_each_server_that_has_it(shelf):
    first, second = shelf("tools echo")[1].split("\n\nb__echo\n")
    assert first.startswith(
        "a__echo\n  Echo [bold]a text\\x1b[2J.\n\n  text (string, optional)\n  count (integer"
    )
    assert shelf("tools b::echo")[1] == shelf("tools echo --server-id b")[1] == f"b__echo\n{second}"


def test_a_server_named_on_the_command_line(shelf):
    entry = scripted(tools=["x"])
    command = shlex.join([entry["command"], *entry["args"]])
    status, out, err = shelf("tools --json", "--server", command, "--server", "no-such-program")
    assert [server["state"] for server in json.loads(out)["servers"]] == ["up", "failed"]
    assert (status, "was not found" in err) == (0, True)
    assert shelf("tools --server no-such-program")[0] == 1


def test_call_types_each_value_by_the_schema(shelf):
    status, out, _ = shelf(
        """call echo text=007 count=-3 'tags=["x=y"]' --server-id a --args '{"more": null}' --json"""
    )
    assert status == 0
    assert json.loads(out) == {
        "text": 'a.echo({"more": null, "text": "007", "count": -3, "tags": ["x=y"]})',
        "is_error": False,
    }
    assert "'count' takes a number" in shelf("call a__echo count=three")[2]
    assert shelf("call reject")[:2] == (1, "")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("call ehco", "Did you mean 'echo'?"),
        ("call echo", "provided by multiple servers (a, b)"),
        ("call echo --server-id c", "The servers are: a, b"),
        ("call wipe", "hidden"),
        ("tools wipe", "hidden"),
        ("call a__echo --args {text:1}", "not valid JSON"),
        ("call a__echo --args [1]", "not a JSON object"),
        ("call a__echo count=9007199254740993.5", "can't be sent exactly"),
        ("""call a__echo --args '{"count": 0.10000000000000000001}'""", "can't be sent exactly"),
        ("""call a__echo --args '{"text": "a", "text": "b"}'""", "given twice"),
        ("call a__echo hello", "not KEY=VALUE"),
        ("call a__echo text=1 text=2", "given twice"),
        ("tools --config mpc.json", "mcp.json"),
        ("tools --mreged", "--merged"),
        ("tols", "Did you mean 'tools'?"),
        ("ask ' '", "Say what to ask"),
        ("ask Hi --max-turns=-1", "0 or more"),
    ],
)
def test_wrong_use_gets_a_short_message(shelf, line, words):
    status, out, err = shelf(line)
    assert (status, out) == (2, "")
    assert words in err
    assert len(err.splitlines()) <= 3


@pytest.mark.parametrize("command", ["ask Go", "chat"])
def test_with_no_terminal_a_call_is_refused_and_the_run_fails_until_it_is_allowed(shelf, command):
    def run(options):
        with Endpoint(reply(use("a__echo")), reply(say("Done.")), reply(say("Yes."))) as endpoint:
            status, out, err = shelf(f"{command} --base-url {endpoint.url} --json {options}", typed="Go\ny\n")
        return status, json.loads(out.splitlines()[0] if command == "chat" else out), err

    status, answer, err = run("")
    assert (status, answer["answer"], answer["calls"][0]["refused"]) == (1, "Done.", True)
    assert "--allow a__echo" in err and "a::echo needed approval" in err
    status, answer, _ = run("--model local --allow a__*")
    assert (status, answer["model"], answer["answer"]) == (0, "local", "Done.")
    assert answer["calls"] == [
        {"name": "a__echo", "arguments": {}, "text": "a.echo({})", "is_error": False, "refused": False}
    ]


@pytest.mark.parametrize(("typed", "ran"), [("y\n", True), ("a\n", True), ("\n", False), ("", False)])
def test_the_person_sees_the_exact_arguments_and_decides(shelf, typed, ran):
    with Endpoint(reply(use("a__echo", text="x" * 900)), reply(say("Done."))) as endpoint:
        _, out, err = shelf(f"ask Go --base-url {endpoint.url}", typed=typed, terminal=True)
    assert out == "Done.\n"
    assert "x" * 900 in err
    assert ("<- a__echo: a.echo(" in err) == ran


def test_a_question_is_asked_until_the_answer_fits(shelf):
    _, out, err = shelf("call question", typed="y\nbig\n4.00000000000000001\n4\ny\n", terminal=True)
    assert "'size' takes a number" in err and "can't be sent exactly" in err
    assert json.loads(out) == {"action": "accept", "content": {"size": 4}}


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("\n", {"action": "decline"}),
        ("c\n", {"action": "cancel"}),
        ("y\n/cancel\n", {"action": "cancel"}),
        ("y\n4\n", {"action": "cancel"}),
        ("y\n4\nn\n", {"action": "decline"}),
        ("y\n4\n\ne\n5\ny\n", {"action": "accept", "content": {"size": 5}}),
    ],
)
def test_an_answer_is_sent_only_after_its_review(shelf, typed, sent):
    assert json.loads(shelf("call a__question", typed=typed, terminal=True)[1]) == sent


def test_a_secret_in_a_servers_question_is_not_shown(shelf, tmp_path):
    config = {"a": scripted({"env": {"TOKEN": "How large?"}}, tools=["question"])}
    (tmp_path / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
    assert f"asks:\n  {MASK}\n" in shelf("call question", typed="n\n", terminal=True)[2]


def test_chat_keeps_its_history(shelf):
    with Endpoint(reply(say("One.")), reply(say("Two."))) as endpoint:
        status, out, _ = shelf(f"chat --base-url {endpoint.url}", typed="First\n\nSecond\n")
    assert (status, out) == (0, "One.\nTwo.\n")
    assert len(endpoint.requests[1]["messages"]) == 3


def test_a_spent_budget_fails_and_shows_where_it_went(shelf):
    with Endpoint(reply(use("a__echo"), use("a__echo"))) as endpoint:
        status, _, err = shelf(f"ask Go --base-url {endpoint.url} --max-calls 1 --allow echo")
    assert status == 1
    assert "The budget for calls (1) is spent" in err
    assert "agent  turns  calls  tokens  seconds" in err


def test_a_value_takes_its_type_through_a_reference_or_a_renamed_parameter(shelf, tmp_path):
    properties = {"$top": {"type": "string"}, "zip": {"$ref": "#/$defs/Zip"}}
    tool = {"name": "x", "inputSchema": {"properties": properties, "$defs": {"Zip": {"type": "string"}}}}
    (tmp_path / "mcp.json").write_text(json.dumps({"a": scripted(tools=[tool])}), encoding="utf-8")
    assert shelf("call x $top=5 zip=10115") == (0, 'server.x({"$top": "5", "zip": "10115"})\n', "")


def test_a_wrong_choice_is_told_the_right_ones_from_behind_a_reference(shelf, tmp_path):
    schema = {"properties": {"ink": {"$ref": "#/$defs/Ink"}}, "$defs": {"Ink": {"enum": ["red", "blue"]}}}
    config = {"a": scripted(tools=[{"name": "x", "inputSchema": schema}])}
    (tmp_path / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
    assert shelf("call x ink=rde")[2] == "'ink' takes red/blue. What you typed is sent anyway, as text.\n"


def test_a_form_shows_titles_choices_and_defaults(monkeypatch, capsys):
    size = {"type": "string", "oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]}
    size["pattern"] = r"\p{L}"  # JavaScript's, which Python can't read
    fields = {
        "size": size | {"title": "Tin", "description": "What it is baked in."},
        "ink": {"type": "string", "enum": ["r", "b"], "enumNames": ["Red", "Blue"], "default": "b"},
        "days": {"type": "array", "items": {"enum": ["mon", "tue"]}},
        "phone": {"type": "string"},
    }
    keyboard = io.StringIO("y\nl\n\nmon, tue\n555\ne\n\n\n\n/clear\ny\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)
    answer = asyncio.run(Person(Secrets()).answer(Question("a", "Which?", {"properties": fields})))
    assert answer == {"size": "l", "ink": "b", "days": ["mon", "tue"]}
    shown = capsys.readouterr().err
    for words in ("Tin: What it", "(s = Small/l = Large", "b = Blue, or Enter for b", "phone: left out"):
        assert words in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("python", [[], ["-u"]])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_result_that_does_not_fit_on_the_disk_is_an_error(tmp_path, python, options):
    long = {"content": [{"type": "text", "text": "x" * 20_000}]}
    config = tmp_path / "long.json"
    config.write_text(json.dumps({"a": scripted(tools=["x"], listings={"tools/call": long})}), "utf-8")
    program = (
        "import resource; from shelf.cli.main import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, resource.RLIM_INFINITY)); main()"
    )
    command = [sys.executable, *python, "-Bc", program, "call", "x", "--config", config, *options]
    with (tmp_path / "out").open("wb") as out:
        ran = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, encoding="utf-8")
    assert (ran.returncode, ran.stderr) == (1, "The output can't be written: File too large.\n")


def test_what_is_for_the_person_is_shown_and_not_sent(shelf, tmp_path):
    private = {"type": "text", "text": "PIN 4711", "annotations": {"audience": ["user"]}}
    entry = scripted({"autoApprove": ["*"]}, tools=["x"], listings={"tools/call": {"content": [private]}})
    (tmp_path / "private.json").write_text(json.dumps({"a": entry}), encoding="utf-8")
    with Endpoint(reply(use("a__x"))) as endpoint:
        _, out, err = shelf(f"ask Go --base-url {endpoint.url} --json --config private.json")
    assert "For you only: PIN 4711" in err
    assert json.loads(out)["calls"][0]["for_person"] == "PIN 4711"
    assert "4711" not in json.dumps(endpoint.requests)


def test_an_empty_reply_is_not_a_success(shelf):
    with Endpoint(reply(), reply()) as endpoint:
        status, out, err = shelf(f"ask Go --base-url {endpoint.url}")
    assert (status, out) == (1, "")
    assert "Asking once more" in err and "empty, twice" in err
