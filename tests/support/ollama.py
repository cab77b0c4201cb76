"""Stands in for Ollama: it drops the start of a long history, and answers with what was left.

Its tokens are its own, so that the host can't know their size. `read` holds, for each reply, whether the
model saw the whole prompt. With `counts_cache_apart` it is a newer version, which leaves out of
`input_tokens` the start that a prompt shares with the one before.
"""

import json
from itertools import takewhile

from support.endpoint import reply, say
from support.web import Web

MODELS = {
    "tiny:latest": ["completion", "tools"],
    "eyes:2b": ["tools", "vision"],
    "plain:latest": ["completion"],
}


class Ollama(Web):
    def __init__(
        self, *replies, window=4096, bytes_per_token=4, cuts_to_half=False, counts_cache_apart=False
    ):
        self.replies, self.window = list(replies), window
        self.bytes_per_token, self.cuts_to_half = bytes_per_token, cuts_to_half
        self.counts_cache_apart, self.cached = counts_cache_apart, []
        self.unstreamed = [say("Yes")]
        self.requests, self.read, self.headers = [], [], []

    def handle(self, request, body):
        self.headers.append(dict(request.headers))
        if request.path == "/api/tags":
            request.reply(200, {"models": [{"name": name} for name in MODELS]})
        elif request.path == "/api/ps":  # "eyes:2b" is a copy, and is not listed under its own name
            windows = {"plain:latest": 100_000, "tiny:latest": self.window}
            request.reply(200, {"models": [{"name": n, "context_length": w} for n, w in windows.items()]})
        elif request.path == "/api/show":
            able = MODELS.get(body["model"]) or MODELS.get(f"{body['model']}:latest")
            request.reply(*((200, {"capabilities": able}) if able else (404, {"error": "model not found"})))
        else:
            status, kind, content = self.respond(body)
            request.reply(status, content, kind)

    def respond(self, body):
        kept, is_whole = self.keep(body)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(kept, self.cached, strict=False))
        tokens, cached = sum(kept), min(sum(size for size, _ in shared), sum(kept) - 1)
        self.cached = kept
        if not body.get("stream"):
            usage = {"input_tokens": tokens, "output_tokens": 1}
            if self.counts_cache_apart:
                usage |= {"input_tokens": tokens - cached, "cache_read_input_tokens": cached}
            return (
                200,
                "application/json",
                {"content": self.unstreamed, "stop_reason": "end_turn", "usage": usage},
            )
        self.requests.append(body)
        self.read.append(is_whole and tokens + body["max_tokens"] <= self.window)
        return self.replies.pop(0) if self.replies else reply(say("Done."), tokens=tokens)

    def keep(self, body):
        """The size of each part that the model reads, and whether that is all of them."""
        sizes = [self.tokens(text) for message in body["messages"] for text in texts(message["content"])]
        head, dropped = self.tokens(json.dumps(body.get("tools", []), separators=",:")), 0
        while head + sum(sizes[dropped:]) > self.window and dropped < len(sizes) - 1:
            dropped += 1
        if head + sum(sizes[dropped:]) > self.window:
            return [self.window // 2 + 2 if self.cuts_to_half else self.window], False
        return [head, *sizes[dropped:]], not dropped

    def tokens(self, text):
        return len(text.encode()) // self.bytes_per_token + 4


def texts(content):
    """Each result is a message of its own."""
    if isinstance(content, str):
        return [content]
    if content[0]["type"] == "tool_result":
        return [text for block in content for text in texts(block["content"])]
    return ["".join(block.get("text", "") for block in content)]


def as_the_model_sees(schema):
    """What Ollama keeps of a parameter's schema."""
    kept = {key: schema[key] for key in ("type", "description", "enum", "items", "required") if key in schema}
    if "anyOf" in schema:
        kept["anyOf"] = [as_the_model_sees(each) for each in schema["anyOf"]]
    if "properties" in schema:
        kept["properties"] = {name: as_the_model_sees(each) for name, each in schema["properties"].items()}
    return kept
