"""A right host as unlike the plain one as can be: no SDK, no asyncio, numbered tools, a chatty stderr, and
a note in place of all that is not text. It starts at once, so most tests of the grader use it.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.request


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def fits(name, glob):
    return re.fullmatch(re.escape(glob).replace(r"\*", ".*").replace(r"\?", "."), name)


class Server:
    def __init__(self, id, entry):
        self.id, self.entry, self.process = id, entry, None
        self.tools, self.failure = [], "no answer"
        self.deadline = time.monotonic() + entry.get("connectTimeout", 60)
        self.starting = threading.Thread(target=self.start, daemon=True)
        self.starting.start()

    def start(self):
        try:
            if "command" in self.entry:
                command = [self.entry["command"], *self.entry["args"]]
                env = os.environ | self.entry.get("env", {})
                self.process = subprocess.Popen(command, env=env, stdin=-1, stdout=-1, bufsize=0)
            self.request("initialize", protocolVersion="2025-06-18")
            page = self.request("tools/list")
            tools = page["tools"]
            while "nextCursor" in page:
                page = self.request("tools/list", cursor=page["nextCursor"])
                tools += page["tools"]
            self.tools = [tool for tool in tools if self.keeps(tool["name"])]
            self.failure = None
        except (OSError, ValueError) as error:
            self.failure = error

    def keeps(self, name):
        if any(fits(name, glob) for glob in self.entry.get("excludeTools", [])):
            return False
        return "includeTools" not in self.entry or any(fits(name, g) for g in self.entry["includeTools"])

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        if "url" in self.entry:
            return post(self.entry["url"], message)["result"]
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        return json.loads(self.process.stdout.readline())["result"]


def words(result):
    said = [part["text"] if part["type"] == "text" else "[1 part omitted]" for part in result["content"]]
    said += [json.dumps(result["structuredContent"])] if "structuredContent" in result else []
    return "\n".join(said)


def answer(call, routes):
    try:
        server, tool = routes[call["name"]]
        result = server.request("tools/call", name=tool["name"], arguments=call["input"])
    except (KeyError, OSError, ValueError) as error:
        result = {"content": [{"type": "text", "text": repr(error)}], "isError": True}
    block = {"type": "tool_result", "tool_use_id": call["id"], "content": words(result)}
    return block | {"is_error": result["isError"]}


def converse(question, messages, servers):
    pairs = [(server, tool) for server in servers for tool in server.tools]
    routes = {f"t{number}": pair for number, pair in enumerate(pairs)}
    tools = [
        {
            "name": name,
            "description": f"[{server.id}] {tool['description']}",
            "input_schema": tool["inputSchema"],
        }
        for name, (server, tool) in routes.items()
    ]
    messages.append({"role": "user", "content": [{"type": "text", "text": question}]})
    for _ in range(10):
        body = {"model": "any", "max_tokens": 1, "tools": tools, "messages": messages}
        content = post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)["content"]
        results = [answer(block, routes) for block in content if block["type"] == "tool_use"]
        if not results:
            said = "".join(block.get("text", "") for block in content)
            messages.append({"role": "assistant", "content": said})
            return said
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
    sys.exit("too many turns")


def command(line, servers):
    holders = {}
    for server in servers:
        for tool in server.tools:
            holders.setdefault(tool["name"], []).append(server)
    if line == "/tools":
        return "\n".join(name + "".join(f"\n  {s.id}::{name}" for s in holders[name]) for name in holders)
    _, name, arguments = line.split(maxsplit=2)
    wanted, _, name = name.rpartition("::")
    found = [server for server in holders.get(name, []) if wanted in ("", server.id)]
    if len(found) != 1:
        return f"Which server? {[server.id for server in found]}"
    return words(found[0].request("tools/call", name=name, arguments=json.loads(arguments)))


def chat(servers):
    messages = []
    for line in sys.stdin:
        if line.startswith("/"):
            print(command(line.strip(), servers), file=sys.stderr)
        elif line.strip():
            print(converse(line, messages, servers))


def main(config, question=None):
    with open(config, encoding="utf-8") as file:
        servers = [Server(*item) for item in json.load(file)["mcpServers"].items()]
    try:
        for server in servers:
            print("waiting for", server.id, file=sys.stderr)
            server.starting.join(server.deadline - time.monotonic())
            if server.failure:
                print(server.id, server.failure, file=sys.stderr)
        print(converse(question, [], servers)) if question else chat(servers)
    finally:
        for server in servers:
            if server.process:
                server.process.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
