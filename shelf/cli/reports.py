"""How servers and tools are worded on a terminal."""

from dataclasses import asdict
from typing import Any

from shelf.agent.forms import as_typed, fields_of
from shelf.cli.options import ShelfOptions
from shelf.cli.output import err, indented, one_line
from shelf.host.client.catalogue import Status
from shelf.host.host import Host
from shelf.host.tool import Tool
from shelf.text import counted, shelf_command, shown_name


def failure(server_id: str, status: Status) -> str:
    first, _, rest = (status.reason or "").partition("\n")
    return f"{server_id} did not start: {first}" + (f"\n{indented(rest)}" if rest else "")


def troubles_as_json(host: Host, only: str | None = None) -> dict[str, Any]:
    """`only` is the one server that was started, if the others were not."""
    servers = {id: status for id, status in host.servers.items() if only in (None, id)}
    return {
        "servers": [{"id": id, "state": s.state, "reason": s.reason} for id, s in servers.items()],
        "set_aside": [asdict(tool) for tool in host.registry.set_aside],
        "warnings": warnings_of(host, only),
    }


def warnings_of(host: Host, only: str | None) -> list[str]:
    return [warning for warning in host.warnings if only is None or warning.startswith(f"{only}: ")]


def report_troubles(host: Host, shelf: ShelfOptions, only: str | None = None) -> None:
    """Failed servers, tools set aside and rules that match nothing."""
    failed = {id: status for id, status in host.servers.items() if status.state == "failed"}
    for server_id, status in failed.items():
        err(failure(server_id, status), "red")
        if status.advice:
            err(indented(status.advice))
    if failed and only is None:
        up = sum(status.state == "up" for status in host.servers.values())
        more = "" if shelf.server else f" For more, run: {shelf_command('doctor', *shelf.words)}"
        err(f"  Up: {up} of {counted(len(host.servers), 'server')}.{more}")
    for tool in host.registry.set_aside:
        err(f"{tool.server_id}: '{one_line(tool.name, 80)}' was set aside: {tool.reason}.", "yellow")
    for warning in warnings_of(host, only):
        err(warning, "yellow")


def servers_up(host: Host) -> str:
    return counted(sum(status.state == "up" for status in host.servers.values()), "server")


def none_came_up(host: Host) -> bool:
    """One failed server doesn't fail a command, but it does when no other is up."""
    states = {status.state for status in host.servers.values()}
    return "failed" in states and "up" not in states


def describe(name: str, tool: Tool) -> str:
    """A tool or a prompt: its whole description, and each parameter under its server's name for it."""
    lines = [shown_name(name), *([indented(tool.description.strip())] if tool.description else []), ""]
    fields = fields_of(tool.input_schema, tool.renamed)
    for field in fields:
        facts = [field.hint, "required" if field.required else "optional"]
        facts += [f"default {as_typed(value) or 'empty'}" for value in field.default.values()]
        lines.append(f"  {shown_name(field.name)} ({one_line(', '.join(facts), 2000)})")
        lines += [indented(field.description.strip(), 6)] if field.description else []
    return "\n".join(lines if fields else [*lines, "  It takes no arguments."])
