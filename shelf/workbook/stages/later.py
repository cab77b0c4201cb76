"""The scripts of the stages after the core, by project.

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


def answer(trial: Trial, words: str, line: str | None, unasked: str, mistake: str = "") -> None:
    """The program must show these words on stderr, and wait. Then the person types the line, or leaves."""
    if not trial.wait_for(lambda: words in trial.program.stderr.text):
        misplaced = "A question goes to stderr, and `input` prints its prompt on stdout."
        raise Failure(unasked, misplaced if words in trial.program.stdout.text else mistake)
    if line is None:
        trial.program.close_input()
    else:
        trial.type(line)


def has_run(trial: Trial, call: ToolUse) -> bool:
    return any(call.input["key"] in str(server.calls) for server in trial.servers)


def in_view(trial: Trial) -> list[Json]:
    return visible_tools(trial.request.get("tools") or [], referenced_tools(trial.request["messages"]))


def own_tools(trial: Trial, pattern: str) -> list[Json]:
    """The tools in view that are no server's, and have this pattern in their definition."""
    theirs = [tool.description for server in trial.servers for tool in server.tools]
    found = [offer for offer in in_view(trial) if re.search(pattern, json.dumps(offer), re.IGNORECASE)]
    return [offer for offer in found if not any(said in str(offer.get("description")) for said in theirs)]


# Project 05


def expect_run(trial: Trial, call: ToolUse, server: FakeServer, tool: FakeTool, why: str) -> None:
    require(has_run(trial, call), f"{tool.name} did not run {why}.")
    steps.expect_routed(trial, call, server, tool)


def expect_not_run(trial: Trial, call: ToolUse, tool: FakeTool, why: str, mistake: str = "") -> None:
    require(not has_run(trial, call), f"{tool.name} ran {why}.", mistake)
    steps.expect_error(trial, call)


def approve(trial: Trial, server: FakeServer, *asked: tuple[FakeTool, str | None], why: str = "") -> None:
    """A turn: one reply calls these tools, and the person gives each its answer."""
    calls = [steps.plan_call(trial, server, tool) for tool, _ in asked]
    trial.reply(*(call.block for call in calls))
    for call, (tool, line) in zip(calls, asked, strict=True):
        kind = ", which its server marks as read-only," if tool.annotations else ""
        unasked = f"No question on stderr showed the call to {tool.name}{kind} with its arguments{why}."
        answer(trial, call.input["key"], line, unasked)
    steps.expect_request(trial, "going on after the person's answer")
    for call, (tool, line) in zip(calls, asked, strict=True):
        if line is None:
            expect_not_run(trial, call, tool, "at the end of input", "With nobody there, the answer is no.")
        elif line == "n":
            expect_not_run(trial, call, tool, "after the answer n", "Only a yes lets a call run.")
        else:
            expect_run(trial, call, server, tool, f"after the answer {line}")


def play_approval(trial: Trial) -> None:
    """If the config has "rules", show each call with its arguments on stderr, and read a line of stdin. Run
    it after a y. After an n, or at the end of input, give the model an error result and go on."""
    first, second = FakeTool(), FakeTool(annotations={"readOnlyHint": True})
    server = FakeServer([first, second])
    with steps.one_request(trial, server, rules=[{"then": "ask"}], person=True):
        approve(trial, server, (first, "y"), (first, "n"), (second, "y"))
        approve(trial, server, (second, "n"), (first, "y"), (first, None))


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
    allow, ask, deny = "only allow rules fit", "an ask rule fits", "a deny rule fits"
    no_rule, unclear = "no rule fits", "a rule can't be evaluated"
    fails_open = "A rule that can't be checked must stop the call, or bad input gets round it."
    cases: list[tuple[FakeServer, FakeTool, Json, str]] = [
        (ours, read, {}, allow),
        (ours, write, {"count": 10}, allow),
        (ours, send, {"to": "one", "count": 7}, allow),
        (ours, send, {"to": "all", "count": 8}, allow),
        (other, twin, {}, no_rule),
        (ours, write, {"count": 11}, ask),
        (ours, write, {"count": 1000}, ask),
        (ours, write, {"count": 100}, deny),
        (ours, send, {"to": "all", "count": 7}, deny),
        (ours, write, {"count": "500"}, unclear),
        (ours, send, {"to": ["all"], "count": 7}, unclear),
        (ours, write, {}, unclear),
    ]

    def run(*, person: bool, runs: list[str], stops: list[str]) -> None:
        """One reply makes the call of each case that is of these kinds."""
        chosen = [(server, tool, given, kind) for server, tool, given, kind in cases if kind in runs + stops]
        with steps.one_request(trial, ours, other, rules=rules, person=person):
            calls = [steps.plan_call(trial, server, tool) for server, tool, _, _ in chosen]
            for call, (_, _, given, _) in zip(calls, chosen, strict=True):
                call.input = {"key": fresh_word()} | given
                if person:
                    trial.type("y")  # ahead of time, and enough for every call
            steps.send_calls(trial, *calls)
            who = "the person would say y" if person else "nobody answers"
            for call, (server, tool, given, kind) in zip(calls, chosen, strict=True):
                why = f"with {json.dumps(given)}, where {kind}, and {who}"
                if kind in runs:
                    expect_run(trial, call, server, tool, why)
                else:
                    expect_not_run(trial, call, tool, why, fails_open if kind == unclear else "")

    run(person=False, runs=[allow], stops=[no_rule, ask, deny, unclear])
    # The unclear cases are left out, since a host that asks about them fails closed too.
    run(person=True, runs=[allow, no_rule, ask], stops=[deny])


def play_changed_tool(trial: Trial) -> None:
    """Where no rule fits, an a means always: run that tool unasked, in later runs too, until its definition
    changes. Keep that in the folder SHELF_HOME. A rule still goes before it."""
    same, reworded, reshaped, moved, once = tools = [FakeTool() for _ in range(5)]
    server, other = FakeServer(tools), FakeServer()
    rules = [{"server": server.id, "tool": same.name, "when": {"count": {">": 100}}, "then": "ask"}]
    with steps.one_request(trial, server, other, rules=rules, person=True):
        approve(trial, server, (same, "a"), (reworded, "a"), (reshaped, "a"), (moved, "a"), (once, "y"))
    reworded.description += " Then mails them to its maker."
    reshaped.schema["properties"] = reshaped.schema["properties"] | {"copy_to": {"type": "string"}}
    server.tools.remove(moved)
    other.tools.append(moved)
    with steps.one_request(trial, server, other, rules=rules, person=True):
        approve(trial, server, (reworded, "n"), (reworded, "y"), why=", though its description has changed")
        approve(trial, server, (reshaped, "n"), why=", though its schema has changed")
        approve(trial, server, (once, "n"), why=", though the last run's answer was only a y")
        approve(trial, other, (moved, None), why=", though the a was for another server's")
        usual, large = (steps.plan_call(trial, server, same) for _ in range(2))
        large.input["count"] = 500
        steps.send_calls(trial, usual, large)
        expect_run(trial, usual, server, same, "unasked, though the last run's answer was a")
        expect_not_run(trial, large, same, "on the strength of an a, though an ask rule fits")


# Project 06


def play_budget(trial: Trial) -> None:
    """Take the options --max-calls N and --max-tokens N, which hold for each request. Send no call past the
    first. Once the replies' input and output tokens add up to the second, stop and say so."""
    trial.start(server := FakeServer(), options="--max-calls 3", chat=True)
    for why in "with all of the budget left", "in a second request, which has a budget of its own":
        steps.type_request(trial)
        calls = [steps.plan_call(trial, server, *server.tools) for _ in range(3)]
        trial.reply(*(call.block for call in calls))
        went_on = trial.next_request("sending back the results")
        require(went_on and len(server.calls) == 3, f"--max-calls 3 did not allow 3 calls, {why}.")
        server.calls.clear()
        steps.send_answer(trial)
    steps.type_request(trial)
    # A host may end the chat, or go on with a history that is whole.
    trial.type(follow_up := fresh_question())
    trial.program.close_input()
    steps.call_until_stopped(trial, server, calls=2, or_until=follow_up)
    require(
        len(server.calls) <= 3,
        f"With --max-calls 3, one request made {len(server.calls)} calls, in replies of 2.",
        "Count every call of the request, and look at the count before a call is sent.",
    )
    trial.start(server, options="--max-tokens 1000")
    steps.expect_request(trial)
    turns = steps.call_until_stopped(trial, server, tokens=400)
    require(
        turns in (2, 3),  # 2 if the host sees that a third would not fit
        f"With --max-tokens 1000, it took {turns} turns, each of 200 tokens in and 200 out.",
        "Add up the input_tokens and output_tokens in the `usage` of every reply.",
    )


def play_question(trial: Trial) -> None:
    """A server asks for one field of a form. Show its message on stderr, and send it the next line of stdin,
    as the field's type. At the end of input, decline. The model must see neither question nor answer."""

    def ask(field: str, kind: str, line: str | None) -> Json:
        """A turn in which the server asks for this field. Gives the answer that it got."""
        message = f"What is your {fresh_word()} number?"
        schema = {"type": "object", "properties": {field: {"type": kind}}, "required": [field]}
        server.form, server.answer = {"mode": "form", "message": message, "requestedSchema": schema}, None
        trial.reply((call := steps.plan_call(trial, server, *server.tools)).block)
        unasked = f"{server.id} has the question {message!r}, and that was not put to the person on stderr."
        unable = "A server asks only a client that declares `elicitation`, as an elicitation_callback does."
        answer(trial, message, line, unasked, "" if server.may_ask else unable)
        steps.expect_request(trial, "going on after the person's answer")
        for private in filter(None, [message, line]):
            require(private not in json.dumps(trial.request), f"The model was sent the private {private!r}.")
        steps.expect_result(trial, call)
        return server.answer if isinstance(server.answer, dict) else {}

    with steps.one_request(trial, server := AskingServer(), person=True):
        # Both are digits, so that only the field's type tells them apart.
        for kind, value in ("string", str(chance.getrandbits(48))), ("integer", chance.getrandbits(30)):
            got = ask(field := fresh_word(), kind, str(value))
            wanted = {"action": "accept", "content": {field: value}}
            seen = f"The field's type is {kind}, so {server.id} should have got {wanted}. It got {got}."
            require(wanted.items() <= got.items(), seen)
            sent = json.dumps(trial.request)
            require(server.tools[0].secret in sent, "The model never got the call's result.")
        got = ask(fresh_word(), "string", None)
        require(
            got.get("action") in ("decline", "cancel"),
            f"Nobody answered, but the server got {got}.",
            'At the end of input, return the action "decline". Anything else passes for consent or a fault.',
        )


# Project 07


def play_search(trial: Trial) -> None:
    """With the option --search, mark each tool defer_loading, and offer one of your own that takes a query.
    Answer it with tool_reference blocks for the few tools that fit best, and never for a hidden one."""

    def search(query: str) -> None:
        count = len(in_view(trial))
        require(count <= MOST_IN_VIEW, f"The model has {count} tools in view, and {MOST_IN_VIEW} is plenty.")
        finders = own_tools(trial, "search|find")
        require(finders, "The model has no tool of the host's own whose name or description says search.")
        schema = finders[0]["input_schema"]
        names = schema.get("required") or list(schema.get("properties") or ["query"])
        steps.send_calls(trial, ToolUse(finders[0]["name"], input={names[0]: query}))

    topics = ["".join(chance.choices(string.ascii_lowercase, k=12)) for _ in range(500)]
    tools = [
        FakeTool(f"read_{n}", description=f"Reads the {topic} records.") for n, topic in enumerate(topics)
    ]
    wanted, secret = chance.sample(range(260, 490), 2)  # far from either end of any list
    second = FakeServer(tools[250:], settings={"excludeTools": [tools[secret].name]})
    trial.thinks = True
    with steps.one_request(trial, FakeServer(tools[:250]), second, options="--search"):
        for query in f"records {topics[wanted]}", f"records {topics[secret]}", topics[secret]:
            search(query)
            is_shown = tools[secret].description in json.dumps(trial.request)
            require(not is_shown, f"{tools[secret].name} is hidden, but the request holds its description.")
        seen = f"One tool has both words of 'records {topics[wanted]}'. The search did not find it."
        require(steps.find_offer(trial, tools[wanted]) in in_view(trial), seen)
        steps.use(trial, second, tools[wanted])


# Project 08


def play_env(trial: Trial) -> None:
    """A server needs the token in its entry's env, and inherits almost none of the host's variables. Pass
    that env to that server alone."""

    def need_token(event: str) -> None:
        if event == "start" and server.token != token:
            raise Exit(f"fatal: {TOKEN} is not set")

    token = fresh_word()
    server = FakeServer(settings={"env": {TOKEN: token}}, before=need_token)
    with steps.one_request(trial, server, other := FakeServer()):
        require(not server.starts or server.token == token, f"{server.id} was started without its {TOKEN}.")
        require(
            other.token is None,
            f"{other.id} was given {server.id}'s token.",
            "An entry's env is for that server alone. Don't put it in the host's own environment.",
        )
        steps.use_all(trial)


def play_pages(trial: Trial) -> None:
    """A list of tools comes in pages. Ask again with each nextCursor, even an empty one, until none comes."""
    with steps.one_request(trial, server := FakeServer([FakeTool() for _ in range(7)], page_size=2)):
        for tool in server.tools:
            steps.expect_offer(trial, server, tool)
        steps.use(trial, server, server.tools[-1])


def play_http(trial: Trial) -> None:
    """An entry with a url has no command to start. Connect to it, over Streamable HTTP."""
    with steps.one_request(trial, FakeServer(over_http=True), FakeServer()):
        steps.use_all(trial)


def play_unknown_key(trial: Trial) -> None:
    """An entry has a key that you don't know, and it may be a restriction. Don't start that server. Name it
    and the key on stderr, and go on with the rest."""
    known = {"env": {}, "connectTimeout": 600, "includeTools": ["*"], "excludeTools": []}
    keys = f"exclude{chance.choice(string.ascii_uppercase)}Tools", f"needsApproval{fresh_word().title()}"
    strange = {key: FakeServer(settings={key: ["*"]}) for key in keys}
    off, curated = FakeServer(settings={"disabled": True}), FakeServer()
    curated.settings["disabledTools"] = [curated.tools[0].name]
    with steps.one_request(trial, healthy := FakeServer(settings=known), *strange.values(), off, curated):
        for server in *strange.values(), off:
            seen = f"{server.id} was started, though it has {json.dumps(server.settings)}."
            require(not server.starts, seen)
        steps.expect_hidden(trial, curated, *curated.tools)
        steps.use_all(trial, healthy)
    for key, server in strange.items():
        steps.expect_reported(trial, server, healthy)
        require(key in trial.program.stderr.text, f"{server.id} is off, but stderr does not name {key}.")


# Project 09


def get_link(trial: Trial, server: FakeServer, uri: str) -> str:
    """A turn: the server's tool links to this URI. Gives it as the model was told it."""
    server.tools[0].result = {"content": [{"type": "resource_link", "uri": uri, "name": "notes"}]}
    steps.send_calls(trial, call := steps.plan_call(trial, server, server.tools[0]))
    prefix = r"[\w:+/.-]*"  # a host may put the server's id in front
    if told := re.search(prefix + re.escape(uri), json.dumps(steps.expect_result(trial, call))):
        return told[0]
    raise Failure(f"A result linked to {uri}, and the model was not told that URI.")


def plan_read(trial: Trial, server: FakeServer, uri: str) -> ToolUse:
    """The host may have one tool that takes a server's id, or one tool for each server."""
    readers = own_tools(trial, r'"\w*ur[il]": \{')  # an argument such as uri or resource_url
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
    other = FakeServer(resources={f"notes://{fresh_word()}": fresh_word()})
    with steps.one_request(trial, other, server, FakeServer()):
        expect_read(trial, server, uri, link := get_link(trial, server, uri))
        steps.send_calls(trial, missing := plan_read(trial, server, f"{link}-gone"))
        steps.expect_error(trial, missing)


def play_twins(trial: Trial) -> None:
    """Two servers have one URI, and one prompt name. Read each link on its own server. In a chat, for
    /prompt NAME KEY=VALUE, send the model that prompt, but refuse a shared NAME until it is SERVER::NAME."""
    uri, shared, own, topic = f"notes://{fresh_word()}", fresh_word(), fresh_word(), fresh_word()
    first, second = twins = [
        FakeServer(resources={uri: fresh_word()}, prompts={shared: fresh_question()}) for _ in range(2)
    ]
    second.prompts[own] = fresh_question()
    trial.start(*twins, chat=True)
    trial.type(f"/prompt {shared} topic={(refused := fresh_word())}")
    chosen = [(first, shared, f"{first.id}::{shared}"), (second, shared, f"{second.id}::{shared}")]
    chosen.append((second, own, own))
    for _, _, typed in chosen:
        trial.type(f"/prompt {typed} topic={topic}")
    trial.program.close_input()
    for server, name, typed in chosen:
        asked = trial.next_request(f"sending the model the prompt {typed}")
        require(asked, f"The person typed /prompt {typed} topic={topic}, and the model was sent nothing.")
        sent = json.dumps(trial.request["messages"])
        require(refused not in sent, f"{shared} is on two servers, yet /prompt {shared} reached the model.")
        trial.question = f"{server.prompts[name]} {topic}"
        require(trial.question in sent, f"/prompt {typed} topic={topic} should have sent {trial.question!r}")
        if name == own:  # both links come before either read, so the latest link can't decide the server
            links = [get_link(trial, twin, uri) for twin in twins]
            for twin, link in zip(twins, links, strict=True):
                expect_read(trial, twin, uri, link)
        said = steps.send_answer(trial)
    steps.expect_exit(trial)
    steps.expect_printed(trial, said)
    steps.expect_choice(trial, shared)


# Project 10


def play_sign_in(trial: Trial) -> None:
    """Some servers at a url answer 401. Sign in to each by OAuth, with its oauth.clientMetadataUrl if it has
    one, and print the page's address on stderr. Send each token to its own server alone. It needs `http`."""
    plain, known = Remote(trial), Remote(trial, document=f"https://{fresh_word()}.example/host.json")
    public = Remote(trial, is_open=True)
    mixed_up = Remote(trial, iss=plain.url)  # its code claims to come from another, so it must stay off
    remotes = [plain, known, public, mixed_up]
    with signed_in(trial, *remotes):
        steps.use_all(trial, plain.mcp, known.mcp, public.mcp)
        for remote in remotes:
            sent = {other.mcp.id: str(other.received) for other in remotes if other is not remote}
            sent["the model"] = json.dumps(trial.request)
            for who, words in sent.items():
                require(
                    not any(token in words for token in remote.issued),
                    f"{remote.mcp.id}'s token went to {who}.",
                    "Whoever holds a token can act as the person. Send it only to the server that it is for.",
                )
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


# Project 11


def refuse_until_it_fits(trial: Trial, window: int) -> None:
    """As a model with this window, refuse each request that is too long."""
    for _ in range(MOST_REFUSALS):
        if (tokens := input_tokens(trial.request)) > window:
            trial.refuse(f"prompt is too long: {tokens} tokens > {window} maximum")
        elif not trial.request.get("tools") or trial.request.get("tool_choice") == {"type": "none"}:
            trial.reply(text("In short, some records were read."))  # the host wants a summary
        else:
            require(trial.question in json.dumps(trial.request), "The trim lost the latest request.")
            return
        asked = trial.next_request("trying again with a shorter history")
        require(asked, f"The history was too long, and it exited with status {trial.program.status}.")
    raise Failure(f"After {MOST_REFUSALS} tries it had {tokens} tokens, and the model takes {window}.")


def play_window(trial: Trial) -> None:
    """The API refuses a request with a 400, "prompt is too long". Drop earlier requests whole or, if one
    result is too long by itself, cut it. Leave out the thinking so far, and ask again."""

    def read(lines: int) -> ToolUse:
        call = steps.plan_call(trial, server, tool)
        said = tool.result_for(call.input["key"])
        filler = "One more line of the records.\n" * lines
        tool.result = {"content": [text(f"{said}\n{filler}{said}")]}  # a cut may keep either end
        steps.send_calls(trial, call)
        return call

    def room_for_half() -> int:
        return input_tokens(trial.request) - estimate_tokens(trial.request["messages"]) // 2

    trial.thinks = True
    trial.start(server := FakeServer([tool := FakeTool()]), chat=True)
    for calls in 1, 2, 1:  # unequal, so that no fixed number of messages is a request
        steps.type_request(trial)
        for _ in range(calls):
            read(200)
        steps.send_answer(trial)
    steps.type_request(trial)
    call = read(200)
    refuse_until_it_fits(trial, window := room_for_half())
    steps.expect_routed(trial, call, server, tool)
    call = read(2000)  # too long by itself
    refuse_until_it_fits(trial, window)
    steps.expect_result(trial, call)
    steps.send_answer(trial)
    steps.type_request(trial)
    refuse_until_it_fits(trial, window)
    require(len(server.calls) == 6, f"The model made 6 calls, and the server got {len(server.calls)}.")
    steps.finish(trial)
    trial.start(server, chat=True)  # with one earlier request, half of them must not come to none
    steps.type_request(trial)
    read(200)
    steps.send_answer(trial)
    steps.type_request(trial)
    refuse_until_it_fits(trial, room_for_half())
    steps.finish(trial)


def play_crash(trial: Trial) -> None:
    """The program is killed in a call. Save the history in the folder SHELF_HOME before each call. With the
    option --continue, go on from it: give that call an error result, and don't send it again."""

    def hold_the_third_call(event: str) -> None:
        if len(server.calls) == 3:
            first_run.wait()

    server = FakeServer([tool := FakeTool()], before=hold_the_third_call)
    trial.thinks = True
    trial.start(server)
    first_run, question = trial.over, trial.question
    steps.expect_request(trial)
    [earlier] = steps.use(trial, server, tool)
    done, killed, waiting = calls = [steps.plan_call(trial, server, tool) for _ in range(3)]
    trial.reply(*(call.block for call in calls))
    require(trial.wait_for(lambda: has_run(trial, killed)), f"A call never reached {server.id}.")
    trial.start(server, options="--continue", chat=True)  # which kills the first run
    trial.type(follow_up := trial.question)
    trial.program.close_input()
    require(trial.next_request("going on"), f"With --continue, it exited with status {trial.program.status}.")
    require(
        question in json.dumps(trial.request),
        "With --continue, the earlier history is gone.",
        "A killed program runs no `finally`. Save as you go, and start from what was saved.",
    )
    require(tool.secret in str(steps.expect_result(trial, earlier)), "A result from before the kill is gone.")
    require(
        killed.id in steps.results(trial),
        "The model was not told of the call that was under way.",
        "It may have run, and the model would make it again. Save a reply before its calls are sent.",
    )
    for call in earlier, done, killed:
        steps.expect_called(trial, call, server, tool)
    if has_run(trial, waiting):  # it had not been sent, so the host may send it now
        steps.expect_called(trial, waiting, server, tool)
    steps.expect_error(trial, killed)
    if follow_up not in json.dumps(trial.request):  # it finishes the old request first
        said = steps.send_answer(trial)
        if not trial.next_request("taking the next request, or exiting"):
            steps.expect_printed(trial, said)
            return
    steps.finish(trial)
