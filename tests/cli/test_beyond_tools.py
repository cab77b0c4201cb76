"""Resources, prompts, files and progress on the command line."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.endpoint import Endpoint, failure, reply, say, use
from support.scripted import journal, offering

from shelf.cli.direct import file_name
from shelf.cli.transcript import Activity
from shelf.host.calls import Call, CallFinished, CallProgressed, ServerLogged

README = "file:///readme.txt"
REVIEW = {"name": "review", "description": "Look\x1b[2J.", "arguments": [{"name": "item", "required": True}]}
PNG = b"\x89PNG picture"


@pytest.fixture
def servers(tmp_path):
    listings = {
        "prompts/list": {"prompts": [REVIEW, {"name": "wipe"}]},
        "completion/complete": {"completion": {"values": ["one", "two"]}},
    }
    return {
        "a": offering(
            {"excludeResources": ["*/secret"], "excludePrompts": ["wipe"], "autoApprove": ["*"]},
            label="a",
            resources=[README, "file:///secret"],
            templates=["notes://{id}"],
            tools=["give", "plod"],
            listings=listings,
            journal=tmp_path / "a",
        ),
        "b": offering(
            {"env": {"TOKEN": "made-up-1234"}},
            label="b",
            resources=[README],
            prompts=["review"],
            journal=tmp_path / "b",
        ),
    }


def giving(*content, **more):
    return "--args", json.dumps({"result": {"content": content, **more}})


def blob(uri, data):
    return {"type": "resource", "resource": {"uri": uri, "blob": base64.b64encode(data).decode()}}


def texts(request):
    contents = [message["content"] for message in request["messages"]]
    return [each if isinstance(each, str) else each[-1]["text"] for each in contents]


def test_listings_have_the_twins_and_nothing_hidden(shelf):
    assert [line.split()[:2] for line in shelf("resources")[1].splitlines()] == [
        ["a", README],
        ["b", README],
        ["a", "notes://{id}"],
    ]
    listed = json.loads(shelf("resources --json --server-id a")[1])
    assert [each["uri"] for each in listed["resources"]] == [README]
    assert [each["id"] for each in listed["servers"]] == ["a"]
    assert shelf("prompts")[1] == "a__review  item  Look\\x1b[2J.\nb__review\n"
    assert "item (string, required)" in shelf("prompts a::review")[1]
    [first, _] = json.loads(shelf("prompts --json")[1])["prompts"]
    assert first["arguments"] == [{"name": "item", "description": "", "required": True}]


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        (f"read {README} --server-id a", f"a:{README}"),
        (f"read a::{README}", f"a:{README}"),
        ("prompt a__review item=7", "a:review"),
        ("prompt review item=7 --server-id a", "a:review"),
        ("call a::plod steps=0", "done"),
        ("call a__plod steps=0", "done"),
        ("complete a__review item=", "one\ntwo"),
        ("complete a::notes://{id} id=t --json", '{"values": ["one", "two"]}'),
    ],
)
def test_a_request_that_names_its_server_starts_no_other(shelf, tmp_path, line, printed):
    assert shelf(line) == (0, printed + "\n", "")
    assert journal(tmp_path / "b", "pid") == []


def test_a_read_and_a_prompt_as_json(shelf):
    read = json.loads(shelf("read notes://7 --json")[1])
    assert (read["server_id"], read["contents"]) == ("a", [{"uri": "notes://7", "text": "a:notes://7"}])
    assert json.loads(shelf("prompt b__review --json")[1])["messages"] == [
        {"role": "user", "content": {"type": "text", "text": "b:review"}}
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"read {README}", "that is --server-id ID"),
        (f"read b::{README} --server-id a", "names the server b"),
        ("read a::file:///SECRET", "hidden"),
        ("resources --server-id c", "The servers are: a, b"),
        ("prompt review", "Prompt 'review' is provided by multiple servers (a, b)"),
        ("prompt a__review", "needs item=VALUE"),
        ("prompt a__wipe", "hidden"),
        ("prompts a__wipe", "hidden"),
        ("complete a__review", "KEY=START"),
        ("call a__gvie", "Only a was asked"),
        ("call a__give --save mcp.json", "takes a folder"),
        ("ask Hi --prompt-arg a=b", "needs --prompt"),
    ],
)
def test_wrong_use_gets_a_short_message(shelf, line, words):
    status, out, err = shelf(line)
    assert (status, out) == (2, "")
    assert words in err and len(err.splitlines()) <= 3


def test_a_file_with_a_masked_secret_is_not_saved_as_if_it_were_whole(shelf, tmp_path):
    file = blob("file:///app.env", b"TOKEN=made-up-1234")
    status, _, err = shelf("call a__give --save out", *giving(file))
    assert (status, list((tmp_path / "out").iterdir())) == (1, [])
    assert "app.env was not saved: it holds a secret" in err


def test_files_are_saved_inside_the_folder_and_over_nothing(shelf, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "image.png").write_bytes(b"mine")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    broken = {"type": "audio", "mimeType": "audio/mpeg", "data": "?"}
    result = giving(
        image, broken, blob("file:///%2Ftmp%2Fmcp.json", b"\0"), image, structuredContent={"n": 1}
    )
    status, out, err = shelf("call a__give --save out --json", *result)
    assert (status, "audio.mp3 was not saved" in err) == (1, True)
    assert json.loads(out)["structured_content"] == {"n": 1}
    assert [Path(path).name for path in json.loads(out)["files"]] == [
        "image-2.png",
        "mcp.json",
        "image-3.png",
    ]
    saved = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert saved == {"image.png": b"mine", "image-2.png": PNG, "image-3.png": PNG, "mcp.json": b"\0"}
    assert "add --save FOLDER" in shelf("call a__give", *giving(image))[2]
    shelf(f"read b::{README} --save new")
    assert (tmp_path / "new" / "readme.txt").read_text("utf-8") == f"b:{README}"


@given(st.lists(st.sampled_from([*"/\\.:\0 é字-", "..", "%2F", "%5C", "NUL", "C:", "𠀀" * 99])).map("".join))
def test_a_file_name_is_only_ever_a_name(uri):
    name = file_name(uri, "image/png")
    assert not set(name) & set("/\\:\0 ") and "." not in (name[0], name[-1])
    assert name.partition(".")[0] != "NUL" and len(name.encode()) <= 250


def test_ask_takes_a_system_prompt_a_resource_and_a_prompt(shelf):
    with Endpoint(reply(say("Ok."))) as endpoint:
        options = f"--system Brief. --attach b::{README} --prompt a__review --prompt-arg item=x"
        assert shelf(f"ask Why? --base-url {endpoint.url} {options}")[:2] == (0, "Ok.\n")
        assert shelf(f"ask Why? --base-url {endpoint.url} --attach {README}")[0] == 2
    [request] = endpoint.requests
    assert (request["system"], texts(request)) == ("Brief.", [f"b:{README}", "a:review", "Why?"])


def test_a_chats_commands_reach_no_model_and_a_slip_does_not_end_it(shelf):
    lines = [
        *(
            "/help",
            "/resources",
            "/prompts",
            "/atach x",
            "/attach",
            f"/attach {README}",
            "/prompt a__review it's",
        ),
        *(
            f"/attach b::{README}",
            "/detach",
            "/attach notes://7",
            "/tmp/x is full",
            "/prompt a__review item='a b'",
        ),
    ]
    with Endpoint(reply(say("One.")), reply(say("Two."))) as endpoint:
        status, out, err = shelf(f"chat --base-url {endpoint.url}", typed="\n".join(lines))
    assert (status, out) == (0, "One.\nTwo.\n")
    assert texts(endpoint.requests[1]) == ["a:notes://7", "/tmp/x is full", "One.", "a:review"]
    for words in ("Did you mean '/attach'", "as: /attach URI", f"ID::{README}", "never closed", "b__review"):
        assert words in err


@pytest.mark.parametrize(("ending", "is_sent_again"), [("end_turn", True), ("refusal", False)])
def test_an_attachment_outlasts_a_dropped_request_unless_it_was_refused(shelf, ending, is_sent_again):
    replies = reply(say("Hi.")), failure(400, "too long"), reply(stop=ending), reply(stop=ending)
    with Endpoint(*replies) as endpoint:
        shelf(f"chat --base-url {endpoint.url}", typed="Hello\n/attach notes://7\nRead it\nAgain")
    assert ("a:notes://7" in json.dumps(endpoint.requests[-1])) == is_sent_again


def test_progress_goes_to_stderr(shelf):
    assert shelf("call a__plod steps=1") == (0, "done\n", ".. plod: 0\n")
    with Endpoint(reply(use("a__plod", steps=1)), reply(say("Ok."))) as endpoint:
        assert "\n.. a__plod: 0\n" in shelf(f"ask Go --base-url {endpoint.url}")[2]


def test_neither_progress_nor_a_log_floods():
    lines, call, now = [], Call("slow", {}), 0
    activity = Activity(lambda line, style: lines.append(line), lambda: now)
    for step in range(1, 60_001):
        now = step / 100
        activity(CallProgressed(call, step, 60_000, "at\nwork"))
    assert 20 < len(lines) < 60 and lines[-1] == ".. slow: 60,000 of 60,000, at work"
    lines.clear()
    for level in ["info", "warning"] * 50:
        activity(ServerLogged(call, level, "\x1b[2J"))
    activity(CallFinished(call))
    assert lines == [".. slow: warning: \\x1b[2J"] * 10 + [".. slow: and 40 more of its warnings and errors"]


def test_a_fastmcp_servers_warning_is_shown(shelf, tmp_path):
    script = """
from fastmcp import Context, FastMCP
server = FastMCP()
@server.tool
async def work(ctx: Context) -> int:
    await ctx.info("Starting.")
    await ctx.warning("Low on flour.")
    return 7
server.run(show_banner=False)
"""
    config = {"a": {"command": sys.executable, "args": ["-c", script]}}
    (tmp_path / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
    assert shelf("call work") == (0, "7\n", ".. work: warning: Low on flour.\n")


def test_watching_reads_again_after_a_change_and_after_a_crash(tmp_path):
    script = f"""
from support.scripted import Server
class Changing(Server):
    reads = 0
    def beyond_tools(self, method, uri):
        if method == "resources/read":
            self.script["label"] = self.reads = self.reads + 1
            if self.reads == 1:
                self.write({{"method": "notifications/resources/updated", "params": {{"uri": uri}}}})
        return super().beyond_tools(method, uri)
Changing({offering(journal=tmp_path / "j")["args"][-1].replace("true", "True")}).serve()
"""
    env = {"PYTHONPATH": str(Path(__file__).parents[1])}
    config = {"a": {"command": sys.executable, "args": ["-c", script], "env": env}}
    (tmp_path / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
    command = [sys.executable, "-m", "shelf", "read", "a::n://1", "--watch", "--config", "mcp.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as program:
        try:
            assert [program.stdout.readline() for _ in range(2)] == ["1:n://1\n", "2:n://1\n"]
            psutil.Process(journal(tmp_path / "j", "pid")[0]).kill()
            assert program.stdout.readline() == "1:n://1\n"
        finally:
            program.kill()
