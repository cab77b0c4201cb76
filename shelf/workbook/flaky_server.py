"""A lesson prop: a library's server that goes wrong in the ways that real ones do.

It speaks JSON-RPC by hand, so it starts at once. With --locked it needs a token, and with --silent it
never answers.
"""

import json
import os
import sys
from typing import Any

# cursor -> the tools on that page, and the next cursor
PAGES = {
    None: (["find_book", "borrow_book"], "page-2"),
    "page-2": (["return_book", "renew_book"], ""),
    "": (["read_every_book"], None),
}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "library", "version": "1"}}
        return {"result": {"protocolVersion": "2025-11-25", **about}}
    if method == "tools/list" and params.get("cursor") in PAGES:
        names, cursor = PAGES[params.get("cursor")]
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        return {"result": {"tools": tools} | ({} if cursor is None else {"nextCursor": cursor})}
    if method == "tools/call":
        if params["name"] == "read_every_book":
            sys.exit("fatal: out of memory")
        return {"result": {"content": [{"type": "text", "text": f"{params['name']} is done."}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    if "--locked" in sys.argv and not os.environ.get("LIBRARY_TOKEN"):
        sys.exit("fatal: LIBRARY_TOKEN is not set")
    for request in map(json.loads, sys.stdin):
        if "id" in request and "--silent" not in sys.argv:
            reply = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
