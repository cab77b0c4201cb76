# It uses no SDK, so that its tool's definition never changes.
import json
import sys

TOOL = {
    "name": "read.note",
    "title": "Read a note",
    "description": "Reads a note.",
    "inputSchema": {"type": "object", "properties": {"$id": {"type": "integer", "default": 1}}},
    "annotations": {"readOnlyHint": True},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
