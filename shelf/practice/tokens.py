"""Token counts by rule of thumb. They are good for comparing shelves, and no use for a bill."""

import json
import math

from shelf.practice.messages import Json, referenced_tools, visible_tools

CHARACTERS_PER_TOKEN = 4


def estimate_tokens(obj: object) -> int:
    """About how many tokens a text, or anything that JSON can hold, takes."""
    text = obj if isinstance(obj, str) else json.dumps(obj, ensure_ascii=False, separators=(",", ":"))
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def input_tokens(body: Json) -> int:
    """The cost of what the model sees, which leaves out deferred tools that nothing has loaded."""
    tools = visible_tools(body.get("tools") or [], referenced_tools(body["messages"]))
    return sum(estimate_tokens(part) for part in (tools, body.get("system"), body["messages"]) if part)
