"""Read a request's history: the user's latest words, and the calls made before and since."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any, NamedTuple

Json = dict[str, Any]


class ToolCall(NamedTuple):
    name: str
    arguments: Json


class Outcome(NamedTuple):
    """A call together with its result."""

    call: ToolCall
    text: str
    failed: bool
    references: list[str]


class ParsedHistory(NamedTuple):
    request: str
    last_answer: str  # What the model said just before the request.
    earlier: list[list[Outcome]]  # One for each reply with calls before the request,
    rounds: list[list[Outcome]]  # and one for each since.


def blocks(holder: Json, kind: str | None = None) -> list[Json]:
    """The blocks of a message or a tool result, whose content may also be a bare string."""
    content = holder.get("content") or []
    found = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in found if kind in (None, block["type"])]


def references(result: Json) -> list[str]:
    return [block["tool_name"] for block in blocks(result, "tool_reference")]


def referenced_tools(messages: list[Json]) -> set[str]:
    results = (result for message in messages for result in blocks(message, "tool_result"))
    return {name for result in results for name in references(result)}


def visible_tools(tools: list[Json], loaded: Collection[str]) -> list[Json]:
    return [tool for tool in tools if not tool.get("defer_loading") or tool["name"] in loaded]


def read_history(messages: list[Json]) -> ParsedHistory:
    request = last_answer = ""
    earlier: list[list[Outcome]] = []
    rounds: list[list[Outcome]] = []
    for before, message in pairwise([{}, *messages]):
        if calls := blocks(before, "tool_use"):
            results = {result["tool_use_id"]: result for result in blocks(message, "tool_result")}
            rounds.append([outcome(call, results[call["id"]]) for call in calls])
        if message["role"] == "user" and (texts := blocks(message, "text")):
            request = "\n".join(block["text"] for block in texts)
            last_answer = "".join(
                block["text"] for block in blocks(before, "text") if before["role"] != "user"
            )
            earlier += rounds
            rounds = []
    return ParsedHistory(request, last_answer, earlier, rounds)


def outcome(call: Json, result: Json) -> Outcome:
    shown = [block for block in blocks(result) if block["type"] != "tool_reference"]
    text = "\n".join(block["text"] if block["type"] == "text" else f"[{block['type']}]" for block in shown)
    made = ToolCall(call["name"], call["input"])
    return Outcome(made, text, bool(result.get("is_error")), references(result))
