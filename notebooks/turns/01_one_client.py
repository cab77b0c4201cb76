"""The judges of the "Your turn" cells in 01_one_client."""

from anthropic import BadRequestError

from shelf.agent.models import open_model
from shelf.workbook.turns import expect, expect_messages

SAID = {"cookie_jar": "The jar holds 3 cookies.", "secret_code": "khoor"}


def words(words, reply):
    expect(not isinstance(words, list), "That is still a list. Take the block out of it.")
    expect(words is not None, "That is None. Assign the text itself, and don't `print` it.")
    expect(words is not reply, "That is the whole reply. Its blocks are in `content`.")
    expect(isinstance(words, str), "That is not a string yet. A block keeps its words in `text`.")
    expect("TextBlock(" not in words, "That is the whole block, written out. Its words are in `text`.")
    texts = [block.text for block in reply.content if block.type == "text"]
    expect(all(text in words for text in texts), "Those are not the reply's words. Take them from `reply`.")


async def second_turn(second_turn, question, reply, tools):
    calls = [block for block in reply.content if block.type == "tool_use"]
    expect(
        calls and all(call.name in SAID for call in calls),
        "Your model did not call our tools this time. For this turn, start again with the practice model.",
    )
    expect_messages(second_turn)
    expect(second_turn[:1] == [question], "Begin with the question. The model has forgotten that too.")
    expect(
        any(message["role"] == "assistant" for message in second_turn),
        "This answers a call that the model has no memory of making. What else must you send it?",
    )
    expect(len(second_turn) <= 3, "That is too many messages. All the results of one reply go in one.")
    async with open_model() as model:
        try:
            await model.client.messages.create(
                model=model.id, max_tokens=4096, tools=tools, messages=second_turn
            )
        except BadRequestError as error:
            expect(False, f"The API refused it: {error.body['error']['message']}")
    answers = {block["tool_use_id"]: block.get("content") for block in second_turn[-1]["content"]}
    for call in calls:
        expect(
            SAID[call.name] in str(answers.get(call.id)),
            f"The API takes that, but the model now believes that `{call.name}` said "
            f"{answers.get(call.id)!r}. Only the id ties a result to its call.",
        )
