"""Serving the page on loopback, from before the SDKs are imported until Ctrl-C."""

import os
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

from shelf.app.channel import MAX_COMMAND_BYTES, channel
from shelf.app.guard import Guard
from shelf.app.lessons import lesson
from shelf.app.stage import Stage
from shelf.app.tabs import Tabs
from shelf.errors import ShelfError, UsageError
from shelf.toys import LOOPBACK

STATIC = Path(__file__).parent / "static"
# Not `mimetypes`: on Windows it reads the registry, which often calls a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"--port takes a number from 0 to 65535, not {port}.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ShelfError(
            f"Can't listen on port {port}: {os.strerror(error.errno or 0).lower()}.\n"
            "Choose another with --port, or leave --port out to get a free one."
        ) from None


async def static(request: Request) -> Response:
    files = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}
    if path := files.get(request.path_params.get("name", "index.html")):
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])
    return PlainTextResponse("There is no such file.", 404)


async def serve(stage: Stage, listener: socket.socket, announce: Callable[[Guard], None]) -> None:
    tabs = Tabs(stage)

    # Closing happens here and not after `serve`, which ends by raising again the signal that stopped it.
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        stage.open()
        announce(guard)
        try:
            yield
        finally:
            await tabs.close()
            await stage.close()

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
