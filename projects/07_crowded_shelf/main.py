"""Project 07: what 500 tools cost, and a model that finds the one that it needs."""

import asyncio
import json

from shelf import Host
from shelf.agent.conversation import Conversation
from shelf.agent.cost import shelf_cost
from shelf.agent.models import Model, open_model
from shelf.toys import toy

MODEL = "practice"


async def ask(host: Host, model: Model, request: str) -> None:
    # `deferred` declares every tool out of view, and `references` brings those found into it.
    answer = await Conversation(host, model, search=True).ask(request)
    print(f"\n> {request}")
    if not answer.calls:
        print("  The model called no tool.")
    for call in answer.calls:
        print(f"  {call.name} {json.dumps(call.arguments)}")
        for line in call.result.text.splitlines() if call.result else ():
            print(f"    {line}")
    used = answer.budget.used
    print(f"  {used.get('tokens', 0):,} tokens in {used.get('turns', 0)} turns.")


async def main(model: Model) -> None:
    servers = {
        "catalog": toy("catalog", "--tools", 500, excludeTools=["delete_*"]),
        "toolbox": toy("toolbox"),
    }
    async with Host.from_config({"mcpServers": servers}) as host:
        cost = await shelf_cost(host.offered)  # what the model would read on every turn
        print("Estimated tokens on every turn:")
        for server in cost.servers:
            print(f"  {server.id}: {server.tokens:,} for {server.tools} tools")
        print(f"  In all: {cost.total:,}. In search mode, at first: {cost.search_mode:,}.")

        print("\nThe host's own search:")
        for query in ("exportPayslip", "where is my parcel", "remove an image", "delete_invoice"):
            found = host.search(query, limit=2)  # `words` cuts up the query and each tool's name
            print(f"  {query}: {', '.join(tool['name'] for tool in found) or 'nothing'}")
        print(f"  The {len(host.registry.hidden)} delete_ tools are hidden, so no search finds them.")

        await ask(host, model, "Archive invoice 42.")


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
