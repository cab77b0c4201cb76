"""A right host as unlike the plain one as can be: no SDK, no asyncio, numbered tools, one call at a time.

It starts at once, so most tests of the grader use it.
"""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.request


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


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
            self.tools = [tool for tool in tools if tool["name"] not in self.entry.get("excludeTools", [])]
            self.failure = None
        except (OSError, ValueError) as error:
            self.failure = error

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        if "url" in self.entry:
            return post(self.entry["url"], message)["result"]
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        return json.loads(self.process.stdout.readline())["result"]


def answer(call, routes):
    try:
        server, tool = routes[call["name"]]
        result = server.request("tools/call", name=tool["name"], arguments=call["input"])
    except (KeyError, OSError, ValueError) as error:
        result = {"content": repr(error), "isError": True}
    block = {"type": "tool_result", "tool_use_id": call["id"], "content": result["content"]}
    return block | {"is_error": result["isError"]}


def converse(question, servers):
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
    messages = [{"role": "user", "content": [{"type": "text", "text": question}]}]
    for _ in range(10):
        body = {"model": "any", "max_tokens": 1, "tools": tools, "messages": messages}
        content = post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)["content"]
        results = [answer(block, routes) for block in content if block["type"] == "tool_use"]
        if not results:
            return content[0]["text"]
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
    sys.exit("too many turns")


def main(config, question):
    with open(config, encoding="utf-8") as file:
        servers = [Server(*item) for item in json.load(file)["mcpServers"].items()]
    try:
        for server in servers:
            server.starting.join(server.deadline - time.monotonic())
            if server.failure:
                print(server.id, server.failure, file=sys.stderr)
        print(converse(question, servers))
    finally:
        for server in servers:
            if server.process:
                server.process.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
