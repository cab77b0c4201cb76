"""Project 03 on the finished host: it chooses what the model is offered, and refuses the rest."""

import asyncio

from shelf import Conversation, Host, Model, open_model
from shelf.toys import temporary_jar, toy
from shelf.workbook.display import trace

MODEL = "practice"


async def main(model: Model) -> None:
    with temporary_jar() as jar:
        config = {
            "cookie-jar": toy("cookie-jar", excludeTools=["cookie_jar"]),
            "toolbox": toy("toolbox", excludeTools=["do__*", "reverse_txt"]),  # a typo, on purpose
            "durable-jar": toy("durable-jar", "--jar", jar),
        }
        async with Host.from_config(config) as host:
            print(*host.warnings, sep="\n")
            print("\nOn the shelf:", *(tool["name"] for tool in host.tools()), sep="\n  ")

            chat = Conversation(host, model)
            await chat.ask("Add 12 cookies to the jar.")
            await host.stop("durable-jar")
            await host.start("durable-jar")
            await chat.ask("How many cookies are in the jar?")
            print(f"\nWith a restart between the questions:\n{trace(chat.messages)}")

            refused = await host.dispatch("cookie-jar__cookie_jar", {"action": "add"})
            print(f"\nCalling the hidden jar anyway:\n  {refused.text}")


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
