"""One stage's runs of the program. A script plays the model and the person through this, a turn at a time."""

import json
import queue
import secrets
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from shelf import practice
from shelf.host.tool import Json
from shelf.ports import listen
from shelf.practice import validation
from shelf.practice.endpoint import Response, json_response, streamed
from shelf.practice.messages import blocks
from shelf.practice.validation import require
from shelf.workbook.crashes import advice_on, shortened
from shelf.workbook.local_server import LocalServer, error_response
from shelf.workbook.stages import relay
from shelf.workbook.stages.program import Program, environment
from shelf.workbook.stages.servers import FakeServer, fresh_word

POLL_SECONDS = 0.01
LOGGED_LINES = 100
LOGGED_CHARS = 600
# What a reply, and an MCP tool, have that the API refuses in a request.
EXTRA_INPUTS = {
    "messages": ("id", "model", "usage", "stop_reason"),
    "tools": ("inputSchema", "outputSchema", "output_schema", "annotations", "title"),
}


class Failure(Exception):
    """What the grader saw and, only where that shows it, the mistake."""

    def __init__(self, seen: str, mistake: str = "") -> None:
        super().__init__(seen)
        self.seen, self.mistake = seen, mistake


class Cancelled(Exception):
    """Nobody wants this trial's verdict any more."""


class Trial:
    """The folder, the config's path and the addresses stay the same from one run to the next."""

    program: Program

    def __init__(self, command: Sequence[str], cancelled: threading.Event, cwd: Path | None) -> None:
        self.command, self.cwd, self._cancelled = command, cwd, cancelled
        self.thinks = False  # whether each reply opens with thinking, as Claude's do
        self.log: deque[tuple[str, str]] = deque(maxlen=LOGGED_LINES)
        self.request: Json = {}  # the latest that the model was sent
        self._signed: dict[str, tuple[str, Json]] = {}  # a signature -> its thinking, and all before it
        self._tag = secrets.token_hex(8)
        self._run, self.cleanup = ExitStack(), ExitStack()
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.folder = Path(self.cleanup.enter_context(scratch))
        (self.folder / "home").mkdir()
        self._web = self.cleanup.enter_context(LocalServer(listen(0, "the grader"), self._respond))

    def start(
        self,
        *servers: FakeServer,
        rules: Sequence[Json] = (),
        options: str = "",
        chat: bool = False,
        person: bool = False,
        judges_exit: bool = False,
    ) -> None:
        """Run the program on these servers. Stdin is open for a person, or a chat, which has no question."""
        self.stop()
        self.servers, self.question = servers, fresh_question()
        self.is_chat, self.options = chat, options
        self.arguments = [*([] if chat else [self.question]), *options.split()]
        self.over = threading.Event()  # a server that never answers waits for this
        self._requests: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Response] = queue.SimpleQueue()
        self.log.clear()
        for server in servers:
            server.copies_called.clear()
        self.config: Json = {"mcpServers": {server.id: self._entry(server) for server in servers}}
        self.config |= {"rules": rules} if rules else {}
        path = self.folder / "mcp.json"
        path.write_text(json.dumps(self.config), encoding="utf-8")
        env = environment(self.command, self._web.url, self.folder, self._tag, judges_exit)
        self.program = Program([*self.command, str(path), *self.arguments], env, self.cwd, chat or person)
        self.serve(self._web)
        self._run.callback(self.over.set)
        self._run.callback(self.program.stop)

    def serve(self, web: LocalServer) -> None:
        """Answer its requests until this run ends."""
        self._run.enter_context(web.in_background())

    def stop(self) -> None:
        """End this run. Only then has all its output been read."""
        self._run.close()

    def close(self) -> None:
        with self.cleanup:
            self.stop()

    def type(self, line: str) -> None:
        """As the person, write a line to the program's stdin."""
        self.note("person -> host", json.dumps(line))
        self.program.write_line(line)

    def next_request(self, purpose: str, *, is_wanted: bool = True) -> bool:
        """Wait for the program to ask the model, or to exit. True if it asked. What is wanted is checked."""
        while True:
            has_exited = self.program.status is not None
            with suppress(queue.Empty):
                self.request = self._requests.get(timeout=0 if has_exited else POLL_SECONDS)
                break
            if has_exited:
                return False
            if self._cancelled.is_set():
                raise Cancelled
            if reason := self.program.why_stuck():
                raise Failure(
                    f"The program {reason} before {purpose}, and was stopped. {self._progress(is_wanted)}"
                )
        try:
            if is_wanted:
                self._check_request()
        except validation.BadRequest as broken:
            seen = f"The API would refuse this request with a 400: {broken}"
            raise Failure(f"{seen}\n{quote(self.request, str(broken))}", advice_on(str(broken))) from None
        return True

    def wait_for(self, has_happened: Callable[[], object]) -> bool:
        """False if the program first asks the model, exits or hangs."""
        while not has_happened():
            if self._cancelled.is_set():
                raise Cancelled
            if not self._requests.empty() or self.program.status is not None or self.program.why_stuck():
                return False
            time.sleep(POLL_SECONDS)
        return True

    def refuse(self, reason: str) -> None:
        """Answer the latest request with a 400."""
        self.note("model -> host", f"400: {reason}")
        self._replies.put(error_response(400, reason))

    def reply(self, *content: Json, tokens: int = 2) -> list[Json]:
        """Answer the latest request with these blocks. Gives all that was sent."""
        sent = [self.thinking(""), *content] if self.thinks else list(content)
        self.note("model -> host", describe(sent))
        message = {
            "id": f"msg_{fresh_word()}",
            "type": "message",
            "role": "assistant",
            "model": self.request["model"],
            "content": sent,
            "stop_reason": "tool_use" if sent[-1]["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": tokens // 2, "output_tokens": tokens // 2},
        }
        self._replies.put(streamed(message) if self.request.get("stream") else json_response(message))
        return sent

    def thinking(self, text: str) -> Json:
        """A block for the next reply, signed so that it can come back only after this very request."""
        self._signed[signature := secrets.token_hex(24)] = text, context(self.request, None)
        return {"type": "thinking", "thinking": text, "signature": signature}

    def _progress(self, is_request_wanted: bool) -> str:
        """How far a program that hangs has got."""
        if not is_request_wanted:
            return "It waits for something that never ends, such as a task that nothing has told to stop."
        started = sum(bool(server.heard) for server in self.servers)
        listed = sum("tools/list" in server.heard for server in self.servers)
        if not started:
            return "No server had been started, which takes both the `command` and the `args` of its entry."
        if listed == len(self.servers):
            return "Every server was up, so it waits for something else, such as an Event that is never set."
        return f"It had started {started} of the {len(self.servers)} in CONFIG, and asked {listed} for tools."

    def _check_request(self) -> None:
        validation.check(self.request)
        for field, keys in EXTRA_INPUTS.items():
            for n, item in enumerate(self.request.get(field) or []):
                for key in keys:
                    require(key not in item, f"{field}.{n}.{key}", "Extra inputs are not permitted")
        for n, message in enumerate(self.request["messages"]):
            for block in blocks(message, "thinking"):
                text, before = self._signed.get(block["signature"], (None, {}))
                require(text == block["thinking"], f"messages.{n}", "Invalid `signature` in `thinking`")
                for field, now in context(self.request, n).items():
                    said = f"This thinking is bound to a different conversation: `{field}` has changed since."
                    require(now == before[field], f"messages.{n}", said)

    def _entry(self, server: FakeServer) -> Json:
        path = f"/{self._tag}/{self.servers.index(server)}"
        if server.over_http:
            return {"url": f"{self._web.url}{path}/mcp"} | server.settings
        arguments = ["-IS", relay.__file__, self._web.hosts[0], path]
        return {"command": sys.executable, "args": arguments} | server.settings

    def _respond(self, path: str, body: Json) -> Response:
        """Runs on the web server's threads."""
        for number, server in enumerate(self.servers):
            if path.startswith(f"/{self._tag}/{number}/"):
                return server.respond(path.rpartition("/")[2], body, self.note)
        if path.partition("?")[0] != "/v1/messages":
            self.note("host -> model", f"POST {path}")
            return practice.respond(path, body)  # a count of tokens, or a 404
        self.note("host -> model", describe_request(body))
        over, replies = self.over, self._replies  # this run's, and not the next one's
        self._requests.put(body)
        while not over.is_set():
            with suppress(queue.Empty):
                return replies.get(timeout=0.1)
        return error_response(400, "The stage is over.")

    def note(self, who: str, what: str) -> None:
        """Log a message, which also shows that the program does not hang."""
        self.program.heard_from()
        self.log.append((who, what[:LOGGED_CHARS]))


def fresh_question() -> str:
    return f"What do the records say about {fresh_word()}?"


def context(request: Json, messages: int | None) -> Json:
    """All that a model has read by the end of so many messages, however it was spelled."""

    def plain(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {k: plain(v, k) for k, v in value.items() if k != "cache_control" and v is not None}
        if isinstance(value, str) and key in ("content", "system"):
            return [{"type": "text", "text": value}]
        return list(map(plain, value)) if isinstance(value, list) else value

    read = {field: request.get(field) or [] for field in ("system", "tools")}
    return dict(plain(read | {"messages": request["messages"][:messages]}))


def quote(request: Json, refusal: str) -> str:
    """The part of a request that a refusal points to. For whole messages, the outline of them all."""
    part: Any = request
    reached = []
    with suppress(LookupError, TypeError):
        path = refusal.partition(":")[0].replace(".custom", "").split(".")
        if path[0] == "messages" and len(path) <= 2:
            outline = (
                f"{m['role']} [{', '.join(b['type'] for b in blocks(m))}]" for m in request["messages"]
            )
            return f"Its messages are: {shortened(', '.join(outline))}"
        for step in path:
            part = part[int(step) if step.isdigit() else step]
            reached.append(step)
    return f"Its {'.'.join(reached) or 'body'} is: {shortened(json.dumps(part))}"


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
            parts.append(json.dumps(block["text"]) if block["type"] == "text" else f"({block['type']})")
    return "\n".join(parts)
