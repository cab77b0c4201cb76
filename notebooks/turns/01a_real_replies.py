"""The judges of the "Your turn" cells in 01a_real_replies."""

from anthropic import BadRequestError
from mcp.types import ImageContent

from shelf.agent.models import open_model
from shelf.workbook.turns import expect, expect_messages

DATA = "AAAABBBB"


def image_block(image_block):
    def block_for(mime_type):
        block = image_block(ImageContent(type="image", mime_type=mime_type, data=DATA))
        expect(isinstance(block, dict), f"For {mime_type} it gave {block!r}. Return one block, as a dict.")
        return block

    for mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        block = block_for(mime_type)
        expect(block.get("type") == "image", f"The API takes {mime_type}, so give a block of type `image`.")
        expect(set(block) == {"type", "source"}, "The API's image has a `type`, a `source`, and no more.")
        source = {"type": "base64", "media_type": mime_type, "data": DATA}
        expect(block["source"] == source, f"Its `source` is {block['source']}, not {source}.")
    block = block_for("image/svg+xml")
    expect(block.get("type") == "text", "The API would refuse an SVG, and the whole request with it.")
    expect(str(block.get("text", "")).strip(), "Say in its `text` that an image was left out.")
    expect(DATA not in block["text"], "A model can't see base64 in a text, and pays for every letter.")


async def follow_up(follow_up, order, tools):
    expect_messages(follow_up)
    expect(order in follow_up, "Yes to what? The model remembers nothing, so begin with `order`.")
    roles = [message["role"] for message in follow_up]
    expect("assistant" in roles, "The model has forgotten its own offer too. Send it back.")
    expect(roles == ["user", "assistant", "user"], "Keep to the order in which the three were said.")
    async with open_model() as model:
        try:
            reply = await model.client.messages.create(
                model=model.id, max_tokens=8192, tools=tools, messages=follow_up
            )
        except BadRequestError as error:
            expect(False, f"The API refused it: {error.body['error']['message']}")
    expect(reply.stop_reason == "tool_use", "It made no call. Send `offer.content` as it came, and then yes.")
