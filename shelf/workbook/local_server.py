"""A small HTTP server that takes JSON on loopback. `shelf model` and the grader both run on it."""

import json
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import BaseServer, ThreadingTCPServer
from typing import Any, NamedTuple

from shelf.host.tool import Json
from shelf.ports import LOOPBACK
from shelf.practice import endpoint
from shelf.practice.endpoint import Response

MAX_BODY_BYTES = 32_000_000  # the Messages API's own limit
SHUTDOWN_SECONDS = 0.01  # how often a server looks whether it should stop


def error_response(status: int, text: str) -> Response:
    return endpoint.error(status, "invalid_request_error", text)


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    content: bytes


class LocalServer(ThreadingTCPServer):
    """Answers each POST with `respond(path, body)`, on a thread of its own, so `respond` may wait."""

    daemon_threads = True

    def __init__(self, listener: socket.socket, respond: Callable[[str, Json], Response]) -> None:
        BaseServer.__init__(self, listener.getsockname(), Handler)  # TCPServer's would open another socket
        self.socket, self.respond = listener, respond
        port = listener.getsockname()[1]
        self.hosts = [name + ("" if port == 80 else f":{port}") for name in (LOOPBACK, "localhost")]
        self.url = f"http://{self.hosts[0]}"

    @contextmanager
    def in_background(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, args=(SHUTDOWN_SECONDS,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()  # on Windows, closing the socket under that thread prints a traceback

    def answer(self, request: Request) -> tuple[Response, dict[str, str]]:
        """The response, and its extra headers. A server that takes more than JSON overrides this."""
        if request.method != "POST":
            return error_response(405, "Only POST is served here."), {}
        try:
            body = json.loads(request.content)
        except (ValueError, RecursionError) as error:
            return error_response(400, f"The body is not JSON: {error}"), {}
        if not isinstance(body, dict):
            return error_response(400, "The body must be a JSON object."), {}
        return self.respond(request.path, body), {}

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up at any time
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: LocalServer
    protocol_version = "HTTP/1.1"
    timeout = 60

    def do_POST(self) -> None:
        content = bytearray()  # read first: closing with bytes unread would lose the refusals below
        try:
            for size in self._sizes():
                if not 0 <= size <= MAX_BODY_BYTES - len(content):
                    return self._refuse(413, f"A request may hold at most {MAX_BODY_BYTES:,} bytes.")
                content += self.rfile.read(size)
        except ValueError:
            return self._refuse(400, "The body's length is not a number.")
        # Any web page can send to loopback, but its browser says so in one of these two headers.
        host = self.headers.get("Host")
        if host not in self.server.hosts or self.headers.get("Origin") not in (None, f"http://{host}"):
            return self._refuse(403, "Only programs on this machine are served, and no web page.")
        self._send(*self.server.answer(Request(self.command, self.path, self.headers, bytes(content))))

    do_GET = do_DELETE = do_POST

    def _refuse(self, status: int, text: str) -> None:
        self._send(error_response(status, text), {})

    def _sizes(self) -> Iterator[int]:
        """The size of each piece of the body. Many HTTP libraries send theirs in chunks."""
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield int(self.headers.get("Content-Length", 0))
            return
        while size := int(self.rfile.readline(100), 16):
            yield size
            self.rfile.readline(2)
        self.rfile.readline(2)

    def _send(self, response: Response, headers: dict[str, str]) -> None:
        status, content_type, content = response
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing. The default writes a line to stderr for each request."""
