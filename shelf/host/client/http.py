"""The transports for a remote server: Streamable HTTP, and the older SSE."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INTERNAL_ERROR, JSONRPCError

from shelf.host.client.authorizer import Authorizer
from shelf.host.client.faults import (
    MAX_MESSAGE_BYTES,
    HttpFault,
    SessionForgotten,
    TokenUnavailable,
    TooLarge,
    Unauthorized,
    missing_scopes,
    rpc_method,
)
from shelf.host.client.stdio import OnLost, whole_characters
from shelf.host.tokens import what_was_refused
from shelf.ports import is_loopback

SDK_HEADERS = ("accept", "content-type", "mcp-")


class Body(httpx2.AsyncByteStream):
    """Bounded, and without the halves of characters for which the SDK would refuse a whole message."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        is_stream = self._response.headers.get("content-type", "").startswith("text/event-stream")
        held, size = bytearray(), 0
        async for chunk in self._response.aiter_bytes():
            held += chunk
            size = len(held) if is_stream else size + len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise TooLarge("the reply is too large")
            if held.endswith((b"\n", b"\r")) or b"\\" not in held[-12:]:  # never part an escape or a pair
                yield whole_characters(bytes(held))
                held.clear()
        yield whole_characters(bytes(held))

    async def aclose(self) -> None:
        await self._response.aclose()


class HttpClient(httpx2.AsyncClient):
    """Authorizes each request, and looks at each response before the SDK does.

    The SDK's transports follow no redirect to another origin, so a token goes to this server alone.
    """

    def __init__(self, authorizer: Authorizer) -> None:
        spec = authorizer.spec
        limits = httpx2.Limits(max_connections=None)
        super().__init__(
            headers=dict(spec.headers),
            timeout=None,  # the host's own deadlines cover whole operations, and a quiet stream is no fault
            limits=limits,
            # A client that is given a transport uses no proxy.
            transport=httpx2.AsyncHTTPTransport(limits=limits) if is_loopback(spec.url) else None,
        )
        self._authorizer = authorizer

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        await self._authorize(request)
        response = await self._send_once(request, stream, options)
        if response.status_code == 401:
            refusal = await self._refusal(response)
            if refusal.may_have_run:
                with suppress(TokenUnavailable):  # a new token is for the next call, and not for this one
                    refusal.is_renewed = await self._authorize(request, response)
            elif await self._authorize(request, response):
                response = await self._send_once(request, stream, options)
                refusal = await self._refusal(response) if response.status_code == 401 else refusal
            if response.status_code == 401 and not self._is_in_background(request):
                raise refusal
        return await self._on_error(response) if response.is_error else response

    async def _authorize(self, request: httpx2.Request, refused: httpx2.Response | None = None) -> bool:
        """Give the request the credentials of the moment. True if it had other ones."""
        try:
            headers = await self._authorizer.headers(refused)
        except TokenUnavailable as error:
            error.request = request
            raise
        # The SDK's own headers, such as Accept, win over an entry's.
        mine = {k: v for k, v in headers.items() if not k.lower().startswith(SDK_HEADERS)}
        is_new = any(request.headers.get(name) != value for name, value in mine.items())
        request.headers.update(mine)
        return is_new

    async def _refusal(self, response: httpx2.Response) -> Unauthorized:
        request, has_challenge = response.request, "www-authenticate" in response.headers
        if request.method != "POST":
            return Unauthorized(response, "everything")
        method = rpc_method(request)
        if method == "server/discover":  # an old server's proxy may refuse just this
            return Unauthorized(response, "everything" if has_challenge else "this request")
        had_token = "authorization" in request.headers
        refused = await what_was_refused(method, had_token, has_challenge, lambda: self._probe(request))
        return Unauthorized(response, refused)

    def _is_in_background(self, request: httpx2.Request) -> bool:
        """Such as the GET that resumes a reply. Its failure says nothing of whether a call has run."""
        return request.method != "POST"

    async def _send_once(
        self, request: httpx2.Request, stream: bool, options: dict[str, Any]
    ) -> httpx2.Response:
        response = await super().send(request, stream=True, **options)
        if not response.is_redirect:
            headers = [(k, v) for k, v in response.headers.raw if k.lower() != b"content-encoding"]
            response = httpx2.Response(
                response.status_code, headers=headers, stream=Body(response), request=request
            )
        if stream and not response.is_error:
            return response
        async with aclosing(response):
            await response.aread()
        return response

    async def _on_error(self, response: httpx2.Response) -> httpx2.Response:
        request, status = response.request, response.status_code
        in_session = "mcp-session-id" in request.headers
        if self._is_in_background(request):
            return response
        if missing_scopes(response) is not None:
            raise Unauthorized(response)
        if status in (403, 429) or status > 501:
            raise HttpFault(response)
        # The status could be a tool's own complaint.
        if status in (400, 404) and in_session and await self._probe(request) == status:
            raise SessionForgotten(response)
        with suppress(ValueError):
            JSONRPCError.model_validate_json(response.content)
            return response
        # The SDK would report any other body as "an error response".
        said = f"HTTP {status}: {self._authorizer.secrets.mask_error(response.text)[:500]}".strip(": ")
        error = {"jsonrpc": "2.0", "id": None, "error": {"code": INTERNAL_ERROR, "message": said}}
        return httpx2.Response(status, json=error, request=request)

    async def _probe(self, request: httpx2.Request) -> int | None:
        """The status of a harmless request, in the same session and with the same credentials."""
        of_its_own = ("content-length", "mcp-method", "mcp-name", "mcp-param-")
        headers = {name: value for name, value in request.headers.items() if not name.startswith(of_its_own)}
        headers |= {"mcp-method": "tools/list"} if "mcp-method" in request.headers else {}
        question = {"jsonrpc": "2.0", "id": "is-the-session-alive", "method": "tools/list"}
        with suppress(httpx2.RequestError):
            probe = self.build_request("POST", request.url, headers=headers, json=question)
            answer = await super().send(probe, stream=True)
            await answer.aclose()
            return answer.status_code
        return None


class SseClient(HttpClient):
    """Over SSE, the SDK only logs a request that fails. It means that the server is lost."""

    def __init__(self, authorizer: Authorizer, on_lost: OnLost) -> None:
        super().__init__(authorizer)
        self._on_lost = on_lost

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            return await super().send(request, **options)
        except httpx2.RequestError as error:
            self._on_lost(error)
            raise

    async def _on_error(self, response: httpx2.Response) -> httpx2.Response:
        raise HttpFault(response) if missing_scopes(response) is None else Unauthorized(response)

    def _is_in_background(self, request: httpx2.Request) -> bool:
        return False


@asynccontextmanager
async def streamable_http(authorizer: Authorizer) -> AsyncIterator[Any]:
    async with (
        HttpClient(authorizer) as client,
        streamable_http_client(
            authorizer.spec.url,
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def sse(authorizer: Authorizer, on_lost: OnLost) -> AsyncIterator[Any]:
    """Messages pass through a stream of ours, since the SDK doesn't say when its own has ended."""
    sending, receiving = anyio.create_memory_object_stream[Any]()

    def give_up(error: BaseException | None) -> None:
        on_lost(error)
        sending.close()

    async def relay(incoming: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in incoming:
                await sending.send(message)
        give_up(None)

    opening = sse_client(
        authorizer.spec.url,
        httpx_client_factory=lambda *_, **__: SseClient(authorizer, give_up),
        max_sse_event_size=MAX_MESSAGE_BYTES,
    )
    async with sending, receiving, opening as (incoming, outgoing):
        relaying = asyncio.create_task(relay(incoming))
        try:
            yield receiving, outgoing
        finally:
            relaying.cancel()
