"""The servers that the grader plays. They speak both eras of MCP, and remember what they were sent."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from shelf.host.tool import Json
from shelf.practice.endpoint import Response, json_response
from shelf.workbook.stages.relay import EXIT, TOKEN

WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "maple")
MODERN = "2026-07-28"
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ABOUT = {"name": "grader", "version": "1"}  # the same for all, so only the config's ids tell them apart
SCHEMA: Json = {
    "type": "object",
    "properties": {"key": {"type": "string"}, "count": {"type": "integer"}},
    "required": ["key"],
}
EVENTS = ("start", "stdin-closed")  # of its process
NO_REPLY: Response = 202, "text/plain", b""
chance = random.SystemRandom()


def fresh_word() -> str:
    """Different at each run, so that no program can pass by knowing it."""
    return f"{chance.choice(WORDS)}{chance.randrange(100_000, 1_000_000)}"


class Exit(Exception):
    """Ends a server's process. The message is its last words."""


def crash_at(moment: str, last_words: str) -> Callable[[str], None]:
    def before(event: str) -> None:
        if event == moment:
            raise Exit(last_words)

    return before


@dataclass
class FakeTool:
    name: str = field(default_factory=lambda: f"read_{fresh_word()}")
    fails: bool = False  # with an error result
    refuses: bool = False  # with an error of the protocol's
    annotations: Json | None = None
    result: Json | None = None  # in place of its usual text
    description: str = field(default_factory=lambda: f"Reads the {fresh_word()} records.")
    secret: str = field(default_factory=fresh_word)

    def result_for(self, key: object) -> str:
        return f"{key} is locked by {self.secret}" if self.fails else f"{key} holds {self.secret}"


@dataclass(eq=False)
class FakeServer:
    tools: list[FakeTool] = field(default_factory=lambda: [FakeTool()])
    id: str = field(default_factory=fresh_word)
    settings: Json = field(default_factory=dict)  # added to its entry in the config
    over_http: bool = False
    page_size: int = 100
    # Told of each of EVENTS, and each request's method. It may wait, or raise Exit.
    before: Callable[[str], object] = lambda event: None

    def __post_init__(self) -> None:
        self.starts = 0
        self.heard: set[str] = set()  # the same as `before` is told
        self.token: str | None = None  # from its environment
        self.calls: list[tuple[object, object]] = []  # the name and arguments of each
        self.copies_called: set[int] = set()  # by which start they came after
        self._initialized = False
        self._cursors: dict[str, int] = {}

    def respond(self, event: str, body: Json, log: Callable[[str, str], None]) -> Response:
        """Answer the relay, or a client that came over HTTP."""
        try:
            if event == "mcp":
                return self._answer(body, log)
            if event == "start":
                self.token = body["token"]
                log(self.id, f"started, with {TOKEN}={self.token}" if self.token else "started")
                self.starts += 1
            else:
                log(f"host -> {self.id}", "closed its stdin")
            self.heard.add(event)
            self.before(event)
            return NO_REPLY
        except Exit as words:
            log(self.id, "exited")
            return EXIT, "text/plain", str(words).encode()

    def _answer(self, message: Json, log: Callable[[str, str], None]) -> Response:
        if "id" not in message or "method" not in message:
            return NO_REPLY
        method, params = message["method"], message.get("params") or {}
        shown = {key: params[key] for key in ("name", "arguments", "cursor") if key in params}
        log(f"host -> {self.id}", f"{method} {json.dumps(shown) if shown else ''}")
        self.heard.add(method)
        if method == "tools/call":
            self.calls.append((params.get("name"), params.get("arguments")))
            self.copies_called.add(self.starts)
        self.before(method)
        reply: Json = {"jsonrpc": "2.0", "id": message["id"]}
        try:
            result = self._result(method, params)
        except (LookupError, ValueError) as error:
            log(f"{self.id} -> host", f"error: {error}")
            code = -32602 if isinstance(error, ValueError) else -32601
            return json_response(reply | {"error": {"code": code, "message": str(error)}})
        if "tools" in result:
            more = f"; nextCursor {result['nextCursor']!r}" if "nextCursor" in result else ""
            log(f"{self.id} -> host", ", ".join(tool["name"] for tool in result["tools"]) + more)
        elif "content" in result:
            parts = [part.get("text", f"({part['type']})") for part in result["content"]]
            parts += ["(structuredContent)"] * ("structuredContent" in result)
            log(f"{self.id} -> host", "isError: " * result["isError"] + ", ".join(parts))
        return json_response(reply | {"result": result})

    def _result(self, method: str, params: Json) -> Json:
        if method == "initialize":
            self._initialized = True
            version = params["protocolVersion"] if params.get("protocolVersion") in LEGACY else LEGACY[-1]
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": ABOUT}
        if method == "ping":
            return {}
        modern = "io.modelcontextprotocol/protocolVersion" in (params.get("_meta") or {})
        if not modern and not self._initialized:
            raise ValueError("send initialize first, or the protocol version in _meta")
        complete: Json = {"resultType": "complete"} if modern else {}
        uncached = complete | {"ttlMs": 0, "cacheScope": "private"} if modern else {}
        if method == "server/discover":
            return uncached | {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
        if method == "tools/list":
            return uncached | self._page(params.get("cursor"))
        if method == "tools/call":
            return complete | self._call(params.get("name"), params.get("arguments"))
        raise LookupError(f"there is no method {method}")

    def _page(self, cursor: object) -> Json:
        if cursor is not None and str(cursor) not in self._cursors:
            raise ValueError(f"{cursor!r} is not a cursor that this server gave out")
        first = 0 if cursor is None else self._cursors[str(cursor)]
        after = first + self.page_size
        tools = [
            {"name": tool.name, "description": tool.description, "inputSchema": SCHEMA}
            | ({"annotations": tool.annotations} if tool.annotations else {})
            for tool in self.tools[first:after]
        ]
        if after >= len(self.tools):
            return {"tools": tools}
        next_cursor = "" if first == self.page_size else fresh_word()  # even "" is a cursor
        self._cursors[next_cursor] = after
        return {"tools": tools, "nextCursor": next_cursor}

    def _call(self, name: object, arguments: object) -> Json:
        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            text, failed = f"Unknown tool: {name}", True
        elif not isinstance(arguments, dict) or "key" not in arguments:
            text, failed = "The argument key is required.", True
        elif tool.refuses:
            raise ValueError(f"{arguments['key']} is not allowed here")
        elif tool.result:
            return {"isError": False} | tool.result
        else:
            text, failed = tool.result_for(arguments["key"]), tool.fails
        return {"content": [{"type": "text", "text": text}], "isError": failed}
