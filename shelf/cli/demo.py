"""The `shelf demo` command: one question, on a flat shelf and a namespaced one, beside a dead server."""

import asyncio

from shelf.agent.conversation import Answer, Conversation
from shelf.agent.models import open_model
from shelf.cli.output import columns, indented, out
from shelf.cli.reports import failure
from shelf.errors import ShelfError
from shelf.host.host import Host
from shelf.paths import find_workbook
from shelf.text import shelf_command
from shelf.toys import toy

QUESTION = "Encode 'meet me at dawn' with BOTH secret_code tools and compare them."


async def demo() -> None:
    """See two tools collide, then the fix, then a dead server survived."""
    out("Two MCP servers both offer secret_code: one is Caesar, one is Atbash. We ask:")
    out(f'"{QUESTION}"', "bold")
    servers = {server_id: toy(server_id) for server_id in ("cookie-jar", "toolbox", "weather")}
    # The model's SDK is imported while the servers start.
    async with Host.from_config(servers, wait=False) as host, await asyncio.to_thread(open_model) as model:
        await host.settled()
        failures = "\n".join(
            failure(id, status) for id, status in host.servers.items() if status.state != "up"
        )
        flat = {tool.name: tool for tool in host.offered.values()}  # a later tool replaces an earlier one
        lost = [tool.key for tool in host.offered.values() if flat[tool.name] is not tool]
        if not lost:
            raise ShelfError(
                f"{failures}\nThe demo needs both cipher servers. Run: {shelf_command('doctor')}"
            )

        out("\n1. The bug: all the tools in one dict, by name", "bold red")
        show_calls(await Conversation(host, model, tools=flat).ask(QUESTION))
        out(f"   No error anywhere, and {', '.join(lost)} is gone.")

        out("\n2. The fix: each name carries its server", "bold green")
        show_calls(await Conversation(host, model).ask(QUESTION))

    out("\n3. A third server was dead all along, and cost only itself", "bold yellow")
    out(indented(failures, 3))

    out(f"\nReal servers, and calls by {model.label}.", "dim")
    if find_workbook():
        out(f"Next, write this host yourself, in one file: {shelf_command('lab')}", "bold")
    else:
        out(f"Next, lay out the workbook: {shelf_command('init', 'my-shelf')}", "bold")


def show_calls(answer: Answer) -> None:
    rows = [
        (call.name, f"ran on {call.tool.server_id}", f"-> {call.result.text}")
        for call in answer.calls
        if call.tool and call.result
    ]
    out(indented(columns(rows), 3), "cyan")
