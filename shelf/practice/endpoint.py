"""Serve the Messages API's two paths, and send each reply as one JSON object or as server-sent events."""

import hashlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from shelf.practice import validation
from shelf.practice.messages import Json, ToolCall
from shelf.practice.tokens import CHARACTERS_PER_TOKEN, estimate_tokens, input_tokens
from shelf.practice.turn import take_turn

if TYPE_CHECKING:
    import httpx2

NAME = "practice"
CHUNK = 24

Response = tuple[int, str, bytes]  # the status, the content type and the body


def respond(path: str, body: Json, window: int | None = None) -> Response:
    """The status, content type and bytes that answer one POST. `window` is the most tokens that it reads."""
    path = path.partition("?")[0]
    counting = path.endswith("/v1/messages/count_tokens")
    if not counting and not path.endswith("/v1/messages"):
        return error(404, "not_found_error", f"The practice model does not serve {path}.")
    try:
        validation.check(body, counting=counting)
        if window is not None and not counting and (tokens := input_tokens(body)) > window:
            raise validation.BadRequest(f"prompt is too long: {tokens} tokens > {window} maximum")
    except validation.BadRequest as broken:
        return error(400, "invalid_request_error", str(broken))
    if counting:
        return json_response({"input_tokens": input_tokens(body)})
    reply = message(body, take_turn(body))
    return streamed(reply) if body.get("stream") else json_response(reply)


def transport(window: int | None = None) -> "httpx2.AsyncBaseTransport":
    """A transport for the `anthropic` client's `http_client`. It opens no connection."""
    import httpx2

    def handle(request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content or b"{}")
        status, content_type, content = respond(request.url.path, body, window)
        return httpx2.Response(status, headers={"content-type": content_type}, content=content)

    return httpx2.MockTransport(handle)


def message(body: Json, reply: str | list[ToolCall]) -> Json:
    # The history is different at every turn, so its digest makes ids that repeat only when it does.
    digest = hashlib.sha256(json.dumps(body["messages"], sort_keys=True).encode()).hexdigest()[:12]
    content: list[Json]
    if isinstance(reply, str):
        text = reply[: body["max_tokens"] * CHARACTERS_PER_TOKEN]
        content = [{"type": "text", "text": text}]
        stop_reason, cost = "end_turn" if text == reply else "max_tokens", estimate_tokens(text)
    else:
        content = [
            {"type": "tool_use", "id": f"toolu_{NAME}_{digest}_{n}", "name": name, "input": arguments}
            for n, (name, arguments) in enumerate(reply)
        ]
        stop_reason, cost = "tool_use", estimate_tokens(reply)
        if cost > body["max_tokens"]:
            content, stop_reason, cost = [], "max_tokens", body["max_tokens"]
    return {
        "id": f"msg_{NAME}_{digest}",
        "type": "message",
        "role": "assistant",
        "model": NAME,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": input_tokens(body), "output_tokens": cost},
    }


def json_response(payload: Json, status: int = 200) -> Response:
    return status, "application/json", json.dumps(payload).encode()


def error(status: int, kind: str, text: str) -> Response:
    return json_response({"type": "error", "error": {"type": kind, "message": text}}, status)


def streamed(whole: Json) -> Response:
    lines = (
        f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n" for kind, fields in events(whole)
    )
    return 200, "text/event-stream", "".join(lines).encode()


def events(whole: Json) -> Iterator[tuple[str, Json]]:
    usage = {**whole["usage"], "output_tokens": 0}
    yield "message_start", {"message": {**whole, "content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, kind, key, text = {**block, "text": ""}, "text_delta", "text", block["text"]
        elif block["type"] == "thinking":  # the grader's model thinks
            empty, kind, key = {**block, "thinking": "", "signature": ""}, "thinking_delta", "thinking"
            text = block["thinking"]
        elif block["type"] == "redacted_thinking":
            empty, text = block, ""
        else:
            empty, kind, key = {**block, "input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"])
        yield "content_block_start", {"index": index, "content_block": empty}
        for at in range(0, len(text), CHUNK):
            yield "content_block_delta", {"index": index, "delta": {"type": kind, key: text[at : at + CHUNK]}}
        if block["type"] == "thinking":
            signed = {"type": "signature_delta", "signature": block["signature"]}
            yield "content_block_delta", {"index": index, "delta": signed}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": whole["usage"]}
    yield "message_stop", {}
