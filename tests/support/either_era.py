"""The scripted server, in whichever protocol its script's `era` names, with tools that talk back.

`ask` makes its `request` of the client, and returns the reply. `tell` sends its `notices`, and returns the
request's `_meta`. In the newer protocol, the script's `ttl` is the `ttlMs` of every listing, `hang_up` ends
every stream, and `listen_error` and `takes_uris` refuse a subscription in the two possible ways.
"""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from support.scripted import Server, offering, read_only, said

OLDER, NEWER = "2025-11-25", "2026-07-28"
STREAM = "io.modelcontextprotocol/subscriptionId"
CHANGES = ("list_changed", "updated")


def speaking(era, entry=(), *, tools=(), **script):
    config = offering(entry, era=era, tools=[*read_only("ask"), "tell", *tools], **script)
    config["args"][1] = __file__
    return config


class EitherEra(Server):
    def __init__(self, script):
        lists = {"prompts": {"listChanged": True}, "resources": {"listChanged": True, "subscribe": True}}
        capabilities = {"tools": {}, "logging": {}, "completions": {}} | lists
        super().__init__({"greeting": {"protocolVersion": OLDER}} | script | {"capabilities": capabilities})
        self.streams = {}  # id -> whether it is for resources' updates

    def answer(self, id, method, params):
        self.note(request={"method": method} | params)
        if self.script["era"] == "older":
            return self.either(id, method, params)
        if method == "initialize":
            versions = {"supported": [NEWER], "requested": params["protocolVersion"]}
            return {"error": {"code": -32022, "message": "Unsupported protocol version", "data": versions}}
        if params.get("name") == "hang_up":
            for stream in self.streams:
                self.write({"id": stream, "result": {"resultType": "complete", "_meta": {STREAM: stream}}})
        if method == "subscriptions/listen":
            if self.script.get("listen_error"):
                return {"error": {"code": -32603, "message": "no streams"}}
            if not self.script.get("takes_uris", True):
                params["notifications"].pop("resourceSubscriptions", None)
            self.streams[id] = "resourceSubscriptions" in params["notifications"]
            taken = {"notifications": params["notifications"], "_meta": {STREAM: id}}
            return self.write({"method": "notifications/subscriptions/acknowledged", "params": taken})
        if method == "server/discover":
            reply = {"result": {"supportedVersions": [NEWER], "capabilities": self.script["capabilities"]}}
        else:
            reply = self.either(id, method, params)
        if reply and "result" in reply:
            stamp = {"io.modelcontextprotocol/serverInfo": {"name": "inner", "version": "0"}}
            usual = {"resultType": "complete", "ttlMs": self.script.get("ttl", 0), "cacheScope": "public"}
            reply["result"] = usual | {"_meta": stamp} | reply["result"]
        return reply

    def either(self, id, method, params):
        arguments, meta = params.get("arguments", {}), params.get("_meta", {})
        if params.get("name") == "ask":
            return self.ask(id, arguments["request"], params)
        if params.get("name") == "tell":
            for notice in arguments.get("notices", []):
                self.tell(notice["method"], notice.get("params", {}), meta)
            return said(json.dumps(meta))
        if method == "logging/setLevel":
            return {"result": {}}
        if error := self.script.get("errors", {}).get(method):
            return {"error": error}
        return super().answer(id, method, params)

    def ask(self, id, request, params):
        if self.script["era"] == "older":
            return self.write({"id": f"q{id}"} | request)
        if params.get("requestState") == "mine":
            return said(json.dumps(params["inputResponses"]["own_key"]))
        needed = {"resultType": "input_required", "inputRequests": {"own_key": request}}
        return {"result": needed | {"requestState": "mine"}}

    def tell(self, method, params, meta):
        if method == "notifications/progress":
            params = params | {"progressToken": meta["progressToken"]}
        if self.script["era"] == "newer" and method.endswith(CHANGES):
            for stream in (id for id in self.streams if self.streams[id] == ("uri" in params)):
                self.write({"method": method, "params": params | {"_meta": {STREAM: stream}}})
        else:
            self.write({"method": method, "params": params})


if __name__ == "__main__":
    EitherEra(json.loads(sys.argv[1])).serve()
