import copy

from anthropic.types import ToolUseBlock

from shelf.workbook.turns import expect


def starts_a_request(starts_a_request, messages):
    typed, call, result, answer = messages[:4]
    expect(starts_a_request(typed), "What the person typed does start a request.")
    expect(not starts_a_request(call) and not starts_a_request(answer), "The model never starts a request.")
    expect(not starts_a_request(result), "A result has the role `user` too. Look at its content.")
    in_blocks = {"role": "user", "content": [{"type": "text", "text": "Look at this."}]}
    expect(starts_a_request(in_blocks), "A request can be a list of blocks too, as it is with an attachment.")


async def run_calls(run_calls):
    calls = [ToolUseBlock(type="tool_use", id=f"toolu_{n}", name="pay", input={}) for n in range(3)]
    real = [{"type": "tool_result", "tool_use_id": call.id, "content": "Paid."} for call in calls]
    so_far = [{"role": "user", "content": "Pay."}, {"role": "assistant", "content": calls}]
    messages, file, sent = list(so_far), [], []

    def save(messages):
        file[:] = copy.deepcopy(messages)

    async def send(call):
        expect(file, "A call left with nothing saved. A kill now would leave no trace of it.")
        expect(
            len(file) == 3, "As a call left, the file needed one new message, with a result for each call."
        )
        results, done = file[-1]["content"], len(sent)
        expect(
            [result.get("tool_use_id") for result in results] == [each.id for each in calls],
            "The API wants a result for every call, each with its `tool_use_id`. Append them all first.",
        )
        expect(results[:done] == real[:done], "A kill now would lose a real result. Save before every call.")
        expect(all(result.get("is_error") for result in results[done:]), "Use `UNKNOWN` for the rest.")
        sent.append(call)
        return real[calls.index(call)]

    await run_calls(messages, calls, send, save)
    expect(sent == calls, "Send each call once, in order.")
    whole = [*so_far, {"role": "user", "content": real}]
    expect(messages == whole, "At the end, the last message is the user's, and holds only the real results.")
    expect(file == whole, "The last result is not in the file. Save once more at the end.")
