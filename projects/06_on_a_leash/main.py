"""Project 06: budgets, sub-agents with narrower shelves, and a server's question."""

import asyncio
import json

from shelf import Host
from shelf.agent.budgets import Limits
from shelf.agent.conversation import Conversation
from shelf.agent.events import Event, TurnStarted
from shelf.agent.models import Model, open_model
from shelf.host.questions import AskPerson, Question
from shelf.host.tool import Json
from shelf.toys import toy
from shelf.workbook.display import table

MODEL = "practice"

# `exhausted` is asked before every turn and every call, whichever agent makes it.
LIMITS = Limits(turns=5, calls=10, tokens=50_000, seconds=300)


async def scripted_person(question: Question) -> Json | None:
    """Stands in for you. Returning None would decline."""
    print(f"  {question.server_id} asks: {question.message} Scripted answer: 180")
    return {"degrees": 180}


async def ask(host: Host, model: Model, request: str, person: AskPerson | None = None) -> None:
    shelves: dict[str, int] = {}

    def count_tools(event: Event) -> None:
        if isinstance(event, TurnStarted):
            shelves[event.agent] = sum(
                tool["name"] in host.offered for tool in event.request.get("tools", [])
            )

    conversation = Conversation(
        host,
        model,
        limits=LIMITS,
        delegate=True,  # a tool for starting a sub-agent, whose shelf `narrow` picks
        ask_person=person,  # `reply_to` puts a server's question to this function, or declines
        on_event=count_tools,
    )
    print(f"\n> {request}")
    answer = await conversation.ask(request)
    if not answer.calls:
        print("  The model called no tool.")
    for call in answer.calls:
        print(
            f"  {call.agent}: {call.name} {json.dumps(call.arguments)} -> {call.result and call.result.text}"
        )
    if answer.problem:
        print(f"Stopped: {answer.problem}")
        rows = [row | {"tools": shelves[row["agent"]]} for row in answer.budget.table()]
        print(
            table({key: row[key] for key in ("agent", "tools", "turns", "calls", "tokens")} for row in rows)
        )


async def main(model: Model) -> None:
    async with Host.from_config({"mcpServers": {"oven": toy("oven"), "toolbox": toy("toolbox")}}) as host:
        print(f"{len(host.offered)} tools, and {LIMITS.turns} turns for each request.")
        await ask(host, model, "Delegate 'Check the oven' with tools 'oven__check_*'.")
        await ask(host, model, "Bake 12 cookies.", scripted_person)
        print("\nNow with nobody there.")
        await ask(host, model, "Bake 12 cookies.")


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
