"""Choosing a model. Whichever it is, it sits behind the real `anthropic` client."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from shelf import practice
from shelf.errors import ShelfError, UsageError
from shelf.launch import quick_imports
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

CLAUDE = "claude-sonnet-5-6"
UNNAMED = "default"  # the id sent to --base-url when none is given; a local server has only one model
PLACEHOLDER_KEY = "no-key"
HOW_TO_SET_A_KEY = (
    "Set ANTHROPIC_API_KEY to a key from https://platform.claude.com, or use the free practice model."
)


class ModelError(ShelfError):
    """The model's endpoint refused a request or could not be reached."""


@dataclass(frozen=True)
class Model:
    _client: "AsyncAnthropic | Future[Model]"
    id: str
    endpoint: str | None = None  # the host and port of --base-url

    @property
    def client(self) -> "AsyncAnthropic":
        return self._client.result().client if isinstance(self._client, Future) else self._client

    @property
    def is_practice(self) -> bool:
        return self.id == practice.NAME

    @property
    def label(self) -> str:
        if self.is_practice:
            return "the practice model (offline, not Claude)"
        name = "the model" if self.id == UNNAMED else self.id
        return f"{name} at {self.endpoint}" if self.endpoint else name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.client.close()


def open_model(name: str = practice.NAME, base_url: str | None = None) -> Model:
    """`practice`, `claude` or a model id. Only Anthropic's own endpoint is given an ANTHROPIC_* value."""
    model_id = CLAUDE if name == "claude" else name
    if base_url is None and name != practice.NAME and (meant := did_you_mean(name, [practice.NAME])):
        raise UsageError(f"There is no model called '{name}'.{meant}")  # a typo must not cost money
    endpoint = None if base_url is None else address_of(base_url)
    with quick_imports():
        import httpx2
        from anthropic import AnthropicError, AsyncAnthropic

    if base_url is not None:
        key = os.environ.get("SHELF_API_KEY", "").strip() or PLACEHOLDER_KEY
        with anthropic_settings_hidden():
            # The client adds /v1 itself, and most endpoints are quoted with it.
            client = AsyncAnthropic(api_key=key, base_url=base_url.rstrip("/").removesuffix("/v1"))
        return Model(client, UNNAMED if name == practice.NAME else model_id, endpoint)

    if name == practice.NAME:
        offline = httpx2.AsyncClient(transport=practice.transport(), trust_env=False)
        with anthropic_settings_hidden():
            client = AsyncAnthropic(
                api_key=PLACEHOLDER_KEY,
                base_url="http://practice.invalid",
                http_client=offline,
                max_retries=0,
            )
        return Model(client, practice.NAME)

    try:
        client = AsyncAnthropic()
    except AnthropicError as error:
        raise ModelError(f"Your Anthropic credentials can't be read: {error}\n{HOW_TO_SET_A_KEY}") from None
    if not (client.api_key or client.auth_token or client.credentials):
        raise ModelError(f"{model_id} needs an API key, and none is set.\n{HOW_TO_SET_A_KEY}")
    return Model(client, model_id)


def practice_model_soon() -> Model:
    """Returns at once. The SDK is imported on a thread, and the first request waits for that."""
    return Model(ThreadPoolExecutor(1).submit(open_model), practice.NAME)


def address_of(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise UsageError("--base-url takes an address such as http://127.0.0.1:8080.")


@contextmanager
def anthropic_settings_hidden() -> Iterator[None]:
    """The client reads headers from the environment even when it is given a key."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("ANTHROPIC_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
