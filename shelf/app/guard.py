"""Who gets in. The app starts programs and may spend money, so it answers only the person who ran it.

The token is the first part of every path. A cookie would not do: browsers send it to every port of a host.
"""

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from shelf.ports import LOOPBACK

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {  # the server adds these to every response
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode("ascii"))


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._token = token
        self._hosts = [name + ("" if port == 80 else f":{port}") for name in (LOOPBACK, "localhost")]
        self._ticket: str | None = None

    @property
    def url(self) -> str:
        return f"http://{self._hosts[0]}/{self._token}/"

    def single_use_url(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_hex(16)
        return f"http://{self._hosts[0]}/{self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._own_answer(scope)
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before it is accepted, this is a 403
        else:
            await (answer or self._app)(scope, receive, send)

    def _own_answer(self, scope: Scope) -> Response | None:
        """None if the request may go on to the app."""
        headers, first = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This app answers only its own page, on this machine.", 403)
        if self._ticket and same(first, self._ticket):
            self._ticket = None
            return RedirectResponse(self.url, 303)
        if not same(first, self._token):
            return PlainTextResponse(
                "Open the whole address that `shelf app` printed. It is new each time.", 403
            )
        if headers.get("content-length", "0") != "0" or "transfer-encoding" in headers:
            return PlainTextResponse("No request here takes a body.", 413, {"Connection": "close"})
        return None
