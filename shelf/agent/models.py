"""Choosing a model. Whichever it is, it sits behind the real `anthropic` client."""

import asyncio
import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from shelf import practice
from shelf.errors import ModelError as ModelError
from shelf.errors import UsageError
from shelf.host.secrets import Secret
from shelf.ports import is_loopback
from shelf.text import did_you_mean

if TYPE_CHECKING:
    import httpx2
    from anthropic import AsyncAnthropic

CLAUDE = "claude-sonnet-5-6"
OLLAMA = "ollama:"
UNNAMED = "default"  # the id sent to --base-url when none is given; a local server has only one model
PLACEHOLDER_KEY = "no-key"
HOW_TO_SET_A_KEY = (
    "Set ANTHROPIC_API_KEY to a key from https://platform.claude.com, or use the free practice model."
)


@dataclass(frozen=True)
class Model(AbstractAsyncContextManager["Model"]):
    _client: "AsyncAnthropic | Future[Model]"
    id: str
    endpoint: str | None = None  # the host and port of --base-url, or of Ollama

    @property
    def client(self) -> "AsyncAnthropic":
        return self._client.result().client if isinstance(self._client, Future) else self._client

    @property
    def is_practice(self) -> bool:
        return self.id == practice.NAME and not self.endpoint

    @property
    def label(self) -> str:
        if self.is_practice:
            return "the practice model (offline, not Claude)"
        name = "the model" if self.id == UNNAMED else self.id
        return f"{name} at {self.endpoint}" if self.endpoint else name

    @property
    def keys(self) -> list[str]:
        return [key for key in (self.client.api_key, self.client.auth_token) if key]

    @property
    def secrets(self) -> list[Secret]:
        """A local endpoint is often given a key such as "x", and masking that would ruin every sentence."""
        return [Secret(key, "KEY") for key in self.keys if len(key) >= 8]

    async def __aexit__(self, *error: object) -> None:
        await self.client.close()


def open_model(name: str = practice.NAME, base_url: str | None = None) -> Model:
    """Open `practice`, `ollama:NAME`, `claude` or a model id. Only Anthropic gets an ANTHROPIC_* value."""
    model_id = CLAUDE if name == "claude" else name
    if base_url is None and name != practice.NAME and (meant := did_you_mean(name, [practice.NAME])):
        raise UsageError(f"There is no model called '{name}'.{meant}")  # a typo must not cost money
    is_on_ollama = name.startswith(OLLAMA) and name != OLLAMA
    if base_url is None and not is_on_ollama and re.match(r"oll?amm?a", name, re.IGNORECASE):
        raise UsageError(f"For a model on Ollama, write {OLLAMA}NAME. For the names, run: ollama list")
    endpoint = None if base_url is None else address_of(base_url)
    from anthropic import AnthropicError, AsyncAnthropic

    from shelf.agent import ollama

    if base_url is not None:
        url = base_url.rstrip("/").removesuffix("/v1")  # the client adds it, and most are quoted with it
        if is_on_ollama or (name != practice.NAME and ollama.is_at(url)):
            return ollama_model(name.removeprefix(OLLAMA), url)
        key = os.environ.get("SHELF_API_KEY", "").strip() or PLACEHOLDER_KEY
        client = foreign_client(url, key, http_client(url))
        return Model(client, UNNAMED if name == practice.NAME else model_id, endpoint)

    if is_on_ollama:
        return ollama_model(name.removeprefix(OLLAMA), ollama.address())

    if name == practice.NAME:
        return practice_model()

    try:
        client = AsyncAnthropic(http_client=http_client(os.environ.get("ANTHROPIC_BASE_URL", "")))
    except AnthropicError as error:
        raise ModelError(f"Your Anthropic credentials can't be read: {error}\n{HOW_TO_SET_A_KEY}") from None
    if not (client.api_key or client.auth_token or client.credentials):
        raise ModelError(f"{model_id} needs an API key, and none is set.\n{HOW_TO_SET_A_KEY}")
    return Model(client, model_id)


def ollama_model(name: str, url: str) -> Model:
    import httpx2

    from shelf.agent.ollama import OllamaTransport, capabilities

    takes_images = "vision" in capabilities(url, name)
    # A cloud model is only relayed by Ollama, which doesn't know its window. Counting would double the bill.
    plain = httpx2.AsyncHTTPTransport()
    transport = plain if name.endswith((":cloud", "-cloud")) else OllamaTransport(plain, url, takes_images)
    http = httpx2.AsyncClient(transport=transport)
    return Model(foreign_client(url, PLACEHOLDER_KEY, http), name, address_of(url))


def practice_model_soon() -> Model:
    """Open the practice model while the SDK is imported on a thread. The first request waits for that."""
    return Model(ThreadPoolExecutor(1).submit(open_model), practice.NAME)


def practice_model(window: int | None = None) -> Model:
    """Open the practice model. With a `window`, it refuses a request of more tokens, as a real one does."""
    import httpx2

    # A real request gives other tasks a turn. Without that, no deadline could stop a loop of requests.
    hooks = {"request": [lambda request: asyncio.sleep(0)]}
    offline = httpx2.AsyncClient(transport=practice.transport(window), event_hooks=hooks, trust_env=False)
    return Model(foreign_client("http://practice.invalid", PLACEHOLDER_KEY, offline, 0), practice.NAME)


def address_of(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise UsageError("--base-url takes an address such as http://127.0.0.1:8080.")


def http_client(url: str) -> "httpx2.AsyncClient | None":
    """For loopback, a client with a transport of its own, which therefore uses no proxy."""
    import httpx2
    from anthropic import DefaultAsyncHttpxClient

    return DefaultAsyncHttpxClient(transport=httpx2.AsyncHTTPTransport()) if is_loopback(url) else None


def foreign_client(
    url: str, key: str, http: "httpx2.AsyncClient | None", retries: int = 2
) -> "AsyncAnthropic":
    """Make a client that sends none of the environment's headers, which are meant for Anthropic."""
    from anthropic import AsyncAnthropic, omit

    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    headers: Any = {name: f"Bearer {key}" if name.lower() == "authorization" else omit for name in names}
    return AsyncAnthropic(
        api_key=key, base_url=url, http_client=http, max_retries=retries, default_headers=headers
    )
