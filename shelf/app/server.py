"""Serving the page on loopback, from before the SDKs are imported until Ctrl-C."""

import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute

from shelf.app.channel import MAX_COMMAND_BYTES, Tabs, channel
from shelf.app.guard import HEADERS, Guard
from shelf.app.lessons import lesson
from shelf.app.state import AppState

STATIC = Path(__file__).parent / "static"
# Not `mimetypes`: on Windows it reads the registry, which often calls a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


async def static(request: Request) -> Response:
    files = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}
    if path := files.get(request.path_params.get("name", "index.html")):
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])
    return PlainTextResponse("There is no such file.", 404)


async def serve(app_state: AppState, listener: socket.socket, announce: Callable[[Guard], None]) -> None:
    tabs = Tabs(app_state)

    # Closing happens here and not after `serve`, which ends by raising again the signal that stopped it.
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app_state.open()
        announce(guard)
        try:
            yield
        finally:
            await tabs.close()
            await app_state.close()

    token = secrets.token_hex(16)
    routes = [
        Route("/", static),
        Route("/static/{name}", static),
        Route("/lessons/{path:path}", lesson),
        WebSocketRoute("/channel", partial(channel, tabs)),
    ]
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], lifespan=lifespan)
    guard = Guard(app, listener.getsockname()[1], token)
    config = uvicorn.Config(
        guard,
        headers=list(HEADERS.items()),
        ws="websockets-sansio",
        ws_max_size=MAX_COMMAND_BYTES,
        ws_per_message_deflate=False,
        lifespan="on",
        log_level="error",  # the lower levels print paths, which hold the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    await uvicorn.Server(config).serve([listener])
