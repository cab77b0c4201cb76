"""The `shelf demo` command."""

import textwrap
from typing import TYPE_CHECKING

from shelf.cli.output import columns, indented, out
from shelf.cli.reports import failure
from shelf.errors import ShelfError
from shelf.text import shelf_command

if TYPE_CHECKING:
    from shelf.agent.conversation import Answer

WIDTH = 80


async def demo() -> None:
    """See two tools collide, then the fix, then a dead server survived."""
    from shelf.workbook.demo import QUESTION, run_demo
    from shelf.workbook.folder import workbook_root

    out("Two MCP servers both offer secret_code: one is Caesar, one is Atbash. We ask:")
    out(f'"{QUESTION}"', "bold")
    seen = await run_demo()
    failed = {id: status for id, status in seen.servers.items() if status.state != "up"}
    if not seen.lost:
        reasons = "\n".join(failure(*server) for server in failed.items())
        raise ShelfError(f"{reasons}\nThe demo needs both cipher servers. Run: {shelf_command('doctor')}")

    out("\n1. The bug: all the tools in one dict, by name", "bold red")
    show_answer(seen.flat)
    out(f"   No error anywhere, and {', '.join(tool.key for tool in seen.lost)} is gone.")

    out("\n2. The fix: each name carries its server", "bold green")
    show_answer(seen.namespaced)

    out("\n3. A third server was dead all along, and cost only itself", "bold yellow")
    for server in failed.items():
        out(indented(failure(*server), 3))

    out(f"\nReal servers, and answers by {seen.model}.", "dim")
    try:
        workbook_root()
        out(f"Next, build this host yourself: {shelf_command('lab')}", "bold")
    except ShelfError:
        out(f"Next, lay out the workbook: {shelf_command('init', 'my-shelf')}", "bold")


def show_answer(answer: "Answer") -> None:
    rows = [
        (call.name, f"ran on {call.tool.server_id}", f"-> {call.result.text}")
        for call in answer.calls
        if call.tool and call.result
    ]
    out(indented(columns(rows), 3), "cyan")
    out(indented("\n".join(textwrap.fill(line, WIDTH - 3) for line in answer.text.splitlines()), 3))
