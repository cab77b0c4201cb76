"""A server that is reached over Streamable HTTP or the older SSE."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from shelf.host.client.limits import MAX_MESSAGE_BYTES
from shelf.host.client.lines import whole_characters
from shelf.host.config.spec import ServerSpec

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class HttpFault(httpx2.RequestError):
    """A status that the SDK would blur into "error response". As a RequestError it fails just one request."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase}")
        self.status = response.status_code


class SessionForgotten(HttpFault):
    """The server turned the request away unread, because it no longer knows our session."""


class TooLarge(httpx2.RequestError):
    pass


async def mended_body(chunks: AsyncIterator[bytes], is_one_message: bool) -> AsyncGenerator[bytes, None]:
    """Bounded, and without the halves of characters for which the SDK would refuse a whole message."""
    held = bytearray()
    size = 0
    async for chunk in chunks:
        held += chunk
        size = size + len(chunk) if is_one_message else len(held)
        if size > MAX_MESSAGE_BYTES:
            raise TooLarge("the reply is too large")
        if held.endswith((b"\n", b"\r")) or b"\\" not in held[-12:]:  # never part an escape or a pair
            yield whole_characters(bytes(held))
            held.clear()
    yield whole_characters(bytes(held))


async def inspect(response: httpx2.Response) -> None:
    status, read = response.status_code, response.aiter_bytes
    is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
    response.aiter_bytes = lambda *_, **__: mended_body(read(), not is_stream)  # type: ignore[method-assign]
    if response.request.method != "POST":
        return
    if status in (401, 403, 429) or status > 501:
        raise HttpFault(response)
    if "mcp-session-id" in response.request.headers and status in (400, 404):
        # The specification says 404, but many servers answer 400 with a word about the session. With the
        # code for invalid params, that word is about a tool's own argument.
        said = (await response.aread()).lower()
        if status == 404 or (b"session" in said and b"-32602" not in said):
            raise SessionForgotten(response)


def http_client(spec: ServerSpec) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers=dict(spec.headers),
        timeout=None,  # the host's own deadlines cover whole operations, and a quiet stream is no fault
        limits=httpx2.Limits(max_connections=None),
        trust_env=httpx2.URL(spec.url).host not in LOOPBACK,  # a proxy can't reach this machine's loopback
        event_hooks={"response": [inspect]},
    )


@asynccontextmanager
async def streamable_http(spec: ServerSpec) -> AsyncIterator[Any]:
    async with (
        http_client(spec) as client,
        streamable_http_client(
            spec.url,
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def sse(spec: ServerSpec, on_lost: Callable[[BaseException | None], None]) -> AsyncIterator[Any]:
    """The SDK only logs a failed POST or the end of the stream. Either means that the server is lost."""
    sending, receiving = anyio.create_memory_object_stream[Any]()
    client = http_client(spec)
    send = client.send

    async def send_or_give_up(request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = await send(request, **options)
            if response.is_error:
                await response.aclose()
                raise HttpFault(response)
        except httpx2.RequestError as error:
            on_lost(error)
            sending.close()
            raise
        return response

    async def relay(incoming: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError), sending:
            async for message in incoming:
                await sending.send(message)
        on_lost(None)

    client.send = send_or_give_up  # type: ignore[method-assign]
    opening = sse_client(
        spec.url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=MAX_MESSAGE_BYTES
    )
    async with sending, receiving, opening as (incoming, outgoing):
        relaying = asyncio.create_task(relay(incoming))
        try:
            yield receiving, outgoing
        finally:
            relaying.cancel()
