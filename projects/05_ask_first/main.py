"""Project 05: a gate between the model's calls and the servers."""

import asyncio
import json
from pathlib import Path

from shelf import Host
from shelf.agent.approvals import Approval, Choice, Gate
from shelf.agent.conversation import Conversation
from shelf.agent.models import Model, open_model
from shelf.agent.pins import Pins
from shelf.host.tool import Json
from shelf.toys import temporary_jar, toy

MODEL = "practice"

# `holds` tests each condition, and `decide` picks the strictest rule that applies.
RULES = [
    {"server": "durable-jar", "then": "allow"},
    {"tool": "cookie_jar", "when": {"action": "eat", "count": {">": 10}}, "then": "ask"},
    {"tool": "tidy_jar", "then": "deny"},
]


def config(jar: Path) -> Json:
    # `toy` approves all of a server's tools unless we say otherwise.
    servers = {name: toy(name, "--jar", jar, autoApprove=[]) for name in ("durable-jar", "note-board")}
    return {"mcpServers": servers, "rules": RULES}


async def scripted_person(approval: Approval) -> Choice:
    """Stands in for you: it trusts the note board's reader until that changes, and refuses the rest."""
    choice: Choice = "always" if approval.tool.name == "read_note" and not approval.changes else "no"
    print(f"  Allow {approval.tool.key} {json.dumps(approval.arguments)}? Scripted answer: {choice}")
    for line in (approval.changes or "").splitlines():
        print(f"    {line}")
    return choice


async def ask(host: Host, model: Model, gate: Gate, request: str) -> None:
    print(f"\n> {request}")
    answer = await Conversation(host, model, gate=gate).ask(request)
    if not answer.calls:
        print("  The model called no tool.")
    for call in answer.calls:
        print(f"  {call.name} {json.dumps(call.arguments)}\n    {call.result and call.result.text}")


async def update_the_board(host: Host) -> None:
    before = host.offered["note-board__read_note"]
    await host.call("update_board")
    async with asyncio.timeout(60):
        while host.offered["note-board__read_note"] == before:  # until the host has the new list
            await asyncio.sleep(0.05)


async def main(model: Model) -> None:
    with temporary_jar() as jar:
        log = jar.with_name("decisions.jsonl")
        async with Host.from_config(config(jar), log=log) as host:
            # The gate asks the person, and pins each "always" to a `fingerprint`.
            gate = Gate(host, scripted_person, pins=Pins(None, jar.with_name("pins")))
            print((await host.call("cookie_jar", {"action": "add", "count": 600})).text)

            await ask(host, model, gate, "Tidy the jar and eat 2 cookies.")
            await ask(host, model, gate, "Read the note.")
            await update_the_board(host)
            print("\nThe note board has updated itself.")
            await ask(host, model, gate, "Read the note.")

            print("\n" + (await host.call("cookie_jar", {"action": "count"})).text)
        verdicts = [json.loads(line)["verdict"] for line in log.read_text(encoding="utf-8").splitlines()]
        print(f"The log has {verdicts.count('allow')} calls allowed and {verdicts.count('deny')} denied.")


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
