"""A lesson prop: one question put through the tool loop, for the lessons that come before `Host`."""

from shelf.agent.events import log_notice
from shelf.agent.loop import RunTool, run_loop
from shelf.agent.models import Model
from shelf.agent.replies import ENDINGS, ask_again_if_empty, build_request, fetch_reply, sendable
from shelf.host.results import Result
from shelf.host.tool import Json

MAX_TURNS = 5


async def ask(model: Model, question: str, tools: list[Json], run_tool: RunTool) -> list[Json]:
    """Offer the model these tools, run its calls with `run_tool`, and return all the messages."""
    messages: list[Json] = [{"role": "user", "content": question}]

    async def ask_once() -> Json:
        return sendable(await fetch_reply(model, build_request(model, messages, tools), on_notice=log_notice))

    async def ask_model(messages: list[Json]) -> Json:
        return await ask_again_if_empty(ask_once, messages, tools, log_notice)

    if await run_loop(messages, ask_model, run_tool, MAX_TURNS) == "empty":
        print(ENDINGS["empty"])
    return messages


def results(messages: list[Json]) -> list[str]:
    """The text of every tool result in the messages, in order."""
    blocks = [
        block for message in messages if isinstance(message["content"], list) for block in message["content"]
    ]
    return [Result(block["content"]).text for block in blocks if block["type"] == "tool_result"]
