"""A loopback HTTP server on a thread, and a scripted MCP server behind it."""

import json
import queue
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from support.scripted import Server


class Web:
    """Subclasses write `handle(request, body)`. It can be entered again, on the same port."""

    port = 0

    def __enter__(self):
        web = self

        class Request(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                is_form = "urlencoded" in self.headers.get("content-type", "")
                read = dict(parse_qsl(body.decode())) if is_form else json.loads(body or "null")
                with suppress(ConnectionError):
                    web.handle(self, read)

            do_GET = do_DELETE = do_POST

            def reply(self, status, content=b"", kind="application/json", **headers):
                self.send_response(status)
                for name, value in {"content-type": kind, **headers}.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Request)
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class ScriptedWeb(Web):
    """The older protocol: Streamable HTTP with sessions at /mcp, and SSE at /sse.

    The tool `hang_up` closes the connection unanswered, and `bad_gateway` gets a 502.
    """

    def __init__(self, token=None, forgotten_status=404, **script):
        self.token, self.forgotten_status = token, forgotten_status
        self.server = Server(script)
        self.session = "first"
        self.calls = []
        self.events = queue.Queue()

    def handle(self, request, body):
        if self.token and request.headers["authorization"] != f"Bearer {self.token}":
            request.reply(401)
        elif (request.command, request.path) == ("GET", "/sse"):
            events = self.events = queue.Queue()
            request.reply(200, b"event: endpoint\ndata: /messages\n\n", "text/event-stream")
            while message := events.get():
                request.wfile.write(f"event: message\ndata: {json.dumps(message)}\n\n".encode())
        elif request.command != "POST" or request.path not in ("/mcp", "/messages"):
            request.reply(405)
        elif request.headers.get("mcp-session-id", self.session) != self.session:
            request.reply(self.forgotten_status, {"error": "No valid session ID provided"})
        elif "id" not in body:
            request.reply(202)
        else:
            self._answer(request, body["id"], body["method"], body.get("params") or {})

    def _answer(self, request, id, method, params):
        if method == "tools/call":
            self.calls.append(params["name"])
        if params.get("name") == "hang_up":
            return
        reply = {"jsonrpc": "2.0", "id": id} | self.server.answer(id, method, params)
        if params.get("name") == "bad_gateway":
            request.reply(502)
        elif request.path == "/messages":
            self.events.put(reply)
            request.reply(202)
        else:
            request.reply(200, reply, mcp_session_id=self.session)

    def __exit__(self, *error):
        self.events.put(None)
        super().__exit__(*error)
