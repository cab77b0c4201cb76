"""The two ways to reach the gateway: as its parent process, or over loopback HTTP."""

import os
import re
import secrets
import sys
from contextlib import redirect_stdout
from typing import Any, Self

from mcp.server import Server
from mcp.server.stdio import stdio_server

from shelf.errors import UsageError
from shelf.host.client.faults import MAX_MESSAGE_BYTES
from shelf.ports import LOOPBACK, listen

TOKEN = "SHELF_GATEWAY_TOKEN"
WRONG_PATH = "Use the whole URL that `shelf serve` printed. Its secret part is new at each start.\n"


async def serve_stdio(server: Server[Any]) -> None:
    """Serve until stdin closes. Meanwhile anything else that is printed goes to stderr."""
    try:
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())
    except* BrokenPipeError:  # the client left without waiting for a reply
        pass


class Port:
    """A listening loopback port. Every user of a machine can reach one, so the URL holds a secret."""

    def __init__(self, number: int) -> None:
        token = os.environ.get(TOKEN) or secrets.token_hex(16)
        if not re.fullmatch(r"[A-Za-z0-9_-]{20,200}", token):
            raise UsageError(
                f"{TOKEN} must be 20 to 200 letters, digits, '-' or '_'. Change it, or unset it."
            )
        self._socket = listen(number, "--http")
        self._path = f"/{token}/mcp"
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}{self._path}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._socket.close()

    async def serve(self, server: Server[Any]) -> None:
        """Serve until Ctrl-C or SIGTERM."""
        import uvicorn
        from starlette.responses import PlainTextResponse

        # Given a loopback host, the SDK refuses a foreign Host or Origin, which keeps web pages out.
        app = server.streamable_http_app(
            host=LOOPBACK, streamable_http_path=self._path, max_request_body_size=MAX_MESSAGE_BYTES
        )
        app.add_exception_handler(404, lambda request, error: PlainTextResponse(WRONG_PATH, 404))
        # No access log, since it would repeat the secret.
        settings = uvicorn.Config(app, log_level="critical", access_log=False, timeout_graceful_shutdown=1)
        await uvicorn.Server(settings).serve([self._socket])
