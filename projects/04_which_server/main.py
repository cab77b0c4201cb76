"""Project 04 on the finished host: a list for people, and a call that refuses to guess."""

import asyncio

from shelf import AmbiguousTool, Host, Model, open_model
from shelf.toys import toy

MODEL = "practice"


async def main(model: Model) -> None:
    """The caller is a person, so the model is never asked."""
    async with Host.from_config({"server-a": toy("server-a"), "server-b": toy("server-b")}) as host:
        for entry in host.public_tool_list():
            for name, parameter in entry.parameters.items():
                print(f"{entry.name} takes {name} on {', '.join(parameter.server_ids)}")

        print("\nWith a server_id:")
        print((await host.call("search", {"query": "cake", "lang": "fr"}, server_id="server-b")).text)

        print("\nWithout one, even while server-b is down:")
        await host.stop("server-b")
        try:
            print((await host.call("search", {"query": "cake"})).text)
        except AmbiguousTool as refusal:
            print(refusal)


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
