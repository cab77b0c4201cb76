"""What the program starts as a stdio server. It passes each message to the grader, which writes the reply.

This file is run as a script, and imports only the standard library, so that it starts at once.
"""

import json
import os
import sys
import threading
from http.client import HTTPConnection, HTTPException

EXIT = 410  # the status that tells this process to fail, with the body as its last words
TOKEN = "STAGE_TOKEN"
writing = threading.Lock()


def post(event: str, body: bytes) -> None:
    address, path = sys.argv[1:]
    try:
        connection = HTTPConnection(address)
        connection.request("POST", f"{path}/{event}", body)
        response = connection.getresponse()
        reply = response.read()
    except (OSError, HTTPException):  # the grader has gone
        os._exit(1)
    with writing:
        if reply:
            stream = sys.stdout if response.status == 200 else sys.stderr
            stream.buffer.write(reply + b"\n")
            stream.buffer.flush()
        if response.status == EXIT:
            os._exit(1)


if __name__ == "__main__":
    post("start", json.dumps({"token": os.environ.get(TOKEN)}).encode())
    for line in sys.stdin.buffer:
        threading.Thread(target=post, args=("mcp", line)).start()  # a slow reply holds up no other
    post("stdin-closed", b"{}")
    os._exit(0)
