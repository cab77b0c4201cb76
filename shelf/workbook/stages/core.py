"""The scripts of the core's stages: what the model, the servers and the person do, and what is judged.

A script's docstring is the stage's task, and every report of a failure quotes it. A stage asks for nothing
that a later one teaches, so that a host with one mistake fails at one place.
"""

import base64
import json
import re
import threading
import time

from shelf.host.tool import Json
from shelf.practice.messages import blocks
from shelf.workbook.stages import program, steps
from shelf.workbook.stages.servers import EVENTS, SCHEMA, FakeServer, FakeTool, crash_at, fresh_word
from shelf.workbook.stages.steps import MIN_TURNS, ToolUse, require, text
from shelf.workbook.stages.trial import Failure, Trial, context

PATIENT = {"connectTimeout": 600}  # so that no deadline can hide a wait that should not happen
DEADLINES = 1, 4  # the second is enough on a busy machine, and yet too short a wait to be taken for a hang
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def play_ask(trial: Trial) -> None:
    """Send the question to the model as a user message, and print the text of its reply."""
    trial.start(FakeServer())
    steps.expect_request(trial)
    steps.finish(trial)


def play_list(trial: Trial) -> None:
    """Start the config's one server, and offer the model each tool's name, description and input_schema."""
    with steps.one_request(trial, server := FakeServer([FakeTool(), FakeTool()])):
        for tool in server.tools:
            schema = steps.expect_offer(trial, server, tool)["input_schema"]
            offered = schema.get("properties") or {}
            require(
                all(kind["type"] in str(offered.get(name)) for name, kind in SCHEMA["properties"].items())
                and schema.get("required"),
                f"{tool.name} was offered with the schema {schema}, not the server's {SCHEMA}.",
                "The schema is how the model learns a tool's arguments. Pass it on whole, as input_schema.",
            )


def play_call(trial: Trial) -> None:
    """The model asks for one call. Run it, and ask again with that reply and a tool_result appended."""
    with steps.one_request(trial, server := FakeServer([FakeTool(), FakeTool()])):
        steps.use(trial, server, server.tools[1])


def play_parallel(trial: Trial) -> None:
    """One reply holds some text and three calls. Answer every call, in one message."""

    def answer_the_first_last(event: str) -> None:  # to show up a host that pairs results by when they came
        if event == "tools/call" and first.acquire(blocking=False):
            trial.program.wait(0.1)

    first = threading.Lock()
    server = FakeServer([FakeTool(), FakeTool()], before=answer_the_first_last)
    with steps.one_request(trial, server):
        steps.use(trial, server, *server.tools, server.tools[0], after=[text("I will read all three.")])


def play_chain(trial: Trial) -> None:
    """Each result leads to another call. Loop until the model stops, with the tools and the whole history."""
    with steps.one_request(trial, server := FakeServer([FakeTool(), FakeTool(), FakeTool()])):
        for call in [call for tool in server.tools for call in steps.use(trial, server, tool)]:
            steps.expect_result(trial, call)


def play_tool_error(trial: Trial) -> None:
    """A tool fails. Send its words to the model, marked with is_error, and go on."""
    with steps.one_request(trial, server := FakeServer([FakeTool(fails=True), FakeTool()])):
        steps.expect_error(trial, *steps.use(trial, server, server.tools[0]))
        steps.use(trial, server, server.tools[1])


def play_turn_limit(trial: Trial) -> None:
    """The model never stops calling. Allow at least 10 turns, stop by turn 25, and say that you gave up."""
    trial.start(server := FakeServer())
    steps.expect_request(trial)
    turns = steps.call_until_stopped(trial, server)
    require(turns >= MIN_TURNS, f"The program gave up after {turns} turns, and real tasks take more.")


def play_thinking(trial: Trial) -> None:
    """Each reply opens with thinking, as Claude's do. Send it back unchanged, and print every text block."""
    trial.thinks = True
    trial.start(server := FakeServer())
    steps.expect_request(trial)
    for opening in [{"type": "redacted_thinking", "data": fresh_word()}, text("Let me look.")], []:
        call = steps.plan_call(trial, server, server.tools[0])
        sent = steps.send_calls(trial, call, after=opening)
        steps.expect_routed(trial, call, server, server.tools[0])
        back = next(blocks(m) for m in reversed(trial.request["messages"]) if m["role"] == "assistant")
        kinds, kinds_back = ([block["type"] for block in content] for content in (sent, back))
        require(
            kinds == kinds_back and all(a.items() <= b.items() for a, b in zip(sent, back, strict=True)),
            f"The model's reply held the blocks {kinds}. It came back changed, as {kinds_back}.",
            "Claude goes on from its own thinking. Append the reply's content whole, just as it came.",
        )
    start = f"In short: {fresh_word()}.\n"
    answer = steps.send_answer(trial, after=[trial.thinking("Now I can answer."), text(start)])
    steps.expect_exit(trial)
    steps.expect_printed(trial, start + answer)


def play_content(trial: Trial) -> None:
    """Results hold more than text. Pass each part on, or say in the tool_result that you left it out."""

    def told(*parts: Json, **more: Json) -> list[Json]:
        """What the model is sent for this result."""
        tool.result = {"content": list(parts), **more}
        call = steps.plan_call(trial, server, tool)
        steps.send_calls(trial, call, *([] if server.calls else [steps.plan_call(trial, server, blank)]))
        steps.expect_called(trial, call, server, tool)
        beside = [block for block in blocks(trial.request["messages"][-1]) if block["type"] != "tool_result"]
        sent = blocks(steps.expect_result(trial, call)) + beside
        for words in (part["text"] for part in parts if "text" in part):
            require(words in str(sent), f"A result had {len(parts)} parts, and the text {words!r} was lost.")
        return sent

    def expect_more(what: str, sent: list[Json], without: list[Json]) -> None:
        shown, other = ("".join(str(b.get("text", b["type"])) for b in each) for each in (sent, without))
        require(
            re.findall(r"\w", shown) != re.findall(r"\w", other),
            f"A result held {what}. The model was told {shown!r}, just as if it had not.",
        )
        for source in (block["source"] for block in sent if block["type"] == "image"):
            is_whole = source.get("type") == "base64" and source.get("data")
            require(is_whole, f'An image\'s source needs "type": "base64" and its data, but has {[*source]}.')
        require(
            PNG not in shown,
            "An image reached the model as base64 inside a text block.",
            "A model can't see that, and pays for every letter. Send an image block, or say it was left out.",
        )

    blank = FakeTool(result={"content": [text("")]})  # as from an empty file. The API refuses blank text
    with steps.one_request(trial, server := FakeServer([tool := FakeTool(), blank])):
        word, uri, data = fresh_word(), f"file:///{fresh_word()}", base64.b64encode(b"<svg/>").decode()
        captions = [text(fresh_word()), text(fresh_word())]
        captions_alone = told(*captions)
        parts: dict[str, Json] = {
            "an image": {"type": "image", "mimeType": "image/png", "data": PNG},
            "a resource link": {"type": "resource_link", "uri": uri, "name": word},
            "an embedded resource": {"type": "resource", "resource": {"uri": uri, "text": word}},
            "an embedded file": {"type": "resource", "resource": {"uri": uri, "blob": data}},
            "audio": {"type": "audio", "mimeType": "audio/wav", "data": data},
            "an SVG image": {"type": "image", "mimeType": "image/svg+xml", "data": data},
        }
        for what, part in parts.items():
            expect_more(what, told(captions[0], part, captions[1]), captions_alone)
        expect_more("only structured content", told(structuredContent={"count": word}), told())


def play_in_order(trial: Trial) -> None:
    """One reply holds three writes to one server. Send each only when the one before it has been answered."""

    def write(event: str) -> None:
        if event == "tools/call" and writing.acquire(blocking=False):
            trial.program.wait(0.15, until=overlapped.is_set)  # until it has sent all that it is going to
            writing.release()
        elif event == "tools/call":
            overlapped.set()

    writing, overlapped = threading.Lock(), threading.Event()
    harmless = {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True}
    edit, append = FakeTool(f"edit_{fresh_word()}"), FakeTool(f"append_{fresh_word()}", annotations=harmless)
    with steps.one_request(trial, server := FakeServer([append, edit], before=write)):
        calls = steps.use(trial, server, edit, append, edit)
        require(
            not overlapped.is_set(),
            f"{server.id} got a write while it was still busy with another.",
            "Both would report success, and one would be lost. Await each call before you make the next.",
        )
        require(
            [arguments for _, arguments in server.calls] == [call.input for call in calls],
            "The writes reached the server in another order than the model's.",
        )


def play_follow_up(trial: Trial) -> None:
    """With no QUESTION, each line of stdin is a request. Answer it at once, and keep one history for all."""
    trial.thinks = True
    trial.start(server := FakeServer(), chat=True)
    earlier: list[str] = []
    answers = []
    for turns in 2, MIN_TURNS - 1, MIN_TURNS - 1, MIN_TURNS - 1:  # the limit is on each request
        steps.type_request(trial)
        history = json.dumps(trial.request["messages"])
        for words in earlier:
            require(words in history, f"A later request's messages no longer hold {words!r}")
        calls = [call for _ in range(turns - 1) for call in steps.use(trial, server, server.tools[0])]
        answers.append(steps.send_answer(trial))
        earlier += [trial.question, answers[-1].splitlines()[0], *(call.id for call in calls)]
    trial.type("")  # which the API would refuse
    steps.expect_exit(trial)
    steps.expect_printed(trial, *answers)


def play_collision(trial: Trial) -> None:
    """Two servers have a tool of one name. Offer both, named apart, and send each call to its own server."""
    name = FakeTool().name
    with steps.one_request(trial, FakeServer([FakeTool(name)]), FakeServer([FakeTool(name)])):
        steps.use_all(trial)
        steps.use_all(trial)


def play_separator(trial: Trial) -> None:
    """A tool's own name may hold "__". Split only at the first, or look names up in a table."""
    word = fresh_word()
    tools = [FakeTool(f"read__{word}"), FakeTool(f"_read-{word}__all"), FakeTool("read")]
    with steps.one_request(trial, FakeServer(tools), FakeServer()):
        steps.use_all(trial)


def play_legal_names(trial: Trial) -> None:
    """The API takes only letters, digits, _ and - in a name, and 128 at most. Clean and shorten the others,
    keep them different, and still call each tool by its own name."""
    word = fresh_word()
    long = f"read_{word}_".ljust(127, "x")  # MCP allows 128 characters, and dots
    tools = [FakeTool(f"read.{word}"), FakeTool(f"read_{word}"), FakeTool(long + "a"), FakeTool(long + "b")]
    oddly_named = FakeServer(id=f"my {fresh_word()}.v2"), FakeServer(id=f"team__{fresh_word()}")
    with steps.one_request(trial, FakeServer(tools), *oddly_named):
        steps.use_all(trial)


def play_dead(trial: Trial) -> None:
    """One server exits at once, one while it lists, and one's command does not exist. Catch each failure by
    itself, name that server on stderr, and go on with the rest."""
    exits = FakeServer(settings=PATIENT, before=crash_at("start", "fatal: the database is missing"))
    lists = FakeServer(settings=PATIENT, before=crash_at("tools/list", "fatal: the index is broken"))
    missing = FakeServer(settings=PATIENT | {"command": f"no-such-program-{fresh_word()}", "args": []})
    with steps.one_request(trial, exits, healthy := FakeServer(settings=PATIENT), lists, missing):
        steps.use(trial, healthy, healthy.tools[0])
    for server in exits, lists, missing:
        steps.expect_reported(trial, server, healthy)


def play_sleeping(trial: Trial) -> None:
    """Some servers never answer, and some are slow. Give each the seconds in its own connectTimeout to start
    and list its tools. Name on stderr those that don't, and go on with the rest."""
    for seconds in DEADLINES:
        hasty = {"connectTimeout": seconds}
        silent = FakeServer(settings=hasty, before=lambda event: event not in EVENTS and trial.over.wait())
        unlisted = FakeServer(
            settings=hasty, before=lambda event: event == "tools/list" and trial.over.wait()
        )
        began = time.monotonic()
        trial.start(prompt := FakeServer(settings=hasty), silent, unlisted, healthy := FakeServer())
        steps.expect_request(trial)
        waited = time.monotonic() - began
        steps.use(trial, healthy, healthy.tools[0])
        if was_in_time := steps.find_offer(trial, prompt.tools[0]):
            trial.program.wait(0.2)
            try:
                steps.use(trial, prompt, prompt.tools[0])
            except Failure as failure:
                mistake = "It had come up in time. The deadline is for starting, and must not end it later."
                raise Failure(failure.seen, mistake) from None
        steps.finish(trial)
        steps.expect_reported(trial, silent, healthy)
        steps.expect_reported(trial, unlisted, healthy)
        if was_in_time and "tools/list" in unlisted.heard:  # else the machine was too busy to show it all
            break
    # Whatever fixed deadline the program may have, this server takes longer.
    longer = min(waited, program.IDLE_SECONDS + 2) + 0.3

    def start_slowly(event: str) -> None:
        if event == "start":
            trial.program.wait(longer)

    slow = FakeServer(settings=PATIENT, before=start_slowly)
    with steps.one_request(trial, FakeServer(settings=hasty), slow):
        require(
            steps.find_offer(trial, slow.tools[0]),
            f"{slow.id} starts in {longer:.0f} seconds. Its connectTimeout is 600, but it was given up on.",
            "One deadline does not fit all. Read each server's from its own entry, in seconds.",
        )


def play_together(trial: Trial) -> None:
    """These servers answer only once all three have been started. Start them all before you wait for any."""

    def wait_for_the_others(event: str) -> None:
        while event == "start" and not all(server.starts for server in trial.servers):
            if trial.over.wait(0.01):
                return

    servers = [FakeServer(settings=PATIENT, before=wait_for_the_others) for _ in range(3)]
    with steps.one_request(trial, *servers):
        steps.use_all(trial)


def play_dies_in_call(trial: Trial) -> None:
    """One server dies in a call and another refuses one, so call_tool raises. Give the model an error result
    for each, don't send them again, and go on."""
    doomed = FakeServer(before=crash_at("tools/call", "fatal: out of memory"))
    with steps.one_request(trial, doomed, healthy := FakeServer([FakeTool(refuses=True), FakeTool()])):
        offered = context(trial.request, 0)["tools"]
        pairs = (doomed, doomed.tools[0]), (healthy, healthy.tools[0]), (healthy, healthy.tools[1])
        dying, refused, working = calls = [steps.plan_call(trial, *pair) for pair in pairs]
        steps.send_calls(trial, *calls)
        steps.expect_error(trial, dying)
        steps.expect_error(trial, refused)
        steps.expect_routed(trial, working, *pairs[2])
        require(
            context(trial.request, 0)["tools"] == offered,
            "After the server died, the model was offered other tools than before.",
            "Claude refuses that, since its thinking is bound to the tools. Keep them as they were.",
        )
        steps.send_calls(trial, later := ToolUse(dying.name))
        steps.expect_error(trial, later)
        steps.use(trial, *pairs[2])
    for call, pair in zip(calls, pairs, strict=True):
        steps.expect_called(trial, call, *pair)


def play_clean_exit(trial: Trial) -> None:
    """One server does not exit when its stdin closes. Leave each Client's `async with`, which ends its
    server, before the program exits."""
    stubborn = FakeServer(before=lambda event: event == "stdin-closed" and trial.over.wait())
    trial.start(stubborn, FakeServer(), judges_exit=True)
    steps.expect_request(trial)
    steps.use_all(trial)
    answer = steps.send_answer(trial)
    steps.expect_exit(trial)
    trial.program.wait(2, until=lambda: not trial.program.running_servers())  # one may be on its way out
    require(not trial.program.running_servers(), "The program exited, and left a server running.")
    steps.expect_printed(trial, answer)
    require(
        "Traceback (most recent call last)" not in trial.program.stderr.text,
        "Nothing went wrong with any server, but the program printed a traceback.",
    )


def play_hidden(trial: Trial) -> None:
    """Leave out each tool whose own name is in its server's excludeTools, and no other."""
    secret, shown = FakeTool(), FakeTool()
    curated = FakeServer([secret, shown], settings={"excludeTools": [secret.name]})
    with steps.one_request(trial, curated, other := FakeServer([FakeTool(secret.name)])):
        steps.expect_hidden(trial, curated, secret)
        steps.use(trial, curated, shown)
        steps.use(trial, other, other.tools[0])


def play_hidden_called(trial: Trial) -> None:
    """The model calls a tool that it was not offered. Answer with an error result, and call nothing."""
    server = FakeServer([shown := FakeTool(), secret := FakeTool()])
    names = steps.learn_names(trial, server)
    server.settings = {"excludeTools": [secret.name]}
    with steps.one_request(trial, server):
        for guess in names[secret.description], secret.name:
            steps.expect_refused(trial, guess, server, secret)
        steps.use(trial, server, shown)


def play_include(trial: Trial) -> None:
    """An entry with includeTools keeps only those tools, so an empty list keeps none. excludeTools wins over
    it. Both hold globs, such as write_*, which must fit a tool's whole name."""

    def tools(names: str) -> list[FakeTool]:
        return [FakeTool(name.replace("X", word)) for name in names.split()]

    word = fresh_word()
    # Each entry's lists, with the tools that they keep and those that they hide.
    entries: list[tuple[Json, str, str]] = [
        ({"excludeTools": ["write_*", "*_all"]}, "read_X rewrite_X write", "write_X write_ wipe_X_all"),
        ({"includeTools": [f"read_{word}", "get_?"]}, "read_X get_a", "read_X_too unread_X get_ab"),
        ({"includeTools": ["read_*"], "excludeTools": ["read_key*"]}, "read_X", "read_keys_X write_X"),
        ({"includeTools": []}, "", "read_X"),
    ]
    kept, hidden = [tools(names) for _, names, _ in entries], [tools(names) for _, _, names in entries]
    servers = [FakeServer(keeps + hides) for keeps, hides in zip(kept, hidden, strict=True)]
    names = steps.learn_names(trial, *servers)
    for server, (settings, _, _) in zip(servers, entries, strict=True):
        server.settings = settings
    with steps.one_request(trial, *servers):
        for server, keeps, hides in zip(servers, kept, hidden, strict=True):
            steps.expect_hidden(trial, server, *hides)
            for tool in keeps:
                seen = f"{tool.name} was not offered, though {json.dumps(server.settings)} keeps it."
                require(steps.find_offer(trial, tool), seen)
        for server, hides in zip(servers, hidden, strict=True):
            steps.expect_refused(trial, names[hides[0].description], server, hides[0])
        steps.use(trial, servers[0], *kept[0])


def play_merged(trial: Trial) -> None:
    """In a chat, the person types /tools. Print each tool's own name once, with the ids of the servers that
    have it."""
    shared, pair, own = (FakeTool().name for _ in range(3))
    shelves = [shared, pair], [own, shared], [pair, shared]
    trial.start(*(FakeServer(list(map(FakeTool, names))) for names in shelves), chat=True)
    steps.type_commands(trial, "/tools")
    bare = rf"(?<!\w)(?<!::)(?:{shared}|{pair}|{own})\b"
    # A row is a line, or else all that stands between one name and the next.
    rows = trial.program.output.splitlines()
    for stream in trial.program.stdout, trial.program.stderr:
        rows += re.split(f"(?={bare})", stream.text)
    for name in shared, pair, own:
        holders = [server.id for server, names in zip(trial.servers, shelves, strict=True) if name in names]
        mentions = [row for row in rows if name in re.findall(bare, row)]
        require(mentions, f"/tools did not show {name} by that name, with no server's id in front.")
        require(
            holders in [[server.id for server in trial.servers if server.id in row] for row in mentions],
            f"{name} is on {', '.join(holders)}. No row of /tools has it with just those servers.",
        )


def play_which_server(trial: Trial) -> None:
    """In a chat, the person types /call TOOL JSON. Run it and print the result. If several servers have that
    name, name them and call nothing, until the person writes SERVER::TOOL."""
    name, own, secret = FakeTool().name, FakeTool(), FakeTool()
    first, last = FakeServer([FakeTool(name)]), FakeServer([FakeTool(name)])
    middle = FakeServer([twin := FakeTool(name), own, secret], settings={"excludeTools": [secret.name]})
    allowed = [(ToolUse(own.name), own), (ToolUse(f"{middle.id}::{name}"), twin)]
    refused = {
        "is on three servers": ToolUse(name),
        "is not on that server": ToolUse(f"{first.id}::{own.name}"),
        "is hidden": ToolUse(secret.name),
        "is hidden there": ToolUse(f"{middle.id}::{secret.name}"),
    }
    trial.start(first, middle, last, chat=True)
    calls = [*refused.values(), *(call for call, _ in allowed)]
    steps.type_commands(trial, *(f"/call {call.name} {json.dumps(call.input)}" for call in calls))
    for why, call in refused.items():
        reached = [server.id for server in trial.servers if call.input["key"] in str(server.calls)]
        require(not reached, f"{call.name} {why}, and yet the person's call went to {', '.join(reached)}.")
    for call, tool in allowed:
        steps.expect_called(trial, call, middle, tool)
        said = tool.result_for(call.input["key"])
        require(said in trial.program.output, f"{middle.id} answered {said!r}, which the person never saw.")
    steps.expect_choice(trial, name)
