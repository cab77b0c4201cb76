"""Project 01 on the finished host: one server, and the loop between it and a model."""

import asyncio

from shelf import Conversation, Host, Model, open_model
from shelf.toys import toy
from shelf.workbook.display import trace

MODEL = "practice"


async def main(model: Model) -> None:
    async with Host.from_config({"cookie-jar": toy("cookie-jar")}) as host:
        chat = Conversation(host, model)
        await chat.ask("Encode 'hello' and add 3 cookies to the jar.")  # two calls in one reply
        await chat.ask("Eat 1000 cookies.")  # a follow-up, whose tool fails
        print(trace(chat.messages))


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
