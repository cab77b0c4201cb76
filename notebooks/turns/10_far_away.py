import httpx2

from shelf.workbook.turns import expect


def messages_in(messages_in, plain, streamed):
    expect(messages_in(plain) == [plain.json()], "For a JSON reply, give a list that holds its one message.")
    try:
        messages = messages_in(streamed)
    except ValueError:
        messages = None
    expect(messages is not None, "A stream as a whole is not JSON. Look at the `content-type` header first.")
    expect(all(isinstance(each, dict) for each in messages), "Parse each message with `json.loads`.")
    expect(len(messages) == 2, f"The stream holds 2 messages, and it gave {len(messages)}.")
    expect("result" in messages[1], "Keep them in order: the progress, and then the result.")


def code_from(code_from):
    def outcome(query):
        try:
            return code_from(str(httpx2.URL("http://127.0.0.1/callback", params=query)), "ours")
        except (ValueError, KeyError) as error:
            return type(error)

    expect(outcome({"code": "abc", "state": "ours"}) == "abc", "With our own `state`, return the code.")
    expect(outcome({"code": "abc", "state": "theirs"}) is ValueError, "It took a code with another `state`.")
    expect(
        outcome({"code": "abc"}) is ValueError, "A callback with no `state` should raise `ValueError` too."
    )
    expect(
        outcome({"error": "access_denied", "state": "ours"}) is ValueError, "After Deny, raise `ValueError`."
    )


async def call_and_refresh(call_and_refresh, http, exchange, new_code, verifier):
    tokens = (await exchange(await new_code(), verifier)).json()
    before = dict(tokens)
    response = await call_and_refresh(tokens, "list_parcels", {})
    expect(getattr(response, "status_code", None) == 200, "With a good token, return the call's response.")
    expect(tokens == before, "It refreshed a token that was still good. Wait for a 401.")
    for advice in (
        "After an hour it still gets a 401. Use `ask_for_tokens`, as the editor did, and call again.",
        "It survived one hour, and not the second. Did you keep the new refresh token?",
    ):
        await http.post("/an-hour-passes")
        try:
            status = (await call_and_refresh(tokens, "list_parcels", {})).status_code
        except KeyError:
            status = None
        expect(status == 200, advice)
    expect(tokens["access_token"] != before["access_token"], "Keep the new access token in `tokens` too.")
