from shelf.workbook.turns import expect


def decode_request(decode_request, send, server):
    # A server may not answer a malformed message at all, so its shape is judged before it is sent.
    request = decode_request
    expect(isinstance(request, dict), "A request is a dict. `send` turns it into a line of JSON.")
    expect(request.get("jsonrpc") == "2.0", 'Every message has `"jsonrpc": "2.0"`.')
    expect("id" in request, "With no `id` it is a notification, and no reply would come.")
    expect(type(request["id"]) in (int, str), "An `id` is a whole number or a string.")
    expect(request.get("method") == "tools/call", "The `method` is `tools/call`, whichever tool you want.")
    params = request.get("params")
    expect(isinstance(params, dict), "The tool's `name` and `arguments` go in a dict under `params`.")
    expect("arguments" in params, "The tool's own arguments go one level further in, under `arguments`.")
    expect(params.get("name") == "secret_code", "The tool's `name` is `secret_code`.")
    reply = send(server, request)
    expect("result" in reply, f"The server refused it: {reply.get('error', {}).get('message')}")
    text = reply["result"]["content"][0]["text"]
    expect(text != "coxk", "That encoded it. `mode` is `encode` unless you say otherwise.")
    expect(text == "wire", f"The server said: {text}")


def what_went_wrong(what_went_wrong):
    def result(text, **keys):
        return {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}], **keys}}

    said = what_went_wrong({"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "No method"}})
    expect(said == "No method", f"For a protocol error it gave {said!r}. Return the error's `message`.")
    said = what_went_wrong(result("No cookies", isError=True))
    expect(said is not None, "It took the empty jar for a success. Look inside `result` too.")
    expect(said == "No cookies", f"For a tool error it gave {said!r}. Return the `text` in its `content`.")
    said = what_went_wrong(result("def", isError=False))
    expect(said is None, f"For a success it gave {said!r}. `isError` can be there, and false.")
    try:
        said = what_went_wrong(result("def"))
    except KeyError:
        said = "missing"
    expect(said is None, "A success need not have `isError` at all. Read it with `.get`.")
