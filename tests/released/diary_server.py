# It uses no SDK, so that its tool's definition never changes. Each call adds a line to the file in argv[1].
import json
import sys

TOOL = {
    "name": "write",
    "description": "Write a line in the diary.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "diary", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "Written."}]},
}
for request in map(json.loads, sys.stdin.buffer):
    if request["method"] == "tools/call":
        text = request["params"]["arguments"]["text"]
        with open(sys.argv[1], "a", encoding="utf-8") as diary:
            print(text, file=diary)
        if text == "never answered":
            continue
    if "id" in request:
        result = RESULTS.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
