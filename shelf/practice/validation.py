"""Refuse a request as the Messages API would. One broken rule costs the whole request, there and here."""

import base64
import re
from collections.abc import Collection
from typing import Any

from shelf.practice.messages import Json, blocks

TOOL_NAME = re.compile(r"^[a-zA-Z0-9_-]{1,128}$")
PROPERTY_KEY = re.compile(r"^[a-zA-Z0-9_.-]{1,64}$")
# The media types that a block may hold, and how a file of each begins.
FILES = {
    "image": {
        "image/jpeg": rb"\xff\xd8\xff",
        "image/png": rb"\x89PNG",
        "image/gif": rb"GIF8",
        "image/webp": rb"(?s)RIFF....WEBP",
    },
    "document": {"application/pdf": rb"%PDF-"},
}
MAX_CACHE_MARKS = 4

MEDIA = ("text", "image", "document", "search_result")
SERVER_TOOLS = ("server_tool_use", "web_search_tool_result", "web_fetch_tool_result")
BLOCK_TYPES = {
    "system": ("text",),
    "user": (*MEDIA, "tool_result"),
    "assistant": ("text", "tool_use", "thinking", "redacted_thinking", *SERVER_TOOLS),
    "tool_result": (*MEDIA, "tool_reference"),
}
FIELDS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "image": {"source": dict},
    "document": {"source": dict},
    "thinking": {"thinking": str, "signature": str},
    "tool_use": {"id": str, "name": str, "input": dict},
    "tool_result": {"tool_use_id": str},
    "tool_reference": {"tool_name": str},
}
TYPE_NAMES = {str: "string", int: "integer", list: "list", dict: "dictionary"}


class BadRequest(Exception):
    """The text of a 400."""


def require(holds: object, where: str, complaint: str) -> None:
    if not holds:
        raise BadRequest(f"{where}: {complaint}")


def field(holder: Any, where: str, key: str, kind: type, default: object = None) -> Any:
    """A field of the right type. Without a default, it is required."""
    require(isinstance(holder, dict), where or "body", "Input should be a valid dictionary")
    value = default if holder.get(key) is None else holder[key]
    where = f"{where}.{key}".lstrip(".")
    require(value is not None, where, "Field required")
    require(isinstance(value, kind), where, f"Input should be a valid {TYPE_NAMES[kind]}")
    return value


def check(body: Json, *, counting: bool = False) -> None:
    field(body, "", "model", str)
    if not counting:
        require(field(body, "", "max_tokens", int) >= 1, "max_tokens", "Input should be at least 1")
    tools = field(body, "", "tools", list, [])
    names = check_tools(tools)
    choice = field(body, "", "tool_choice", dict, {"type": "auto"}).get("type")
    # This and the rule on prefill follow the model that `claude` stands for. Some older ones accept both.
    is_forced = choice in ("any", "tool")
    require(not is_forced, "tool_choice", 'type "tool" and "any" are not supported for this model.')
    require(choice in ("auto", "none"), "tool_choice.type", "Input should be 'auto' or 'none'")
    parts = [body, *tools, *check_content(body.get("system") or [], "system", "system", names)]
    parts += check_messages(field(body, "", "messages", list), names)
    # The API pauses a turn only while it runs a tool of its own. Sending that turn back is no prefill.
    last = body["messages"][-1]
    is_prefill = last["role"] == "assistant" and not counting and not blocks(last, "server_tool_use")
    require(not is_prefill, "messages", "This model does not support prefill. End with a user message.")
    marks = sum(1 for part in parts if part.get("cache_control"))
    if marks > MAX_CACHE_MARKS:
        raise BadRequest(
            f"A maximum of {MAX_CACHE_MARKS} blocks with cache_control may be provided. Found {marks}."
        )


def check_tools(tools: list[Json]) -> set[str]:
    for n, tool in enumerate(tools):
        check_tool(tool, f"tools.{n}.custom")
    names = {tool["name"] for tool in tools}
    require(len(names) == len(tools), "tools", "Tool names must be unique.")
    all_deferred = tools and all(tool.get("defer_loading") for tool in tools)
    require(not all_deferred, "tools", "At least one tool must have defer_loading=false.")
    return names


def check_tool(tool: Json, where: str) -> None:
    name = field(tool, where, "name", str)
    require(TOOL_NAME.fullmatch(name), f"{where}.name", f"String should match pattern '{TOOL_NAME.pattern}'")
    field(tool, where, "description", str, "")
    cached_and_deferred = tool.get("defer_loading") and tool.get("cache_control")
    require(not cached_and_deferred, where, "A tool with defer_loading cannot have cache_control.")
    schema = field(tool, where, "input_schema", dict)
    where += ".input_schema"
    require(
        schema.keys().isdisjoint(("oneOf", "allOf", "anyOf")),
        where,
        "input_schema does not support oneOf, allOf, or anyOf at the top level",
    )
    require(field(schema, where, "type", str) == "object", f"{where}.type", "Input should be 'object'")
    field(schema, where, "required", list, [])
    require(
        all(map(PROPERTY_KEY.fullmatch, field(schema, where, "properties", dict, {}))),
        f"{where}.properties",
        f"Property keys should match pattern '{PROPERTY_KEY.pattern}'",
    )


def check_messages(messages: list[Json], names: Collection[str]) -> list[Json]:
    """Check the history, and return every block in it."""
    require(messages, "messages", "at least one message is required")
    parts: list[Json] = []
    asked: list[str] = []
    for n, message in enumerate(messages):
        where = f"messages.{n}"
        role = field(message, where, "role", str)
        require(role in ("user", "assistant"), f"{where}.role", "Input should be 'user' or 'assistant'")
        require(message.get("content"), where, "all messages must have non-empty content")
        parts += check_content(message["content"], f"{where}.content", role, names)
        check_answers(asked, blocks(message), n)
        asked = [block["id"] for block in blocks(message, "tool_use")]
    check_answers(asked, [], len(messages))
    ids = [part["id"] for part in parts if part["type"] == "tool_use"]
    require(len(ids) == len(set(ids)), "messages", "`tool_use` ids must be unique")
    return parts


def check_answers(asked: list[str], content: list[Json], n: int) -> None:
    """Message n must open with one result for each call of the message before it, and hold no others."""
    answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
    orphans = sorted(set(answered) - set(asked))
    require(
        not orphans,
        f"messages.{n}",
        f"unexpected `tool_use_id` found in `tool_result` blocks: {', '.join(orphans)}. "
        "Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
    )
    require(len(answered) == len(set(answered)), f"messages.{n}", "each tool_use must have a single result.")
    opening = {block["tool_use_id"] for block in content[: len(answered)] if block["type"] == "tool_result"}
    unanswered = [call_id for call_id in asked if call_id not in opening]
    require(
        not unanswered,
        f"messages.{n - 1}",
        f"`tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(unanswered)}. "
        "Each `tool_use` block must have a corresponding `tool_result` block in the next message.",
    )


def check_content(content: Any, where: str, holder: str, names: Collection[str]) -> list[Json]:
    """Check a list of blocks, and return them together with the blocks inside them."""
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    require(isinstance(content, list), where, "Input should be a valid list")
    parts = list(content)
    for n, block in enumerate(content):
        here, allowed = f"{where}.{n}", BLOCK_TYPES[holder]
        kind = field(block, here, "type", str)
        require(kind in allowed, here, f"Input tag '{kind}' does not match the expected tags: {allowed}")
        for key, expected in FIELDS.get(kind, {}).items():
            field(block, here, key, expected)
        if kind == "text":
            require(block["text"], here, "text content blocks must be non-empty")
            require(block["text"].strip(), here, "text content blocks must contain non-whitespace text")
        elif kind in FILES and block["source"].get("type") == "base64":
            check_file(block["source"], f"{here}.source", kind)
        elif kind == "tool_reference":
            name = block["tool_name"]
            require(name in names, here, f"Tool reference '{name}' not found in available tools")
        elif kind == "tool_result":
            parts += check_content(block.get("content") or [], f"{here}.content", kind, names)
    return parts


def check_file(source: Json, where: str, kind: str) -> None:
    media_type = field(source, where, "media_type", str)
    require(media_type in FILES[kind], f"{where}.media_type", f"Input should be one of {list(FILES[kind])}")
    try:
        data = base64.b64decode(field(source, where, "data", str), validate=True)
    except ValueError:
        raise BadRequest(f"{where}.data: The {kind} is not valid base64") from None
    require(re.match(FILES[kind][media_type], data), f"{where}.data", f"This is not a valid {media_type}")
