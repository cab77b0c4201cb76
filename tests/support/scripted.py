"""A stdio MCP server that follows a script. It uses only the standard library, so it starts at once.

`scripted(tools=["echo"], ...)` gives its config entry. A tool is a name or a whole definition, and
answers `LABEL.TOOL(ARGUMENTS)`. The other keys:

    label           starts each answer
    generated       add this many tools
    many_resources  list this many resources
    page_size       tools on each page; odd cursors: "circle", "endless", "empty", "blank" or "numbers"
    wait_for        answer nothing until this file exists
    complain        write this to stderr and exit with status 3
    on_discover     "ignore" or "exit"; by default it is refused, as an old server would
    stdout_first    text to print before the first message
    flood           "stderr" or "stdout": write to it without end
    journal         a file that gets a JSON line for each start and call; read it with `journal()`
    helper          start a child that ignores SIGTERM and holds our pipes
    capabilities    in place of the usual ones
    greeting        fields that replace those of the handshake's reply
    echo            log each message that it receives to stdout
    nags            ask its question again, whatever the answer
    listings        the result for each of some other methods, such as prompts/list

Some tools act: `crash` exits, `stall` never answers, `deafen` stops reading, `give` returns its `result`
argument, `reject` gives a protocol error, `relist` takes its `tools` as the new list, `question` elicits,
`plod` reports progress for its `steps`, and `print` prints its `line`, with the request's id in place of ID.
"""

import json
import os
import sys
import time


def scripted(entry=(), **script):
    return {
        "command": sys.executable,
        "args": ["-S", __file__, json.dumps(script, default=str)],
        **dict(entry),
    }


def offering(entry=(), *, resources=(), templates=(), prompts=(), listings=(), **script):
    """A server with more than tools. A read or a prompt answers `LABEL:URI` or `LABEL:NAME`."""
    listed = {
        "resources/list": {"resources": [{"uri": uri, "name": uri} for uri in resources]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": t, "name": t} for t in templates]},
        "prompts/list": {"prompts": [{"name": name} for name in prompts]},
    }
    capabilities = {"prompts": {}, "resources": {"subscribe": True}, "completions": {}}
    return scripted(entry, listings=listed | dict(listings), capabilities=capabilities, **script)


def read_only(*names):
    """Tools whose calls may overlap."""
    schema, marks = {"type": "object", "properties": {"text": {"type": "string"}}}, {"readOnlyHint": True}
    return [{"name": name, "inputSchema": schema, "annotations": marks} for name in names]


def journal(path, key):
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [entry[key] for entry in map(json.loads, lines) if key in entry]


class Server:
    def __init__(self, script):
        self.script = script
        self.set_tools(script.get("tools", []) + [f"made_{n}" for n in range(script.get("generated", 0))])

    def set_tools(self, tools):
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        self.tools = [
            {"name": tool, "description": f"Runs {tool}.", "inputSchema": schema}
            if isinstance(tool, str)
            else tool
            for tool in tools
        ]

    def note(self, **entry):
        if "journal" in self.script:
            with open(self.script["journal"], "a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")

    def write(self, message):
        sys.stdout.write(json.dumps({"jsonrpc": "2.0"} | message) + "\n")
        sys.stdout.flush()

    def begin(self):
        self.note(pid=os.getpid())
        if self.script.get("helper"):
            import subprocess

            code = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(120)"
            self.note(pid=subprocess.Popen([sys.executable, "-S", "-c", code], stdin=subprocess.DEVNULL).pid)
        if "complain" in self.script:
            sys.stderr.write(self.script["complain"])
            sys.exit(3)
        if "flood" in self.script:
            import threading

            threading.Thread(target=self.flood, daemon=True).start()
        sys.stdout.write(self.script.get("stdout_first", ""))
        while (
            not os.path.exists(self.script.get("wait_for", __file__)) or self.script.get("flood") == "stdout"
        ):
            time.sleep(0.02)

    def flood(self):
        while True:
            os.write({"stdout": 1, "stderr": 2}[self.script["flood"]], b"noise " * 10_000)

    def page(self, cursor):
        odd = self.script.get("cursors")
        if odd in ("circle", "endless"):
            return {"tools": self.tools, "nextCursor": "1" if odd == "circle" else str(int(cursor or 0) + 1)}
        if odd == "empty":
            return {"tools": self.tools[1:]} if cursor == "" else {"tools": self.tools[:1], "nextCursor": ""}
        if odd == "blank":
            return {"tools": self.tools, "nextCursor": ""}
        first = int(cursor or 0)
        after = first + self.script.get("page_size", len(self.tools))
        return {
            "tools": self.tools[first:after],
            **({"nextCursor": after if odd == "numbers" else str(after)} if self.tools[after:] else {}),
        }

    def call(self, id, name, arguments):
        self.note(call=name, arguments=arguments)
        if name == "crash":
            sys.exit("out of cheese")
        if name == "deafen":
            time.sleep(120)
        if name == "stall":
            return None
        if name == "print":
            return print(arguments["line"].replace("ID", str(id)), flush=True)
        if name == "plod":
            for step in range(arguments["steps"]):
                time.sleep(0.25)
                self.write(
                    {"method": "notifications/progress", "params": {"progressToken": id, "progress": step}}
                )
            return said("done")
        if name == "give":
            return {"result": arguments["result"]}
        if name == "reject":
            return {"error": {"code": -32602, "message": arguments.get("text", "no")}}
        if name == "question":
            form = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}
            params = {"message": "How large?", "requestedSchema": form}
            return self.write({"id": f"q{id}", "method": "elicitation/create", "params": params})
        if name == "relist":
            self.set_tools(arguments["tools"])
            self.write({"method": "notifications/tools/list_changed"})
        return said(f"{self.script.get('label', 'server')}.{name}({json.dumps(arguments)})")

    def beyond_tools(self, method, what):
        self.note(**{method: what})
        text = f"{self.script.get('label', 'server')}:{what}"
        message = {"role": "user", "content": {"type": "text", "text": text}}
        results = {
            "resources/read": {"contents": [{"uri": what, "text": text}]},
            "prompts/get": {"messages": [message]},
        }
        return {"result": results.get(method, {})}

    def answer(self, id, method, params):
        if method == "initialize":
            capabilities = self.script.get("capabilities", {"tools": {"listChanged": True}})
            about = {"name": "scripted", "version": "0"}
            usual = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}
            return {"result": usual | self.script.get("greeting", {})}
        if method == "tools/list" and (self.tools or "capabilities" not in self.script):
            return {"result": self.page(params.get("cursor"))}
        if method == "resources/list" and "many_resources" in self.script:
            uris = (f"made://{n}" for n in range(self.script["many_resources"]))
            return {"result": {"resources": [{"uri": uri, "name": uri} for uri in uris]}}
        if method in self.script.get("listings", {}):
            return {"result": self.script["listings"][method]}
        if method in ("resources/read", "prompts/get", "resources/subscribe", "resources/unsubscribe"):
            return self.beyond_tools(method, params.get("uri") or params["name"])
        if method == "tools/call":
            self.note(meta=params.get("_meta"))
            return self.call(id, params["name"], params.get("arguments", {}))
        if method == "server/discover" and self.script.get("on_discover") == "exit":
            sys.exit("not initialized")
        if method == "server/discover" and self.script.get("on_discover") == "ignore":
            return None
        return {"error": {"code": -32601, "message": "no such method"}}

    def serve(self):
        self.begin()
        for message in map(json.loads, sys.stdin.buffer):
            if self.script.get("echo"):
                print("Received:", json.dumps(message), flush=True)
            if "method" not in message and self.script.get("nags"):
                self.call(int(message["id"][1:]), "question", {})
            elif "method" not in message:
                self.write({"id": int(message["id"][1:])} | said(json.dumps(message.get("result"))))
            elif "id" not in message:
                self.note(notice=message["method"])
            elif reply := self.answer(message["id"], message["method"], message.get("params") or {}):
                self.write({"id": message["id"]} | reply)


def said(text):
    return {"result": {"content": [{"type": "text", "text": text}]}}


if __name__ == "__main__":
    Server(json.loads(sys.argv[1])).serve()
