"""The steps that the scripts are made of. Each raises Failure if the program does not do its part."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from shelf.host.tool import Json
from shelf.practice.messages import blocks
from shelf.workbook.stages.servers import FakeServer, FakeTool, chance, fresh_word
from shelf.workbook.stages.trial import Failure, Trial


@dataclass
class ToolUse:
    """A call that the model makes."""

    name: str
    id: str = field(default_factory=lambda: f"toolu_{fresh_word()}")
    input: Json = field(default_factory=lambda: {"key": fresh_word(), "count": chance.randrange(2, 99)})

    @property
    def block(self) -> Json:
        return {"type": "tool_use", "id": self.id, "name": self.name, "input": self.input}


def require(holds: object, seen: str, mistake: str) -> None:
    if not holds:
        raise Failure(seen, mistake)


@contextmanager
def likely(mistake: str) -> Iterator[None]:
    """For the steps that a stage is about: if one fails, this is a better guess than the step's own."""
    try:
        yield
    except Failure as failure:
        failure.mistake = mistake
        raise


def expect_request(trial: Trial, purpose: str = "asking the model") -> None:
    asked = trial.next_request()
    require(
        asked,
        f"The program exited with status {trial.program.status} before {purpose}.",
        "It crashed or returned early. Its stderr may say where.",
    )
    require(
        trial.question in json.dumps(trial.request["messages"]),
        "The request does not hold the question.",
        "The question is the program's last argument. It goes in the first message of every request.",
    )


def find_offer(trial: Trial, tool: FakeTool) -> Json | None:
    """A tool is known by its description, so that the program may name it as it likes."""
    offers: list[Json] = trial.request.get("tools") or []
    return next((offer for offer in offers if tool.description in (offer.get("description") or "")), None)


def expect_offer(trial: Trial, server: FakeServer, tool: FakeTool) -> Json:
    if offer := find_offer(trial, tool):
        return offer
    raise Failure(
        f"The model was not offered {server.id}'s {tool.name}, whose description is {tool.description!r}",
        "Every request needs `tools`, with each tool's name, description and input_schema.",
    )


def expect_offers(trial: Trial, *servers: FakeServer) -> None:
    """The program asks the model, and offers it every tool of these servers."""
    expect_request(trial)
    for server in servers:
        for tool in server.tools:
            expect_offer(trial, server, tool)


def plan_call(trial: Trial, server: FakeServer, tool: FakeTool) -> ToolUse:
    return ToolUse(expect_offer(trial, server, tool)["name"])


def send_calls(trial: Trial, *calls: ToolUse) -> None:
    trial.reply([call.block for call in calls])
    expect_request(trial, "sending the model its results")


def results(trial: Trial) -> dict[str, Json]:
    """The tool_result blocks of the latest request, by the id of their call."""
    messages = trial.request["messages"]
    return {block["tool_use_id"]: block for message in messages for block in blocks(message, "tool_result")}


def expect_result(trial: Trial, call: ToolUse) -> Json:
    require(
        call.id in results(trial),
        f"The request holds no tool_result for {call.id}.",
        "Append the model's reply to the messages, and then a user message of tool_result blocks.",
    )
    return results(trial)[call.id]


def expect_error(trial: Trial, call: ToolUse) -> None:
    require(
        expect_result(trial, call).get("is_error"),
        f"The call to {call.name} failed, but its tool_result has no is_error.",
        'Without "is_error": true, the model takes the words of a failure for an answer.',
    )


def expect_routed(trial: Trial, call: ToolUse, server: FakeServer, tool: FakeTool) -> None:
    """The call reached its server once and unchanged, and what the server said reached the model."""
    result, wanted = expect_result(trial, call), (tool.name, call.input)
    got = f"It got {json.dumps(server.calls[-1])}." if server.calls else "It got no call."
    require(
        wanted in server.calls,
        f"{server.id} should have got the call {json.dumps(wanted)}. {got}",
        "Call the tool by the server's own name for it, with the block's input as the arguments.",
    )
    require(
        tool.fails or server.calls.count(wanted) == 1,
        f"{server.id} got the same call {server.calls.count(wanted)} times.",
        "Run only the calls of the latest reply, and each of them once. A tool may change something.",
    )
    said = tool.result_for(call.input["key"])
    require(
        said in json.dumps(result.get("content")),
        f"{server.id} answered {call.id} with {said!r}, but that is not in its tool_result.",
        "A result's text is in the blocks of its `content`. Send that back, under the id of its own call.",
    )
    require(
        tool.fails or not result.get("is_error"),
        f"The call {call.id} worked, but its tool_result has is_error.",
        "Copy is_error from the server's result.",
    )


def use(trial: Trial, server: FakeServer, tool: FakeTool) -> ToolUse:
    """A whole turn: the model calls one tool, and gets its result."""
    call = plan_call(trial, server, tool)
    send_calls(trial, call)
    expect_routed(trial, call, server, tool)
    return call


def use_all(trial: Trial) -> None:
    """The model calls every tool of every server, in one reply."""
    pairs = [(server, tool) for server in trial.servers for tool in server.tools]
    calls = [plan_call(trial, *pair) for pair in pairs]
    send_calls(trial, *calls)
    for call, pair in zip(calls, pairs, strict=True):
        expect_routed(trial, call, *pair)


def send_answer(trial: Trial) -> str:
    """The model finishes, and the program must exit."""
    answer = f"The records say {fresh_word()}."
    trial.reply([{"type": "text", "text": answer}])
    with likely(
        "The model had answered, but the program never exited. If tasks own its connections, tell them to"
        " stop, as `stop.set()` does in 02d_connect."
    ):
        asked_again = trial.next_request()
    require(
        not asked_again,
        "The model had finished, and the program asked it again.",
        'Leave the loop when stop_reason is not "tool_use".',
    )
    return answer


def expect_printed(trial: Trial, answer: str) -> None:
    trial.close()  # so that all its output has been read
    require(
        trial.program.status == 0,
        f"The model finished, but the program exited with status {trial.program.status}.",
        "Something failed after the answer had come. Its stderr may say what.",
    )
    require(
        answer in trial.program.stdout.text,
        f"The model answered {answer!r}, but the program did not print that on stdout.",
        "A reply's content is a list of blocks. Print the text of each whose type is text.",
    )


def finish(trial: Trial) -> None:
    expect_printed(trial, send_answer(trial))


def expect_reported(trial: Trial, server: FakeServer) -> None:
    require(
        server.id in trial.program.stderr.text,
        f"{server.id} never came up, and nothing on stderr names it.",
        "The failure was swallowed. Print the server's id and the reason, or its tools vanish unexplained.",
    )
