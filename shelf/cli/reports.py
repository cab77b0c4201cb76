"""How servers, calls and budgets are worded on a terminal."""

import json
from typing import TYPE_CHECKING

from shelf.cli.options import ShelfOptions
from shelf.cli.output import columns, err, indented, one_line
from shelf.text import counted, shelf_command

if TYPE_CHECKING:
    from shelf.agent.budgets import Budget
    from shelf.host.calls import Call
    from shelf.host.client.status import Status
    from shelf.host.host import Host


def failure(server_id: str, status: "Status") -> str:
    first, _, rest = (status.reason or "").partition("\n")
    return f"{server_id} did not start: {first}" + (f"\n{indented(rest)}" if rest else "")


def report_troubles(host: "Host", shelf: ShelfOptions) -> None:
    """Failed servers, tools set aside and rules that match nothing."""
    failed = {id: status for id, status in host.servers.items() if status.state == "failed"}
    for server_id, status in failed.items():
        err(failure(server_id, status), "red")
        if status.advice:
            err(indented(status.advice))
    if failed:
        up = sum(status.state == "up" for status in host.servers.values())
        more = "" if shelf.server else f" For more, run: {shelf_command('doctor', *shelf.words)}"
        err(f"  Up: {up} of {counted(len(host.servers), 'server')}.{more}")
    for tool in host.registry.set_aside:
        err(f"{tool.server_id}: '{one_line(tool.name, 80)}' was set aside: {tool.reason}.", "yellow")
    for warning in host.warnings:
        err(warning, "yellow")


def none_came_up(host: "Host") -> bool:
    """One failed server doesn't fail a command, but it does when no other is up."""
    states = {status.state for status in host.servers.values()}
    return "failed" in states and "up" not in states


def call_line(call: "Call") -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def budget_table(budget: "Budget") -> str:
    rows = budget.table()
    return columns([list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]) if rows else ""
