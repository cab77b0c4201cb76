"""A Messages endpoint that gives scripted replies, and refuses whatever the practice model would.

`Endpoint(reply(use("a__echo")), reply(say("Done.")))` answers with each in turn and then as the practice
model does. A reply may also be `(status, content type, bytes)`, or a function from the request to one.
Entered, it listens at `.url`; `.model()` reaches it with no socket.
"""

import itertools
import json

from support.web import Web

from shelf import Model, practice
from shelf.practice.endpoint import error

IDS = itertools.count()


def say(text):
    return {"type": "text", "text": text}


def use(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{next(IDS)}", "name": name, "input": arguments}


def reply(*content, stop=None, tokens=10):
    """Each block comes whole in its opening event, which the SDK accepts."""
    stop = stop or ("tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn")
    if stop == "pause_turn":  # the API pauses only while it runs a tool of its own
        content = (*content, use("web_search") | {"type": "server_tool_use"})
    usage = {"input_tokens": tokens, "output_tokens": 0}
    opening = {"id": "msg", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events = [("message_start", {"message": opening | {"usage": usage}})]
    for index, block in enumerate(content):
        is_text = block["type"] == "text"
        events.append(
            ("content_block_start", {"index": index, "content_block": say("") if is_text else block})
        )
        if is_text:
            events.append(("content_block_delta", {"index": index, "delta": block | {"type": "text_delta"}}))
        events.append(("content_block_stop", {"index": index}))
    events += [("message_delta", {"delta": {"stop_reason": stop}, "usage": usage}), ("message_stop", {})]
    stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in events)
    return 200, "text/event-stream", stream.encode()


def failure(status, message):
    return error(status, "error", message)


class Endpoint(Web):
    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []
        self.headers = []

    def respond(self, path, body):
        self.requests.append(body)
        as_practice = practice.respond(path, body)
        if as_practice[0] != 200 or not self.replies:
            return as_practice
        scripted = self.replies.pop(0)
        return scripted(body) if callable(scripted) else scripted

    def handle(self, request, body):
        self.headers.append(dict(request.headers))
        status, kind, content = self.respond(request.path, body)
        request.reply(status, content, kind)

    def model(self):
        import httpx2
        from anthropic import AsyncAnthropic

        def answer(request):
            status, kind, content = self.respond(request.url.path, json.loads(request.content))
            return httpx2.Response(status, headers={"content-type": kind}, content=content)

        offline = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
        client = AsyncAnthropic(
            api_key="fake", base_url="http://test.invalid", http_client=offline, max_retries=0
        )
        return Model(client, "scripted")
