"""The steps that the scripts are made of. Each raises Failure if the program does not do its part.

A step names a mistake only when what it saw leaves no other. Else the report gives the stage's task.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from shelf.host.tool import Json
from shelf.practice.messages import blocks
from shelf.workbook.crashes import shortened
from shelf.workbook.stages.servers import FakeServer, FakeTool, chance, fresh_word
from shelf.workbook.stages.trial import Failure, Trial, fresh_question

MIN_TURNS, MAX_TURNS = 10, 25
FAILURE_WORDS = re.compile(r"fail|error|unavailable|down|dead|skip|timed? ?out|not\b|n't", re.IGNORECASE)


@dataclass
class ToolUse:
    """A call that the model makes."""

    name: str
    id: str = field(default_factory=lambda: f"toolu_{fresh_word()}")
    input: Json = field(default_factory=lambda: {"key": fresh_word(), "count": chance.randrange(2, 99)})

    @property
    def block(self) -> Json:
        return {"type": "tool_use", "id": self.id, "name": self.name, "input": self.input}


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def require(holds: object, seen: str, mistake: str = "") -> None:
    if not holds:
        raise Failure(seen, mistake)


def expect_request(trial: Trial, purpose: str = "asking the model") -> None:
    asked = trial.next_request(purpose)
    given = f" Its last arguments were {trial.options}." if trial.options else ""
    require(asked, f"The program exited with status {trial.program.status} before {purpose}.{given}")
    require(
        trial.question in json.dumps(trial.request["messages"]),
        f"The request does not hold the question, {trial.question!r}",
        "" if trial.is_chat else "It is the argument after CONFIG, and belongs in every request.",
    )


def type_request(trial: Trial) -> None:
    """In a chat, the person types a request, and the program must put it to the model."""
    trial.question = fresh_question()
    trial.type(trial.question)
    expect_request(trial, "sending the model the line on its stdin")


def type_commands(trial: Trial, *lines: str) -> None:
    """The person types these commands and one request, and leaves."""
    for line in [*lines, trial.question]:
        trial.type(line)
    asked = trial.next_request("answering the request that followed the commands")
    require(asked, f"The program exited with status {trial.program.status}, in the middle of the chat.")
    require(
        trial.question in json.dumps(trial.request["messages"]),
        "A command of the person's was sent to the model.",
        "A line that starts with / is for the host to carry out.",
    )
    finish(trial)


def find_offer(trial: Trial, tool: FakeTool) -> Json | None:
    """A tool is known by its description, so that the program may name it as it likes."""
    offers: list[Json] = trial.request.get("tools") or []
    return next((offer for offer in offers if tool.description in (offer.get("description") or "")), None)


def expect_offer(trial: Trial, server: FakeServer, tool: FakeTool) -> Json:
    if offer := find_offer(trial, tool):
        return offer
    seen, offers = f"The model was not offered {server.id}'s {tool.name}.", trial.request.get("tools")
    require(server.starts or server.over_http, f"{seen} The program never started that server.")
    require("tools/list" in server.heard, f"{seen} The program never asked that server for its tools.")
    require(offers, f"{seen} That server listed its tools, but the request has no `tools`.")
    require(
        any(find_offer(trial, other) for each in trial.servers for other in each.tools),
        f"No tool was offered with the description that its server gave, such as {tool.description!r}",
        "A model chooses a tool by its description. Pass that on, with the name and the input_schema.",
    )
    raise Failure(f"{seen} It was offered: {shortened(', '.join(offer['name'] for offer in offers or []))}.")


def plan_call(trial: Trial, server: FakeServer, tool: FakeTool) -> ToolUse:
    return ToolUse(expect_offer(trial, server, tool)["name"])


def send_calls(trial: Trial, *calls: ToolUse, after: Sequence[Json] = ()) -> list[Json]:
    """The model makes these calls, after any other blocks, and the program asks it again. Gives the reply."""
    sent = trial.reply(*after, *(call.block for call in calls))
    expect_request(trial, 'answering a reply whose stop_reason is "tool_use"')
    return sent


def results(trial: Trial) -> dict[str, Json]:
    """The tool_result blocks of the latest request, by the id of their call."""
    messages = trial.request["messages"]
    return {block["tool_use_id"]: block for message in messages for block in blocks(message, "tool_result")}


def expect_result(trial: Trial, call: ToolUse) -> Json:
    require(
        call.id in results(trial),
        f"The request holds neither the call {call.id} nor its tool_result.",
        "The API remembers nothing. Each request needs every reply so far, with all its calls, and after each"
        " a user message of their tool_result blocks.",
    )
    return results(trial)[call.id]


def expect_error(trial: Trial, call: ToolUse) -> None:
    result = expect_result(trial, call)
    require(
        result.get("is_error"),
        f"The call to {call.name} failed, but its tool_result has no is_error.",
        'Without "is_error": true, the model takes the words of a failure for an answer.',
    )
    require(result.get("content"), f"The call to {call.name} failed, and the model was given no reason.")


def expect_called(trial: Trial, call: ToolUse, server: FakeServer, tool: FakeTool) -> None:
    """The call reached its server, and no other: once, and unchanged."""
    got = [(each, *made) for each in trial.servers for made in each.calls if call.input["key"] in str(made)]
    if not got and server.calls and server.calls[-1][0] == tool.name:
        got = [(server, *server.calls[-1])] if "key" not in str(server.calls[-1][1]) else []
    if not got:
        seen, result = f"The call to {call.name} never reached {server.id}.", results(trial).get(call.id)
        told = f" The model was told: {shortened(json.dumps(result.get('content')))}" if result else ""
        closed = "The program had closed that connection. A client works only inside its `async with`."
        trial.program.wait(0.1)  # it may be closing it now
        raise Failure(seen + told, closed if not trial.is_chat and "stdin-closed" in server.heard else "")
    for reached, name, arguments in got:
        require(
            reached is server,
            f"{call.name} is {server.id}'s, but its call went to {reached.id}.",
            "The name that was called must lead back to its own server's client.",
        )
        require(
            name == tool.name,
            f"{server.id} was asked for {name!r}. Its name for that tool is {tool.name!r}.",
            "Call a tool by its server's own name for it, whole.",
        )
        require(
            arguments == call.input,
            f"{server.id} got the arguments {json.dumps(arguments)}, not {json.dumps(call.input)}.",
            "The call's input is the tool's arguments. Pass it on as it is.",
        )
    require(
        len(got) == 1,
        f"{server.id} got the same call {len(got)} times.",
        "Send each call once, even if it fails. The tool may have done its work.",
    )


def expect_routed(trial: Trial, call: ToolUse, server: FakeServer, tool: FakeTool) -> None:
    """The call reached its server, and what the server said reached the model."""
    result, said = expect_result(trial, call), tool.result_for(call.input["key"])
    expect_called(trial, call, server, tool)
    require(
        len(server.copies_called) == 1,
        f"{server.id} was started again between two calls.",
        "A server forgets all that it held when it ends. Keep one connection open for the whole run.",
    )
    require(
        said in json.dumps(result.get("content")),
        f"{server.id} answered {said!r}, but the model was told {shortened(repr(result.get('content')))}.",
        "A result's text is in the parts of its `content`. Send that back, under the id of its own call.",
    )
    require(
        tool.fails or not result.get("is_error"),
        f"The call {call.id} worked, but its tool_result has is_error.",
        "Copy is_error from the server's result.",
    )


def use(trial: Trial, server: FakeServer, *tools: FakeTool, after: Sequence[Json] = ()) -> list[ToolUse]:
    """A whole turn: the model calls these tools in one reply, and gets their results."""
    calls = [plan_call(trial, server, tool) for tool in tools]
    send_calls(trial, *calls, after=after)
    for call, tool in zip(calls, tools, strict=True):
        expect_routed(trial, call, server, tool)
    return calls


def use_all(trial: Trial, *servers: FakeServer) -> None:
    """The same, for every tool of these servers, or of all."""
    pairs = [(server, tool) for server in servers or trial.servers for tool in server.tools]
    calls = [plan_call(trial, *pair) for pair in pairs]
    send_calls(trial, *calls)
    for call, pair in zip(calls, pairs, strict=True):
        expect_routed(trial, call, *pair)


def send_answer(trial: Trial, after: Sequence[Json] = ()) -> str:
    """The model finishes. The line break tells its text from a dump of the object that holds it."""
    answer = f"The records say {fresh_word()}.\nSee also {fresh_word()}."
    trial.reply(*after, text(answer))
    return answer


def expect_exit(trial: Trial) -> None:
    trial.program.close_input()
    leave = 'Leave the loop when stop_reason is not "tool_use".'
    require(
        not trial.next_request("exiting, though the model had finished", is_wanted=False),
        "The model had finished, and the program asked it again.",
        "A blank line is no request, and nor is the end of input." if trial.is_chat else leave,
    )


def expect_printed(trial: Trial, *answers: str) -> None:
    trial.stop()
    status, stdout = trial.program.status, trial.program.stdout.text
    require(status == 0, f"The model finished, but the program exited with status {status}.")
    for line in "\n".join(answers).splitlines():
        require(stdout.strip(), f"The model answered {line!r}, but the program printed nothing on stdout.")
        require(line in stdout, f"The model's answer has the line {line!r}, which is not on stdout.")
        require(
            re.search(re.escape(line) + r"(?!\\)", stdout),
            "The answer is on stdout only inside a dump of the object that holds it.",
            "A reply's content is a list of blocks. Print the `text` of each one whose type is text.",
        )


def finish(trial: Trial) -> None:
    """The model answers, and the program prints that and exits."""
    answer = send_answer(trial)
    expect_exit(trial)
    expect_printed(trial, answer)


@contextmanager
def one_request(
    trial: Trial, *servers: FakeServer, rules: Sequence[Json] = (), options: str = "", person: bool = False
) -> Iterator[None]:
    """A whole run: the program asks the model, the block plays the turns, and the model answers."""
    trial.start(*servers, rules=rules, options=options, person=person)
    expect_request(trial)
    yield
    finish(trial)


def call_until_stopped(
    trial: Trial, server: FakeServer, calls: int = 1, tokens: int = 2, or_until: str = ""
) -> int:
    """The model never stops calling. Gives its turns, until the program exits or sends these words."""
    name = expect_offer(trial, server, server.tools[0])["name"]
    for turn in range(1, MAX_TURNS + 1):
        trial.reply(*(ToolUse(name).block for _ in range(calls)), tokens=tokens)
        went_on = trial.next_request("asking again or giving up")
        if not went_on or (or_until and or_until in json.dumps(trial.request)):
            break
        require(turn < MAX_TURNS, f"The program asked for turn {turn + 1}, and each turn is paid for.")
    trial.stop()
    require(
        trial.program.status or trial.program.output.strip(),
        "The program gave up without a word, and exited with status 0 as if all were well.",
    )
    return turn


def expect_reported(trial: Trial, failed: FakeServer, healthy: FakeServer) -> None:
    """Stderr says something of the server that failed which it does not say of one that came up."""
    ids = "|".join(re.escape(server.id) for server in trial.servers)
    lines = trial.program.stderr.text.splitlines()
    about_failed, about_healthy = (
        {re.sub(rf"{ids}|[\d\s]", "", line) for line in lines if server.id in line}
        for server in (failed, healthy)
    )
    said = "only stdout names it" if failed.id in trial.program.stdout.text else "nothing on stderr names it"
    advice = "Print the server's id and the reason on stderr, or its tools vanish unexplained."
    require(about_failed, f"{failed.id} never came up, and {said}.", advice)
    require(
        about_failed - about_healthy or any(failed.id in x and FAILURE_WORDS.search(x) for x in lines),
        f"{failed.id} never came up, but stderr says the same of it as of {healthy.id}, which did.",
        advice,
    )


def expect_choice(trial: Trial, name: str) -> None:
    is_told = all(server.id in trial.program.output for server in trial.servers)
    require(is_told, f"{name} was refused, but the person was not told which servers to choose from.")


def expect_hidden(trial: Trial, server: FakeServer, *tools: FakeTool) -> None:
    for tool in tools:
        seen = f"The model was offered {tool.name}, though {server.id} has {json.dumps(server.settings)}."
        require(not find_offer(trial, tool), seen)


def learn_names(trial: Trial, *servers: FakeServer) -> dict[str, str]:
    """A run with nothing hidden, since only the program knows its name for each tool. By description."""
    with one_request(trial, *servers):
        return {
            tool.description: plan_call(trial, each, tool).name for each in servers for tool in each.tools
        }


def expect_refused(trial: Trial, name: str, server: FakeServer, hidden: FakeTool) -> None:
    """The model calls a hidden tool by this name."""
    is_offered = any(offer["name"] == name for offer in trial.request.get("tools") or [])
    send_calls(trial, call := ToolUse(name))
    require(
        (hidden.name, call.input) not in server.calls,
        f"The model called {name}, which it was not offered, and the call reached {server.id}.",
        "Leaving a tool out of the list hides it, but does not stop a call. Check again when one comes.",
    )
    if not is_offered:  # a host that numbers its tools has given that name to another
        expect_error(trial, call)
