"""Find a model on Ollama, and make Ollama refuse what it would otherwise drop in silence.

Ollama speaks the Messages API. But it leaves out the start of a history that is too long for its window,
and any block that it doesn't know, and answers all the same. It takes twin tools and unanswered calls too.
`OllamaTransport` turns each into the 400 that Claude would send. So the host makes room as it does for any
model, and a lesson's mistakes fail as the lesson says.
"""

import json
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from shelf.agent.finding import undo_deferring
from shelf.agent.history import files_in
from shelf.errors import ModelError, UsageError
from shelf.host.schemas import follow
from shelf.host.tool import Json
from shelf.ports import LOOPBACK, is_loopback
from shelf.practice import validation
from shelf.practice.validation import BadRequest
from shelf.text import did_you_mean

PORT = 11434
RECOMMENDED = "qwen3:4b-instruct"  # it answers without thinking first, which on a CPU saves minutes
IMAGE_TOKENS = 768  # what Ollama allows for one, when it decides what to drop
MAX_BYTES_PER_TOKEN = 8  # prose has about four
GREETINGS = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi"}]
KEPT_KEYWORDS = ("type", "description", "enum", "anyOf", "items", "properties", "required")  # by Ollama
UNHELPFUL_KEYWORDS = ("$ref", "allOf", "$defs", "definitions", "$schema", "title")
MAX_REFERENCES = 100  # written out in full for one tool, since they can multiply
LARGER_WINDOW = "For a larger one, raise the context length in Ollama's settings, or OLLAMA_CONTEXT_LENGTH."


def address() -> str:
    """OLLAMA_HOST, as Ollama reads it: the scheme, the host and the port are each optional."""
    written = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    try:
        parts = urlsplit("//[::]" if written == "::" else written if "://" in written else f"//{written}")
        port = parts.port or {"": PORT, "http": 80, "https": 443}[parts.scheme]
    except (KeyError, ValueError):
        raise UsageError(f"OLLAMA_HOST should be an address such as {LOOPBACK}:{PORT}.") from None
    # 0.0.0.0 tells Ollama where to listen. Windows can't connect to it.
    host = parts.hostname if parts.hostname not in (None, "0.0.0.0", "::") else LOOPBACK
    host = f"[{host}]" if ":" in str(host) else host
    return f"{parts.scheme or 'http'}://{host}:{port}{parts.path.rstrip('/')}"


def is_at(url: str) -> bool:
    """Whether a --base-url is this machine's Ollama."""
    with suppress(UsageError):
        return is_loopback(url) and urlsplit(url).port in (PORT, urlsplit(address()).port)
    return False


def ask(url: str, path: str, body: Json | None = None) -> Json:
    """One request to Ollama's own API. Something that it doesn't have gives an empty answer."""
    where = urlsplit(url).netloc.rpartition("@")[2]
    try:
        reply = httpx2.request("POST" if body else "GET", url + path, json=body, timeout=20, trust_env=False)
        return {} if body and reply.status_code in (400, 404) else dict(reply.raise_for_status().json())
    except httpx2.ReadTimeout:
        raise ModelError(f"Ollama at {where} did not answer in time.\nTry again, or restart it.") from None
    except httpx2.TransportError:
        raise ModelError(
            f"Ollama is not running at {where}.\n"
            "Install it from https://ollama.com, then open its app or run: ollama serve"
        ) from None
    except (httpx2.HTTPError, TypeError, ValueError):
        raise ModelError(f"What runs at {where} did not answer as Ollama does. Check OLLAMA_HOST.") from None


def installed(url: str) -> list[str]:
    return [model["name"].removesuffix(":latest") for model in ask(url, "/api/tags").get("models") or ()]


def show(url: str, name: str) -> Json:
    return ask(url, "/api/show", {"model": name})


def capabilities(url: str, name: str) -> list[str]:
    """What the model can do, such as "vision". It must be there, and take tools."""
    if not (shown := show(url, name)):
        meant = did_you_mean(name, installed(url))
        raise ModelError(f"Ollama has no model called '{name}'.{meant}\nTo get it, run: ollama pull {name}")
    if "tools" not in shown.get("capabilities", ()):
        raise ModelError(f"{name} takes no tools.\nFor a model that does, run: ollama pull {RECOMMENDED}")
    return list(shown["capabilities"])


class OllamaTransport(httpx2.AsyncBaseTransport):
    def __init__(self, inner: httpx2.AsyncBaseTransport, url: str, takes_images: bool) -> None:
        self._inner, self._url, self._takes_images = inner, url, takes_images
        self._window = 0  # known once the model is loaded
        self._counted: deque[tuple[list[Any], int]] = deque(maxlen=8)  # recent prompts that were whole

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        is_count = request.url.path.endswith("/count_tokens")
        try:
            validation.check(json.loads(request.content, object_hook=add_signature), counting=is_count)
            body = json.loads(request.content)
            undo_deferring(body)
            body["tools"] = [readable_tool(tool) for tool in body["tools"]]
            self._check_files(body["messages"])
            tokens = await self._count(request, body)
        except BadRequest as refusal:
            error = {"type": "invalid_request_error", "message": str(refusal)}
            return httpx2.Response(400, json={"type": "error", "error": error})
        except httpx2.HTTPStatusError as failure:  # Ollama's own refusal
            return failure.response
        if is_count:
            return httpx2.Response(200, json={"input_tokens": tokens})
        # A reply that outgrew the window would push the start of the prompt out of it.
        room = min(body["max_tokens"], self._window - tokens)
        response = await self._send(request, "/v1/messages", body | {"max_tokens": room})
        if body.get("stream") or response.is_error:
            return response
        # It writes null for an empty reply, and may put blank text beside a call. Neither can be sent back.
        reply = json.loads(await response.aread())
        content = [b for b in reply["content"] or () if b["type"] != "text" or b.get("text", "").strip()]
        return httpx2.Response(200, json=reply | {"content": content})

    async def aclose(self) -> None:
        await self._inner.aclose()

    def _check_files(self, messages: list[Json]) -> None:
        for block in files_in(messages):
            if block["type"] == "document":
                raise BadRequest("Ollama can't read a PDF.")
            if not self._takes_images:
                raise BadRequest("This model can't read an image.")

    async def _count(self, request: httpx2.Request, body: Json) -> int:
        """The prompt's tokens, if Ollama reads all of it and has an eighth of its window left for a reply."""
        prompt = [[body.get("system"), body.get("tools")], *droppable_parts(body["messages"])]
        if not self._window or token_bound(prompt) <= self._window * MAX_BYTES_PER_TOKEN:
            tokens = await self._tokens_kept(request, body)
            self._window = await self._read_window(request, body["model"])
            if tokens <= self._window * 7 / 8 and (
                self._is_whole(prompt, tokens) or await self._reads_start(request, body, tokens)
            ):
                self._counted.append((prompt, tokens))
                return tokens
        raise BadRequest(f"The prompt is too long for a window of {self._window:,} tokens.\n{LARGER_WINDOW}")

    async def _tokens_kept(self, request: httpx2.Request, body: Json) -> int:
        """Count the tokens that Ollama reads, by asking for a reply of one. It has no count_tokens."""
        reply = await self._json(request, "/v1/messages", body | {"max_tokens": 1, "stream": False})
        # Newer versions count apart what they had cached.
        return int(reply["usage"]["input_tokens"] + (reply["usage"].get("cache_read_input_tokens") or 0))

    async def _reads_start(self, request: httpx2.Request, body: Json, tokens: int) -> bool:
        """Is the start read? Only then do messages put before it add to the count. It costs the cache."""
        longer = body | {"messages": [*GREETINGS, *body["messages"]]}
        return await self._tokens_kept(request, longer) > tokens

    def _is_whole(self, prompt: list[Any], tokens: int) -> bool:
        """Is it certain that nothing was dropped? A small count is no proof, being of what was kept."""
        # What was added to a prompt that was whole is too small to have filled the window.
        for earlier, count in self._counted:
            is_its_start = prompt[: len(earlier)] == earlier
            if is_its_start and count + token_bound(prompt[len(earlier) :]) < self._window:
                return True
        # Or any message would still fit. Ollama drops one only if it must, and never drops the last.
        largest = max(map(token_bound, prompt[1:-1]), default=0)
        # Some versions cut a last message that is too long by itself, to just over half the window.
        may_be_cut = 0 <= tokens - self._window // 2 < 32 and token_bound(prompt) >= self._window
        return tokens + largest < self._window and not may_be_cut

    async def _read_window(self, request: httpx2.Request, name: str) -> int:
        loaded = (await self._json(request, "/api/ps"))["models"]
        named = [model for model in loaded if model["name"] in (name, f"{name}:latest")]
        if not loaded:
            raise BadRequest(f"Ollama unloaded {name}, so its window is unknown. Check OLLAMA_KEEP_ALIVE.")
        # A copy of a model is listed under the name that loaded its weights.
        return min(int(model["context_length"]) for model in named or loaded)

    async def _json(self, original: httpx2.Request, path: str, body: Json | None = None) -> Any:
        response = await self._send(original, path, body)
        await response.aread()
        response.request = original
        return response.raise_for_status().json()

    async def _send(self, original: httpx2.Request, path: str, body: Json | None) -> httpx2.Response:
        headers = {name: value for name, value in original.headers.items() if name != "content-length"}
        method, timeouts = "POST" if body else "GET", original.extensions
        request = httpx2.Request(method, self._url + path, json=body, headers=headers, extensions=timeouts)
        return await self._inner.handle_async_request(request)


def readable_tool(tool: Json) -> Json:
    """The tool, with its schema in the few keywords that Ollama passes on to the model."""
    root = tool["input_schema"]
    schema = readable_schema(root, root, (), iter(range(MAX_REFERENCES)))
    about = f"{tool.get('description') or ''} {schema.pop('description', '')}"  # dropped at the top
    return tool | {"description": about.strip(), "input_schema": schema}


def readable_schema(schema: Any, root: Json, within: tuple[str, ...], budget: Iterator[int]) -> Json:
    """Write out a schema's references, and put in its description what Ollama would drop."""
    if not isinstance(schema, dict):
        return {}

    def readable(part: Any) -> Json:
        return readable_schema(part, root, within, budget)

    parts = [readable(part) for part in schema.get("allOf", ())]
    if isinstance(target := follow(root, reference := schema.get("$ref", "")), dict):
        if reference in within or next(budget, None) is None:
            target = {key: target[key] for key in ("type", "description", "enum") if key in target}
        parts.insert(0, readable_schema(target, root, (*within, reference), budget))
    own: Json = {}
    for key, value in schema.items():
        match key, value:
            case "properties", dict():
                own[key] = {name: readable(part) for name, part in value.items()}
            case "anyOf" | "oneOf", list():
                own["anyOf"] = [readable(part) for part in value]
            case "prefixItems", list():
                own[key] = [readable(part) for part in value]
            case "items" | "additionalProperties", dict():
                own[key] = readable(value)
            case "const", _:
                own["enum"] = [value]
            case _ if key not in (*UNHELPFUL_KEYWORDS, "additionalProperties") and value is not None:
                own[key] = value
    dropped = {key: own.pop(key) for key in list(own) if key not in KEPT_KEYWORDS}
    in_words = {"description": json.dumps(dropped, ensure_ascii=False)} if dropped else {}
    return merge_schemas([*parts, own, in_words])


def merge_schemas(schemas: list[Json]) -> Json:
    """One schema that says what all of these do. Where they clash, the last wins."""
    whole: Json = {}
    for key, value in (item for schema in schemas for item in schema.items()):
        if key == "properties":
            value = whole.get(key, {}) | value
        elif key == "required" and key in whole:
            value = list(dict.fromkeys([*whole[key], *value]))
        elif key == "description" and key in whole:
            value = f"{whole[key]} {value}"
        whole[key] = value
    return whole


def add_signature(block: Json) -> Json:
    """Give a thinking block the signature that the API requires and Ollama leaves out."""
    return block | {"signature": ""} if block.get("type") == "thinking" else block


def droppable_parts(messages: list[Json]) -> list[Any]:
    """What Ollama keeps or drops as one: a message, or each of a message's results."""
    parts: list[Any] = []
    for message in messages:
        blocks = message["content"] if isinstance(message["content"], list) else []
        has_results = any(block["type"] == "tool_result" for block in blocks)
        parts += blocks if has_results else [message]
    return parts


def token_bound(value: Any) -> int:
    """The most tokens that a value can take: one a byte. Its keys stand for a template's marks."""
    match value:
        case {"type": "image", "source": _}:
            return IMAGE_TOKENS
        case dict() | list() | tuple():
            return sum(map(token_bound, value.items() if isinstance(value, dict) else value))
    return len(str(value).encode("utf-8", "replace")) + 1
