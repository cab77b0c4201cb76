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
    schema: Json = field(default_factory=SCHEMA.copy)
    secret: str = field(default_factory=fresh_word)

    def result_for(self, key: object) -> str:
        return f"{key} is locked by {self.secret}" if self.fails else f"{key} holds {self.secret}"


@dataclass(eq=False)
class FakeServer:
    tools: list[FakeTool] = field(default_factory=lambda: [FakeTool()])
    id: str = field(default_factory=fresh_word)
    settings: Json = field(default_factory=dict)  # added to its entry in the config
    over_http: bool = False
    page_size: int = 1000
    resources: dict[str, str] = field(default_factory=dict)  # by URI. Only the first is listed
    prompts: dict[str, str] = field(default_factory=dict)  # by name. Each text is followed by its `topic`
    # Told of each of EVENTS, and each request's method. It may wait, or raise Exit.
    before: Callable[[str], object] = lambda event: None

    def __post_init__(self) -> None:
        self.starts = 0
        self.heard: set[str] = set()  # the same as `before` is told
        self.token: str | None = None  # from its environment
        self.calls: list[tuple[object, object]] = []  # the name and arguments of each
        self.fetched: list[object] = []  # each URI or prompt that was asked for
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
        shown = {key: params[key] for key in ("name", "arguments", "cursor", "uri") if key in params}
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
        offers = {"tools": True, "resources": self.resources, "prompts": self.prompts}
        capabilities: Json = {kind: {} for kind in offers if offers[kind]}
        if method == "initialize":
            self._initialized = True
            version = params["protocolVersion"] if params.get("protocolVersion") in LEGACY else LEGACY[-1]
            return {"protocolVersion": version, "capabilities": capabilities, "serverInfo": ABOUT}
        if method == "ping":
            return {}
        modern = "io.modelcontextprotocol/protocolVersion" in (params.get("_meta") or {})
        if not modern and not self._initialized:
            raise ValueError("send initialize first, or the protocol version in _meta")
        complete: Json = {"resultType": "complete"} if modern else {}
        uncached = complete | {"ttlMs": 0, "cacheScope": "private"} if modern else {}
        if method == "server/discover":
            return uncached | {"supportedVersions": [MODERN], "capabilities": capabilities}
        if method == "tools/list":
            return uncached | self._page(params.get("cursor"))
        if method == "tools/call":
            return complete | self._call(params.get("name"), params.get("arguments"))
        if method.partition("/")[0] in capabilities:
            return uncached | self._beyond_tools(method, params)
        raise LookupError(f"there is no method {method}")

    def _beyond_tools(self, method: str, params: Json) -> Json:
        if method == "resources/list":
            return {"resources": [{"uri": uri, "name": "notes"} for uri in self.resources][:1]}
        if method == "resources/templates/list":
            return {"resourceTemplates": []}
        if method == "prompts/list":
            return {"prompts": [{"name": name, "arguments": [{"name": "topic"}]} for name in self.prompts]}
        self.fetched.append(wanted := str(params.get("uri") or params.get("name")))
        if method == "resources/read" and wanted in self.resources:
            return {"contents": [{"uri": wanted, "text": self.resources[wanted]}]}
        if method == "prompts/get" and wanted in self.prompts:
            text = f"{self.prompts[wanted]} {dict(params.get('arguments') or {}).get('topic')}"
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        raise ValueError(f"there is no {wanted} here")

    def _page(self, cursor: object) -> Json:
        if cursor is not None and str(cursor) not in self._cursors:
            raise ValueError(f"{cursor!r} is not a cursor that this server gave out")
        first = 0 if cursor is None else self._cursors[str(cursor)]
        after = first + self.page_size
        tools = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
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


class AskingServer(FakeServer):
    """Holds each call until the client has answered `form`, if the client says that it can."""

    form: Json
    may_ask = False
    answer: object = None  # the latest
    _held: Json | None = None

    def _answer(self, message: Json, log: Callable[[str, str], None]) -> Response:
        params = message.get("params") or {}
        modern = (params.get("_meta") or {}).get("io.modelcontextprotocol/clientCapabilities")
        self.may_ask |= "elicitation" in (params.get("capabilities") or modern or {})
        if "inputResponses" in params:  # the newer era sends the call again, with the answer
            self.answer = dict(params["inputResponses"] or {}).get("form")
        elif "method" not in message and self._held:  # the older answers a request of ours
            self.answer, message = message.get("result"), self._held
        elif message.get("method") == "tools/call" and self.may_ask:
            log(f"{self.id} -> host", f"asks: {self.form['message']}")
            self._held, question = message, {"method": "elicitation/create", "params": self.form}
            needed = {"resultType": "input_required", "inputRequests": {"form": question}}
            reply = {"id": message.get("id"), "result": needed} if modern else question | {"id": fresh_word()}
            return json_response({"jsonrpc": "2.0"} | reply)
        return super()._answer(message, log)
