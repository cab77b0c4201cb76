"""A run of the program. A stage's script plays the model through this, a turn at a time."""

import json
import queue
import secrets
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from shelf import practice
from shelf.host.tool import Json
from shelf.ports import listen
from shelf.practice import validation
from shelf.practice.endpoint import Response, json_response, streamed
from shelf.workbook.local_server import LocalServer, error_response
from shelf.workbook.stages import relay
from shelf.workbook.stages.program import Program, environment, with_less_collecting
from shelf.workbook.stages.servers import FakeServer, fresh_word

POLL_SECONDS = 0.01
LOGGED_LINES = 40
LOGGED_CHARS = 600


class Failure(Exception):
    """What the grader saw, and the mistake that usually causes it."""

    def __init__(self, seen: str, mistake: str) -> None:
        super().__init__(seen)
        self.seen, self.mistake = seen, mistake


class Cancelled(Exception):
    """Nobody wants this trial's verdict any more."""


class Trial:
    program: Program

    def __init__(self, command: Sequence[str], cancelled: threading.Event, cwd: Path | None) -> None:
        self.command, self._cancelled, self._cwd = command, cancelled, cwd
        self.question = f"What do the records say about {fresh_word()}?"
        self.servers: Sequence[FakeServer] = []
        self.config: Json = {}
        self.log: deque[tuple[str, str]] = deque(maxlen=LOGGED_LINES)
        self.request: Json = {}  # the latest that the model was sent
        self._tag = secrets.token_hex(8)
        self._requests: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Response] = queue.SimpleQueue()
        self._cleanup = ExitStack()

    def start(self, *servers: FakeServer, judges_exit: bool = False) -> None:
        """Write a config that holds these servers, and run the program on it."""
        cleanup = self._cleanup
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        web = cleanup.enter_context(LocalServer(listen(0, "the grader"), self._respond))
        self.servers = servers
        self.over = threading.Event()  # a server that never answers waits for this
        self.log.clear()
        self.config = {"mcpServers": {server.id: self._entry(server, web) for server in servers}}
        path = folder / "mcp.json"
        path.write_text(json.dumps(self.config), encoding="utf-8")
        env = environment(web.url, folder, self._tag)
        # Another Python may need its own sitecustomize. And collecting at exit can end a forgotten server.
        if self.command[0] == sys.executable and not judges_exit:
            env = with_less_collecting(env)
        self.program = Program([*self.command, str(path), self.question], env, self._cwd)
        threading.Thread(target=web.serve_forever, args=(POLL_SECONDS,), daemon=True).start()
        cleanup.callback(web.shutdown)
        cleanup.callback(self.over.set)
        cleanup.callback(self.program.stop)

    def close(self) -> None:
        self._cleanup.close()

    def next_request(self) -> bool:
        """Wait for the program to ask the model, or to exit. True if it asked."""
        while self._requests.empty() and self.program.status is None:
            if self._cancelled.wait(POLL_SECONDS):
                raise Cancelled
            if reason := self.program.why_stuck():
                raise Failure(
                    f"The program {reason}, and the grader stopped it.",
                    "It waits or loops where it should go on. The last of the messages shows how far it got.",
                )
        if self._requests.empty():
            return False
        self.request = self._requests.get()
        try:
            validation.check(self.request)
        except validation.BadRequest as broken:
            self._note("model -> host", f"400: {broken}")
            raise Failure(
                f"The API would refuse this request with a 400: {broken}",
                "The request breaks a rule of the Messages API. The error names the field.",
            ) from None
        return True

    def reply(self, content: list[Json]) -> None:
        """Answer the latest request with these blocks."""
        self._note("model -> host", describe(content))
        message = {
            "id": f"msg_{fresh_word()}",
            "type": "message",
            "role": "assistant",
            "model": self.request["model"],
            "content": content,
            "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        self._replies.put(streamed(message) if self.request.get("stream") else json_response(message))

    def _entry(self, server: FakeServer, web: LocalServer) -> Json:
        path = f"/{self._tag}/{self.servers.index(server)}"
        if server.over_http:
            return {"url": f"{web.url}{path}/mcp"} | server.settings
        return {
            "command": sys.executable,
            "args": ["-IS", relay.__file__, web.hosts[0], path],
        } | server.settings

    def _respond(self, path: str, body: Json) -> Response:
        """Runs on the web server's threads."""
        self.program.heard_from()
        for number, server in enumerate(self.servers):
            if path.startswith(f"/{self._tag}/{number}/"):
                return server.respond(path.rpartition("/")[2], body, self._note)
        if path.partition("?")[0] != "/v1/messages":
            self._note("host -> model", f"POST {path}")
            return practice.respond(path, body)  # a count of tokens, or a 404
        self._note("host -> model", describe_request(body))
        self._requests.put(body)
        while not self.over.is_set():
            with suppress(queue.Empty):
                return self._replies.get(timeout=0.1)
        return error_response(400, "The stage is over.")

    def _note(self, who: str, what: str) -> None:
        self.log.append((who, what[:LOGGED_CHARS]))


def describe_request(body: Json) -> str:
    """The tools of a first request, and the last message of any."""
    try:
        names = ", ".join(tool["name"] for tool in body.get("tools") or [])
        offer = f", with tools: {names or 'none'}" if len(body["messages"]) == 1 else ""
        return describe(body["messages"][-1]["content"]) + offer
    except (LookupError, TypeError):  # malformed, so the rules will refuse it
        return json.dumps(body)


def describe(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return json.dumps(content)
    parts = []
    for block in content:
        if block["type"] == "tool_use":
            parts.append(f"tool_use {block['id']}: {block['name']} {json.dumps(block['input'])}")
        elif block["type"] == "tool_result":
            mark = " (is_error)" if block.get("is_error") else ""
            parts.append(f"tool_result {block['tool_use_id']}{mark}: {describe(block.get('content') or '')}")
        else:
            parts.append(json.dumps(block.get("text", block["type"])))
    return "\n".join(parts)
