"""The judges of the "Your turn" cells in 06_on_a_leash."""

import math

from anthropic.types import Message, TextBlock, ToolUseBlock, Usage

from shelf.workbook.turns import expect


def reply(calls):
    """A reply with a word of text and this many calls, which cost 300 tokens in and 100 out."""
    call = ToolUseBlock(type="tool_use", id="toolu_1", name="check_oven", input={})
    content = [TextBlock(type="text", text="Checking."), *[call] * calls]
    return Message.model_construct(content=content, usage=Usage(input_tokens=300, output_tokens=100))


CALLS = [
    ([1], 3, False, "That is well within it."),
    ([2, 2], 3, True, "Add up the calls of all the replies."),
    ([4], 3, True, "Count calls, and not replies."),
    ([1, 2], 3, False, "A limit of 3 allows 3. Count only `tool_use` blocks."),
    ([1], 0, True, "Zero is a limit too."),
]
TOKENS = [
    (1, 400, True, "Count both `input_tokens` and `output_tokens`, and stop when the limit is reached."),
    (3, 1000, True, "Add up the tokens of all the replies."),
    (2, 801, False, "That is 800, and so within it."),
]


def must_stop(must_stop):
    for counts, limit, wanted, why in CALLS:
        said = must_stop([reply(calls) for calls in counts], limit, math.inf)
        asked = " and then ".join(map(str, counts))
        expect(
            said == wanted, f"With `max_calls={limit}`, the model asked for {asked}. It gave {said}. {why}"
        )
    for turns, limit, wanted, why in TOKENS:
        said = must_stop([reply(1)] * turns, 100, limit)
        used = f"{300 * turns} tokens in and {100 * turns} out"
        expect(said == wanted, f"With `max_tokens={limit}`, after {used}, it gave {said}. {why}")


FIELDS = [
    ("180", "integer", 180, "The server wants a number, and not its digits."),
    ("0.5", "number", 0.5, "A number may have a fraction."),
    ("false", "boolean", False, "`json.loads` reads `true` and `false`."),
    ("90210", "string", "90210", "A string stays as it was typed, even if it looks like a number."),
    ("ginger", "string", "ginger", "A string stays as it was typed."),
]


def to_value(to_value):
    for line, kind, wanted, why in FIELDS:
        got = to_value(line, {"type": kind})
        is_right = type(got) is type(wanted) and got == wanted
        expect(is_right, f"For `{line}` in a field of type {kind}, it gave {got!r}, not {wanted!r}. {why}")
    try:
        got = to_value("hot", {"type": "integer"})
    except ValueError:
        return
    expect(False, f"`hot` is no integer, and it gave {got!r}. Raise `ValueError`, and make up no answer.")
