"""Keeping a conversation one that the Messages API will take again, however its last request ended."""

from collections.abc import Mapping

from shelf.agent.loop import tool_result
from shelf.host.results import Result
from shelf.host.tool import Json

# What to tell the person when a request ended for any reason but a finished answer.
ENDINGS = {
    "max_tokens": "The reply was cut off at its token limit.",
    "refusal": "The model declined to go on.",
    "model_context_window_exceeded": "The conversation no longer fits the model's context. Start a new one.",
    "schema_enforcement_failed": "The model's calls did not fit their schemas, so they were not run.",
}
FINISHED = ("end_turn", "stop_sequence")


def sendable(reply: Json) -> Json:
    """The reply without what the API would refuse to take back. Thinking stays exactly as it came."""
    content = [block for block in reply["content"] if block["type"] != "text" or block["text"].strip()]
    stop_reason = reply["stop_reason"]
    if (
        stop_reason in ENDINGS
        and content
        and content[-1]["type"] == "thinking"
        and not content[-1].get("signature")
    ):
        content.pop()  # cut off before it was signed
    if stop_reason in ("tool_use", "end_turn"):  # other endpoints mix these two up
        stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
    return {"content": content, "stop_reason": stop_reason}


def mend(messages: list[Json], results: Mapping[str, Result]) -> None:
    """Answer the calls that the last reply left open, from `results` where there is one."""
    if not messages or messages[-1]["role"] != "assistant":
        return
    content = messages[-1]["content"]
    not_run = Result.of(
        "This call was not run, because the reply that made it did not finish.", is_error=True
    )
    calls = [block for block in content if block["type"] == "tool_use"]
    if calls:
        answers = [tool_result(call, results.get(call["id"], not_run)) for call in calls]
        messages.append({"role": "user", "content": answers})
    elif not content:
        messages.pop()
