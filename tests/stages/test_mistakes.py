"""A host with one mistake fails at that mistake's stage, and is told which mistake it was."""

import os
import sys

import pytest

from shelf.workbook.stages import CORE, STAGES, core, program

PYTHON = sys.executable  # before `forked` replaces it
CALLS = 'calls = [block for block in reply.content if block.type == "tool_use"]'
ANSWER = 'print("".join(block.text for block in reply.content if block.type == "text"))'
IN_TURN = "[await answer_call(call, routes) for call in calls]"
REPLY = '"content": reply.content}'
DEADLINE = 'entry.get("connectTimeout", CONNECT_SECONDS)'

# The stage, words of the explanation, and the patches that put the mistake into the plain host.
PLAIN = [
    ("ask", "dump of the object", {ANSWER: "print(reply)"}),
    ("ask", "nothing has told to stop", {"stop.set()": "pass"}),
    ("list", "Pass it on whole", {"route.tool.input_schema": '{"type": "object"}'}),
    ("call", "Pass it on as it is", {"tool.name, call.input": "tool.name, {}"}),
    ("call", "had closed that connection", {"await stop.wait()": "pass"}),
    ("call", "A reply is not a message", {'{"role": "assistant", ' + REPLY: "reply"}),
    ("parallel", "must answer every tool_use block", {CALLS: CALLS + "[:1]"}),
    ("chain", "Loop until the model stops", {"MAX_TURNS = 20": "MAX_TURNS = 2"}),
    ("tool-error", "takes the words of a failure for an answer", {', "is_error": result.is_error': ""}),
    ("turn-limit", "asked for turn 26", {"for _ in range(MAX_TURNS)": "while True"}),
    ("thinking", "'ThinkingBlock' object has no attribute 'text'", {ANSWER: "print(reply.content[0].text)"}),
    (
        "thinking",
        "came back changed",
        {REPLY: '"content": [b for b in reply.content if b.type != "thinking"]}'},
    ),
    ("content", "held only structured content", {"if not blocks and": "if False and"}),
    ("turn-limit", "without a word", {'raise RuntimeError(f"the model was': 'str(f"the model was'}),
    ("content", "An image's source needs", {'"type": "base64", ': ""}),
    ("content", "media_type", {" and part.mime_type in IMAGE_TYPES": ""}),
    ("content", "must be non-empty", {' if part.text.strip() else "(blank)"': ""}),
    ("in-order", "one would be lost", {IN_TURN: f"await asyncio.gather(*{IN_TURN.replace('await ', '')})"}),
    (
        "follow-up",
        "no longer hold",
        {"await converse(messages, routes)": "await converse(messages[-1:], routes)"},
    ),
    ("collision", "It was offered: read_", {"{offered_name(server_id, tool.name):": "{tool.name:"}),
    ("separator", "own name for it, whole", {"(route.tool.name, call": '(call.name.split("__")[1], call'}),
    ("legal-names", "keep them different", {' + "-" + digest': ""}),
    ("dead", "Catch each failure by itself", {"Exception as error:  # not": "OSError as error:  # not"}),
    ("sleeping", "hung before asking the model", {DEADLINE: "None"}),
    ("sleeping", "One deadline does not fit all", {DEADLINE: "1.5"}),
    ("together", "It had started 1 of the 3", {"id], stop))": "id], stop)); await ready[server_id].wait()"}),
    ("dies-in-call", "call_tool raises", {"Exception as error:  # the server": "KeyError as error:  #"}),
    ("clean-exit", "left a server running", {"stop.set()": "os._exit(0)"}),
    ("hidden", "The model was offered read_", {'entry.get("excludeTools", [])': "[]"}),
    (
        "hidden-called",
        "does not stop a call",
        {
            "tools = [tool for tool in tools if not": "HIDE.extend([tool.description for tool in tools if",
            "(tool.name, entry)]": "(tool.name, entry)])",
            "in sorted(routes.items())": "in routes.items() if route.tool.description not in HIDE",
            "Json = dict": "HIDE = []\nJson = dict",
        },
    ),
    ("include", '{"includeTools": []}', {'get("includeTools", ["*"])': 'get("includeTools") or ["*"]'}),
    ("merged", "with just those servers", {" if route.tool.name == name": ""}),
    ("which-server", "is on three servers", {"len(holders) > 1": "False"}),
    ("env", "started without its STAGE_TOKEN", {", env=env": ""}),
    ("pages", "even an empty one", {"page.next_cursor is not None": "page.next_cursor"}),
    ("http", "has no command to start", {'if "url" in entry': "if False"}),
]

CALL = 'result = server.request("tools/call", name=tool["name"], arguments=call["input"])'
IN_ORDER = 'results = [answer(block, routes) for block in content if block["type"] == "tool_use"]'
OMITTED = 'else "[1 part omitted]"'
# More mistakes, in the host that starts at once.
BARE = [
    ("ask", "max_tokens: Field required", {'"max_tokens": 1, ': ""}),
    ("ask", "asked it again", {"if not results:": "if False:"}),
    ("ask", "exited with status 3", {"main(*sys.argv[1:])": "main(*sys.argv[1:]); sys.exit(3)"}),
    ("ask", "dump of the object", {"return said": "return json.dumps(content)"}),
    ("list", "chooses a tool by its description", {" {tool['description']}": ""}),
    ("ask", "inputSchema: Extra inputs", {'"name": name,': '**tool, "name": name,'}),
    ("call", "the model's own reply", {'{"role": "assistant", "content": content}, ': ""}),
    ("call", "in the parts of its `content`", {'"content": words(result)': '"content": "done"'}),
    ("call", "Copy is_error", {'"is_error": result["isError"]': '"is_error": True'}),
    ("call", "Send each call once", {CALL: f"{CALL}; {CALL}"}),
    ("chain", "remembers nothing", {"messages += [": "messages[1:] = ["}),
    ("parallel", "started again between two calls", {CALL: f"server.process.kill(); server.start(); {CALL}"}),
    ("tool-error", "even if it fails", {CALL: f'{CALL}\n        if result["isError"]: {CALL}'}),
    ("turn-limit", "gave up after 9 turns", {"range(10)": "range(9)"}),
    ("turn-limit", "asked for turn 26", {"range(10)": "range(26)"}),
    (
        "turn-limit",
        "without a word",
        {'sys.exit("too many turns")': "return ''", '"waiting for", server.id, ': ""},
    ),
    ("thinking", "which is not on stdout", {"for block in content)": "for block in content[-1:])"}),
    (
        "thinking",
        "came back changed",
        {'"content": content}': '"content": [b for b in content if "data" not in b]}'},
    ),
    (
        "thinking",
        "Invalid `signature`",
        {"        if not results:": "        content[0]['signature'] = 'x'\n        if not results:"},
    ),
    ("thinking", "`system` has changed", {'"model": "any"': '"model": "any", "system": f"Turn {_}"'}),
    ("content", "held an image", {OMITTED: 'else ""'}),
    ("content", "base64 inside a text block", {OMITTED: "else json.dumps(part)"}),
    ("content", "held a resource link", {OMITTED: 'else "[image]" * (part["type"] == "image")'}),
    ("content", "was lost", {'part in result["content"]]': 'part in result["content"][:1]]'}),
    ("in-order", "another order", {IN_ORDER: IN_ORDER.replace("in content", "in content[::-1]")}),
    ("follow-up", "no longer hold 'What do", {"converse(line, messages,": "converse(line, [],"}),
    (
        "follow-up",
        "no longer hold 'The records",
        {'messages.append({"role": "assistant", "content": said})': "pass"},
    ),
    ("follow-up", "A blank line is no request", {"elif line.strip():": "else:"}),
    (
        "follow-up",
        "too many turns",
        {"in range(10)": "in TURNS", "def fits": "TURNS = iter(range(25))\ndef fits"},
    ),
    ("collision", "lead back to its own server", {'routes[call["name"]]': "routes['t0']"}),
    ("dead", "says the same of it", {"if server.failure:": "if False:"}),
    (
        "dead",
        "only stdout names it",
        {"server.failure, file=sys.stderr": "1", '"waiting for", server.id, ': ""},
    ),
    ("sleeping", "One deadline does not fit all", {'entry.get("connectTimeout", 60)': "1.2"}),
    (
        "dies-in-call",
        "got the same call 2 times",
        {CALL: f"try: {CALL}\n        except ValueError: server.start(); {CALL}"},
    ),
    (
        "dies-in-call",
        "other tools than before",
        {'"tools": tools,': '"tools": tools[bool(_) and len(servers[-1].tools) > 1 :],'},
    ),
    ("clean-exit", "left a server running", {"server.process.kill()": "server.process.stdin.close()"}),
    ("include", "offered write_", {"fits(name, glob) for glob in self": "name == glob for glob in self"}),
    ("include", "rewrite_", {"re.fullmatch": "re.search"}),
    ("include", "offered read_keys_", {"if any(fits(": "if 'includeTools' not in self.entry and any(fits("}),
    ("merged", "was sent to the model", {'if line.startswith("/"):': "if False:"}),
    ("merged", "by that name", {"join(name + ": 'join("x__" + name + '}),
    ("merged", "with just those servers", {"for s in holders[name])": "for s in holders[name][:1])"}),
    ("which-server", "is on three servers", {"len(found) != 1": "not found"}),
    (
        "which-server",
        "is not on that server",
        {'if wanted in ("", server.id)]': "if len(holders[name]) == 1 or wanted == server.id]"},
    ),
    (
        "which-server",
        "which servers to choose from",
        {" {[server.id for server in found]}": "", '"waiting for", server.id, ': ""},
    ),
    ("which-server", "never saw", {"return words(found[0]": "return bool(found[0]"}),
    (
        "env",
        "for that server alone",
        {"self.id, self.entry,": "os.environ |= entry.get('env', {}); self.id, self.entry,"},
    ),
]
# By default, the first for each stage that has no long wait.
QUICK = {case[0]: case for case in reversed(BARE) if case[0] not in ("sleeping", "clean-exit")}.values()
in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
pytestmark = pytest.mark.usefixtures("forked")


@pytest.mark.parametrize(
    ("source", "stage", "words", "patches"),
    [pytest.param("plain", *case, marks=in_ci, id=f"plain-{case[0]}") for case in PLAIN]
    + [
        pytest.param("bare", *case, marks=() if case in QUICK else in_ci, id=f"bare-{case[0]}")
        for case in BARE
    ],
)
def test_a_mistake_is_caught_and_explained(host, failures, monkeypatch, source, stage, words, patches):
    monkeypatch.setattr(program, "IDLE_SECONDS", core.DEADLINES[-1] + 2)
    order = [*(each.id for each in CORE), "env", "pages", "http"]
    before = [id for id in order[: order.index(stage)] if id != "sleeping"][-1:]  # which takes seconds
    python, file = host(source, patches)
    failed = failures([PYTHON if source == "bare" else python, file], *before, stage)
    assert list(failed) == [stage], failed
    assert words in failed[stage]
    assert f"Next: shelf hint {stage}. The lesson is {STAGES[stage].lesson}." in failed[stage]


@in_ci
def test_a_deadline_that_is_never_lifted_is_caught_even_if_servers_start_slowly(host, failures):
    miss_the_first_deadline = "if self.entry.get('connectTimeout') == 1: return"
    patches = {
        "def start(self):": f"def start(self):\n        {miss_the_first_deadline}",
        "message = {": "if time.monotonic() > self.deadline: raise OSError\n        message = {",
    }
    assert "must not end it later" in failures(host("bare", patches), "sleeping")["sleeping"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is waiting for the CPU")
def test_writes_that_overlap_are_caught_however_long_the_host_takes_between_them(host, failures):
    """It works between two writes, as any host seems to on a busy machine."""
    send = """
        calls = [block for block in content if block["type"] == "tool_use"]
        for call in calls:
            server, tool = routes[call["name"]]
            params = {"name": tool["name"], "arguments": call["input"]}
            message = {"id": 1, "method": "tools/call", "params": params}
            server.process.stdin.write(json.dumps(message).encode() + b"\\n")
            until = time.process_time() + 0.3
            while time.process_time() < until: pass
        said = "".join(servers[0].process.stdout.readline().decode() for _ in calls)
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": said} for call in calls]"""
    command = [PYTHON, host("bare", {IN_ORDER: send})[1]]
    assert "one would be lost" in failures(command, "in-order")["in-order"]


def test_every_stage_has_its_mistake():
    assert {stage for stage, _, _ in PLAIN} >= {stage.id for stage in CORE}
