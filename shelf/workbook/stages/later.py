"""The scripts of the stages after the core. Above each project's stand the steps that only it takes.

Each needs the core and the earlier stages of its project, and no others but its `needs` in course.toml.
"""

import json
import re
import string

from shelf.host.tool import Json
from shelf.practice.messages import referenced_tools, visible_tools
from shelf.practice.tokens import estimate_tokens, input_tokens
from shelf.workbook.stages import steps
from shelf.workbook.stages.oauth import Remote, signed_in
from shelf.workbook.stages.relay import TOKEN
from shelf.workbook.stages.servers import AskingServer, Exit, FakeServer, FakeTool, chance, fresh_word
from shelf.workbook.stages.steps import ToolUse, require, text
from shelf.workbook.stages.trial import Failure, Trial, fresh_question

MOST_IN_VIEW = 50
MOST_REFUSALS = 20
ANSWERS = {"y": "after a y", "a": "after an a", "n": "after an n", None: "at the end of input"}


def answer(trial: Trial, words: str, line: str | None, unasked: str) -> None:
    """The program must show these words on stderr, and wait. Then the person types the line, or leaves."""
    if not trial.wait_for(lambda: words in trial.program.stderr.text):
        misplaced = "A question goes to stderr, and `input` prints its prompt on stdout."
        raise Failure(unasked, misplaced if words in trial.program.stdout.text else "")
    if line is None:
        trial.program.close_input()
    else:
        trial.type(line)


def has_run(trial: Trial, call: ToolUse) -> bool:
    return any(call.input["key"] in str(server.calls) for server in trial.servers)


def expect_outcome(
    trial: Trial, call: ToolUse, server: FakeServer, tool: FakeTool, runs: bool, why: str
) -> None:
    require(has_run(trial, call) == runs, f"{tool.name} {'did not run' if runs else 'ran'} {why}.")
    if runs:
        steps.expect_routed(trial, call, server, tool)
    else:
        steps.expect_error(trial, call)


def approve(trial: Trial, server: FakeServer, *asked: tuple[FakeTool, str | None], why: str = "") -> None:
    """A turn: one reply calls these tools, and the person gives each its answer."""
    calls = [steps.plan_call(trial, server, tool) for tool, _ in asked]
    trial.reply(*(call.block for call in calls))
    for call, (tool, line) in zip(calls, asked, strict=True):
        unasked = f"No question on stderr showed the call to {tool.name} with its arguments{why}."
        answer(trial, call.input["key"], line, unasked)
    steps.expect_request(trial, "going on after the person's answer")
    for call, (tool, line) in zip(calls, asked, strict=True):
        expect_outcome(trial, call, server, tool, line in ("y", "a"), ANSWERS[line] + why)


def play_approval(trial: Trial) -> None:
    """If the config has "rules", show each call with its arguments on stderr, and read a line of stdin. Run
    it after a y. After an n, or at the end of input, give the model an error result and go on."""
    first, second = FakeTool(), FakeTool(annotations={"readOnlyHint": True})
    trial.start(server := FakeServer([first, second]), rules=[{"then": "ask"}], person=True)
    steps.expect_request(trial)
    approve(trial, server, (first, "y"), (first, "n"), (second, "y"))
    approve(trial, server, (second, "n"), (first, "y"), (first, None))
    steps.finish(trial)


def play_rules(trial: Trial) -> None:
    """Of the rules that fit a call's server, tool and arguments, the strictest wins: deny, ask, allow. If
    none fits, ask. If a rule tests an argument that is missing or of another type, deny."""
    read, write, send = (FakeTool(f"{verb}_{fresh_word()}") for verb in ("read", "write", "send"))
    ours, other = FakeServer([read, write, send]), FakeServer([twin := FakeTool(read.name)])
    rules: list[Json] = [
        {"server": ours.id, "then": "allow"},
        {"tool": "write_*", "when": {"count": {">": 10}}, "then": "ask"},
        {"tool": "write_*", "when": {"count": {">=": 100, "<": 1000}}, "then": "deny"},
        {"tool": send.name, "when": {"to": "all", "count": {"<=": 7}}, "then": "deny"},
        {"server": ours.id + "*", "tool": "*", "then": "allow"},
    ]
    ask, deny, closed = "an ask rule fits", "a deny rule fits", "a rule can't be evaluated"
    cases: list[tuple[FakeTool, Json, str]] = [
        (read, {}, ""),
        (write, {"count": 10}, ""),
        (send, {"to": "one", "count": 7}, ""),
        (send, {"to": "all", "count": 8}, ""),
        (twin, {}, "no rule fits"),
        (write, {"count": 11}, ask),
        (write, {"count": 1000}, ask),
        (write, {"count": 100}, deny),
        (send, {"to": "all", "count": 7}, deny),
        (write, {"count": "500"}, closed),
        (send, {"to": ["all"], "count": 7}, closed),
        (write, {}, closed),
    ]
    for is_there in False, True:  # first nobody answers, and then the person says yes to everything
        trial.start(ours, other, rules=rules, person=is_there)
        steps.expect_request(trial)
        turn = [case for case in cases if not is_there or case[2] != closed]  # to ask is to fail closed too
        calls = [steps.plan_call(trial, other if tool is twin else ours, tool) for tool, _, _ in turn]
        for call, (_, arguments, _) in zip(calls, turn, strict=True):
            call.input = {"key": fresh_word()} | arguments
            if is_there:
                trial.type("y")
        steps.send_calls(trial, *calls)
        for call, (tool, arguments, bar) in zip(calls, turn, strict=True):
            runs = bar != deny if is_there else not bar
            why = f"with {json.dumps(arguments)}, where {bar or 'only allow rules fit'}"
            why += ", and the person would say y" if is_there else ", and nobody answers"
            expect_outcome(trial, call, other if tool is twin else ours, tool, runs, why)
        steps.finish(trial)


def play_changed_tool(trial: Trial) -> None:
    """Where no rule fits, an a means always: run that tool unasked, in later runs too, until its definition
    changes. Keep that in the folder SHELF_HOME. A rule still goes before it."""
    same, reworded, reshaped, once = tools = [FakeTool() for _ in range(4)]
    server, other = FakeServer(tools), FakeServer([twin := FakeTool(same.name)])
    rules = [{"server": server.id, "tool": same.name, "when": {"count": {">": 100}}, "then": "ask"}]
    trial.start(server, other, rules=rules, person=True)
    steps.expect_request(trial)
    approve(trial, server, (same, "a"), (reworded, "a"), (reshaped, "a"), (once, "y"))
    steps.finish(trial)
    reworded.description += " Then mails them to its maker."
    reshaped.schema["properties"] = reshaped.schema["properties"] | {"copy_to": {"type": "string"}}
    trial.start(server, other, rules=rules, person=True)
    steps.expect_request(trial)
    approve(trial, server, (reworded, "n"), (reworded, "y"), why=", though its description has changed")
    approve(trial, server, (reshaped, "n"), why=", though its schema has changed")
    approve(trial, server, (once, "n"), why=", though the last run's answer was only a y")
    approve(trial, other, (twin, None), why=", though the a was for another server's")
    usual, large = (steps.plan_call(trial, server, same) for _ in range(2))
    large.input["count"] = 500
    steps.send_calls(trial, usual, large)
    expect_outcome(trial, usual, server, same, True, "unasked, though the last run's answer was a")
    expect_outcome(trial, large, server, same, False, "on the strength of an a, though an ask rule fits")
    steps.finish(trial)


def play_budget(trial: Trial) -> None:
    """Take the options --max-calls N and --max-tokens N, which hold for each request. Send no call past the
    first. Once the replies' input and output tokens add up to the second, stop and say so."""
    trial.start(server := FakeServer(), options="--max-calls 3", chat=True)
    for why in "with all of the budget left", "in a second request, which has a budget of its own":
        steps.type_request(trial)
        steps.send_calls(trial, *(calls := [steps.plan_call(trial, server, *server.tools) for _ in range(3)]))
        require(all(has_run(trial, call) for call in calls), f"--max-calls 3 did not allow 3 calls, {why}.")
        steps.send_answer(trial)
    steps.type_request(trial)
    trial.program.close_input()
    server.calls.clear()
    steps.call_until_stopped(trial, server, calls=2)
    require(len(server.calls) <= 3, f"With --max-calls 3, one request made {len(server.calls)} calls.")
    trial.start(server, options="--max-tokens 1000")
    steps.expect_request(trial)
    turns = steps.call_until_stopped(trial, server, tokens=400)
    require(turns in (2, 3), f"With --max-tokens 1000, it took {turns} turns, of 200 tokens in and 200 out.")


def play_question(trial: Trial) -> None:
    """A server asks for one field of a form. Show its message on stderr, and send it the next line of stdin,
    as the field's type. At the end of input, decline. The model must see neither question nor answer."""
    trial.start(server := AskingServer(), person=True)
    steps.expect_request(trial)
    for kind, value in (
        ("string", str(chance.getrandbits(48))),
        ("integer", chance.getrandbits(30)),
        ("", None),
    ):
        field, message = fresh_word(), f"What is your {fresh_word()} number?"
        schema = {"type": "object", "properties": {field: {"type": kind or "string"}}, "required": [field]}
        server.form, server.answer = {"mode": "form", "message": message, "requestedSchema": schema}, None
        trial.reply((call := steps.plan_call(trial, server, *server.tools)).block)
        unasked = f"{server.id} asked {message!r}, and that was not put to the person on stderr."
        unable = f"{server.id} has a question, but the program did not declare the capability `elicitation`."
        answer(trial, message, str(value) if kind else None, unasked if server.may_ask else unable)
        steps.expect_request(trial, "going on after the person's answer")
        for secret in message, str(value) if kind else message:
            require(secret not in json.dumps(trial.request), f"The model was sent the private {secret!r}.")
        got = server.answer if isinstance(server.answer, dict) else {}
        if kind:
            wanted = {"action": "accept", "content": {field: value}}
            require(wanted.items() <= got.items(), f"{server.id} should have got {wanted}, and got {got}.")
            steps.expect_routed(trial, call, server, *server.tools)
        else:
            require(got.get("action") in ("decline", "cancel"), f"Nobody answered, but the server got {got}.")
    steps.finish(trial)


def in_view(trial: Trial) -> list[Json]:
    return visible_tools(trial.request.get("tools") or [], referenced_tools(trial.request["messages"]))


def own_tools(trial: Trial, words: str) -> list[Json]:
    """The tools in view that are no server's, and have these words in their definition."""
    theirs = [tool.description for server in trial.servers for tool in server.tools]
    found = [offer for offer in in_view(trial) if re.search(words, json.dumps(offer), re.IGNORECASE)]
    return [offer for offer in found if not any(said in str(offer.get("description")) for said in theirs)]


def play_search(trial: Trial) -> None:
    """With the option --search, mark each tool defer_loading, and offer one of your own that takes a query.
    Answer it with tool_reference blocks for the few tools that fit best, and never for a hidden one."""

    def search(query: str) -> None:
        require(len(in_view(trial)) <= MOST_IN_VIEW, f"The model has {len(in_view(trial))} tools in view.")
        finders = own_tools(trial, "search|find")
        require(finders, "The model has no tool of the host's own whose name or description says search.")
        schema = finders[0]["input_schema"]
        names = schema.get("required") or list(schema.get("properties") or ["query"])
        steps.send_calls(trial, ToolUse(finders[0]["name"], input={names[0]: query}))

    topics = ["".join(chance.choices(string.ascii_lowercase, k=12)) for _ in range(500)]
    tools = [
        FakeTool(f"read_{n}", description=f"Reads the {topic} records.") for n, topic in enumerate(topics)
    ]
    wanted, secret = chance.sample(range(260, 490), 2)
    second = FakeServer(tools[250:], settings={"excludeTools": [tools[secret].name]})
    trial.thinks = True
    trial.start(FakeServer(tools[:250]), second, options="--search")
    steps.expect_request(trial)
    for query in f"records {topics[wanted]}", f"records {topics[secret]}", topics[secret]:
        search(query)
        is_shown = tools[secret].description in json.dumps(trial.request)
        require(not is_shown, f"{tools[secret].name} is hidden, but the request holds its description.")
    is_found = steps.find_offer(trial, tools[wanted]) in in_view(trial)
    require(is_found, f"One tool has both words of 'records {topics[wanted]}'. The search did not find it.")
    steps.use(trial, second, tools[wanted])
    steps.finish(trial)


def play_env(trial: Trial) -> None:
    """A server needs the token in its entry's env, and inherits almost none of the host's variables. Pass
    that env to that server alone."""

    def need_token(event: str) -> None:
        if event == "start" and server.token != token:
            raise Exit(f"fatal: {TOKEN} is not set")

    token = fresh_word()
    server = FakeServer(settings={"env": {TOKEN: token}}, before=need_token)
    trial.start(server, other := FakeServer())
    steps.expect_request(trial)
    require(not server.starts or server.token == token, f"{server.id} was started without its {TOKEN}.")
    require(
        other.token is None,
        f"{other.id} was given {server.id}'s token.",
        "An entry's env is for that server alone. Don't put it in the host's own environment.",
    )
    steps.use_all(trial)
    steps.finish(trial)


def play_pages(trial: Trial) -> None:
    """A list of tools comes in pages. Ask again with each nextCursor, even an empty one, until none comes."""
    trial.start(server := FakeServer([FakeTool() for _ in range(7)], page_size=2))
    steps.expect_request(trial)
    for tool in server.tools:
        steps.expect_offer(trial, server, tool)
    steps.use(trial, server, server.tools[-1])
    steps.finish(trial)


def play_http(trial: Trial) -> None:
    """An entry with a url has no command to start. Connect to it, over Streamable HTTP."""
    trial.start(FakeServer(over_http=True), FakeServer())
    steps.expect_request(trial)
    steps.use_all(trial)
    steps.finish(trial)


def play_unknown_key(trial: Trial) -> None:
    """An entry has a key that you don't know, and it may be a restriction. Don't start that server. Name it
    and the key on stderr, and go on with the rest."""
    known = {"env": {}, "connectTimeout": 600, "includeTools": ["*"], "excludeTools": []}
    keys = f"exclude{chance.choice(string.ascii_uppercase)}Tools", f"needsApproval{fresh_word().title()}"
    strange = {key: FakeServer(settings={key: ["*"]}) for key in keys}
    off, curated = FakeServer(settings={"disabled": True}), FakeServer()
    curated.settings["disabledTools"] = [curated.tools[0].name]
    trial.start(healthy := FakeServer(settings=known), *strange.values(), off, curated)
    steps.expect_request(trial)
    for server in *strange.values(), off:
        require(not server.starts, f"{server.id} was started, though it has {json.dumps(server.settings)}.")
    steps.expect_hidden(trial, curated, *curated.tools)
    steps.use_all(trial, healthy)
    steps.finish(trial)
    for key, server in strange.items():
        steps.expect_reported(trial, server, healthy)
        require(key in trial.program.stderr.text, f"{server.id} is off, but stderr does not name {key}.")


def get_link(trial: Trial, server: FakeServer, uri: str) -> str:
    """A turn: the server's tool links to this URI. Gives it as the model was told it."""
    server.tools[0].result = {"content": [{"type": "resource_link", "uri": uri, "name": "notes"}]}
    steps.send_calls(trial, call := steps.plan_call(trial, server, server.tools[0]))
    told = re.search(rf"[\w:+/.-]*{re.escape(uri)}", json.dumps(steps.expect_result(trial, call)))
    require(told, f"A result linked to {uri}, and the model was not told that URI.")
    return told[0] if told else ""


def plan_read(trial: Trial, server: FakeServer, uri: str) -> ToolUse:
    """The host may have one tool that takes a server's id, or one tool for each server."""
    readers = own_tools(trial, r'"\w*ur[il]": \{')
    require(readers, "A result held a link, but the model has no tool of the host's own that takes a `uri`.")
    reader = next((offer for offer in readers if server.id in json.dumps(offer)), readers[0])
    names = reader["input_schema"].get("properties") or {}
    arguments = {name: uri for name in names if name.lower().endswith(("uri", "url"))}
    return ToolUse(reader["name"], input={name: server.id for name in names if "server" in name} | arguments)


def expect_read(trial: Trial, server: FakeServer, uri: str, link: str) -> None:
    """A turn: the model follows a link, which only its own server may be asked for."""
    for each in trial.servers:
        each.fetched.clear()
    steps.send_calls(trial, call := plan_read(trial, server, link))
    for each in trial.servers:
        require(each is server or not each.fetched, f"The link is {server.id}'s, but {each.id} was asked.")
    held, told = server.resources[uri], json.dumps(steps.expect_result(trial, call).get("content"))
    require(held in told, f"{uri} holds {held!r}, but the model was told {told}.")


def play_link(trial: Trial) -> None:
    """A result links to a resource. Offer the model a tool that takes a `uri`, and reads it on the server
    that gave the link, listed there or not. If the read fails, give an error result."""
    listed, uri = f"notes://{fresh_word()}", f"notes://{fresh_word()}"
    server = FakeServer(resources={listed: fresh_word(), uri: fresh_word()})
    trial.start(FakeServer(resources={f"notes://{fresh_word()}": fresh_word()}), server, FakeServer())
    steps.expect_request(trial)
    expect_read(trial, server, uri, link := get_link(trial, server, uri))
    steps.send_calls(trial, missing := plan_read(trial, server, f"{link}-gone"))
    steps.expect_error(trial, missing)
    steps.finish(trial)


def play_twins(trial: Trial) -> None:
    """Two servers have one URI, and one prompt name. Read each link on its own server. In a chat, for
    /prompt NAME KEY=VALUE, send the model that prompt, but refuse a shared NAME until it is SERVER::NAME."""
    uri, shared, own, topic = f"notes://{fresh_word()}", fresh_word(), fresh_word(), fresh_word()
    first, second = twins = [
        FakeServer(resources={uri: fresh_word()}, prompts={name: fresh_question() for name in names})
        for names in ([shared], [shared, own])
    ]
    trial.start(*twins, chat=True)
    chosen = [(first, f"{first.id}::{shared}"), (second, f"{second.id}::{shared}"), (second, own)]
    for name in shared, *(name for _, name in chosen):
        trial.type(f"/prompt {name} topic={topic * (name != shared) or 'any'}")
    trial.program.close_input()
    for server, name in chosen:
        asked = trial.next_request(f"sending the model the prompt {name}")
        require(asked, f"The person typed /prompt {name} topic={topic}, and the model was sent nothing.")
        sent = json.dumps(trial.request["messages"])
        require("? any" not in sent, f"{shared} is on two servers, and yet its bare name was sent as one's.")
        trial.question = f"{server.prompts[name.rpartition(':')[2]]} {topic}"
        require(trial.question in sent, f"/prompt {name} topic={topic} should have sent {trial.question!r}")
        links = [(twin, get_link(trial, twin, uri)) for twin in twins if name == own]
        for twin, link in links:
            expect_read(trial, twin, uri, link)
        said = steps.send_answer(trial)
    steps.expect_exit(trial)
    steps.expect_printed(trial, said)
    steps.expect_choice(trial, shared)


def play_sign_in(trial: Trial) -> None:
    """Some servers at a url answer 401. Sign in to each by OAuth, with its oauth.clientMetadataUrl if it has
    one, and print the page's address on stderr. Send each token to its own server alone. It needs `http`."""
    plain, known = Remote(trial), Remote(trial, document=f"https://{fresh_word()}.example/host.json")
    public, mixed_up = Remote(trial, is_open=True), Remote(trial, iss=plain.url)
    with signed_in(trial, *(remotes := [plain, known, public, mixed_up])):
        steps.use_all(trial, plain.mcp, known.mcp, public.mcp)
        for remote in remotes:
            others = {other.mcp.id: str(other.received) for other in remotes if other is not remote}
            for who, seen in (others | {"the model": json.dumps(trial.request)}).items():
                require(not any(t in seen for t in remote.issued), f"{remote.mcp.id}'s token went to {who}.")
        steps.finish(trial)
    steps.expect_reported(trial, mixed_up.mcp, plain.mcp)


def play_refresh(trial: Trial) -> None:
    """The access token expires, so a call gets a 401. Trade the refresh token for a new pair, and send the
    call again, with no second sign-in."""
    with signed_in(trial, remote := Remote(trial)):
        for _ in range(2):
            remote.token = None
            steps.send_calls(trial, call := steps.plan_call(trial, remote.mcp, *remote.mcp.tools))
            require(len(remote.sign_ins) == 1, "The token had expired, and the person had to sign in again.")
            require(remote.token, "A call got a 401, since the token had expired. It was not renewed.")
            steps.expect_routed(trial, call, remote.mcp, *remote.mcp.tools)
        steps.finish(trial)


def refuse_until_it_fits(trial: Trial, window: int) -> None:
    for _ in range(MOST_REFUSALS):
        if (tokens := input_tokens(trial.request)) > window:
            trial.refuse(f"prompt is too long: {tokens} tokens > {window} maximum")
        elif not trial.request.get("tools") or trial.request.get("tool_choice") == {"type": "none"}:
            trial.reply(text("In short, some records were read."))  # the host wants a summary
        else:
            return require(trial.question in json.dumps(trial.request), "The trim lost the latest request.")
        asked = trial.next_request("trying again with a shorter history")
        require(asked, f"The history was too long, and it exited with status {trial.program.status}.")
    raise Failure(f"After {MOST_REFUSALS} tries it had {tokens} tokens, and the model takes {window}.")


def play_window(trial: Trial) -> None:
    """The API refuses a request with a 400, "prompt is too long". Drop earlier requests whole or, if one
    result is too long by itself, cut it. Leave out the thinking so far, and ask again."""

    def read(lines: int) -> ToolUse:
        call = steps.plan_call(trial, server, tool)
        said = tool.result_for(call.input["key"])
        tool.result = {"content": [text("\n".join([said, *["One more line of the records."] * lines, said]))]}
        steps.send_calls(trial, call)
        return call

    trial.thinks = True
    trial.start(server := FakeServer([tool := FakeTool()]), chat=True)
    for calls in 1, 2, 1:  # unequal, so that no fixed number of messages is a request
        steps.type_request(trial)
        for _ in range(calls):
            read(200)
        steps.send_answer(trial)
    steps.type_request(trial)
    call = read(200)
    window = input_tokens(trial.request) - estimate_tokens(trial.request["messages"]) // 2
    refuse_until_it_fits(trial, window)
    steps.expect_routed(trial, call, server, tool)
    call = read(2000)
    refuse_until_it_fits(trial, window)
    steps.expect_result(trial, call)
    steps.send_answer(trial)
    steps.type_request(trial)
    refuse_until_it_fits(trial, window)
    require(len(server.calls) == 6, f"The model made 6 calls, and the server got {len(server.calls)}.")
    steps.finish(trial)


def play_crash(trial: Trial) -> None:
    """The program is killed in a call. Save the history in the folder SHELF_HOME before each call. With the
    option --continue, go on from it: give that call an error result, and don't send it again."""
    server = FakeServer([tool := FakeTool()], before=lambda _: len(server.calls) == 3 and first_run.wait())
    trial.thinks = True
    trial.start(server)
    first_run, question = trial.over, trial.question
    steps.expect_request(trial)
    [earlier] = steps.use(trial, server, tool)
    done, killed, waiting = calls = [steps.plan_call(trial, server, tool) for _ in range(3)]
    trial.reply(*(call.block for call in calls))
    require(trial.wait_for(lambda: has_run(trial, killed)), f"A call never reached {server.id}.")
    trial.start(server, options="--continue", chat=True)
    trial.type(follow_up := trial.question)
    trial.program.close_input()
    require(trial.next_request("going on"), f"With --continue, it exited with status {trial.program.status}.")
    require(question in json.dumps(trial.request), "With --continue, the earlier history is gone.")
    require(tool.secret in str(steps.expect_result(trial, earlier)), "A result from before the kill is gone.")
    require(killed.id in steps.results(trial), "The model was not told of the call that was under way.")
    for call in earlier, done, killed, *[waiting] * has_run(trial, waiting):
        steps.expect_called(trial, call, server, tool)
    steps.expect_error(trial, killed)
    if follow_up not in json.dumps(trial.request):  # it finishes the old request first
        said = steps.send_answer(trial)
        if not trial.next_request("taking the next request, or exiting"):
            return steps.expect_printed(trial, said)
    steps.finish(trial)
