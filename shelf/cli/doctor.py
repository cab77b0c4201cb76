"""The `shelf doctor` command."""

from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from shelf.cli.options import BUNDLED, AsJson, ShelfOptions
from shelf.cli.output import indented, one_line, out, out_json
from shelf.errors import UsageError
from shelf.text import counted, shelf_command
from shelf.workbook.doctor import Finding, examine_machine, examine_model
from shelf.workbook.server_reports import ServerReport, examine_servers, shelf_warnings

STYLES = {"ok": None, "note": "dim", "fault": "red"}
NAMES_SHOWN = 12


async def doctor(
    *,
    as_json: AsJson = False,
    model: Annotated[str | None, Parameter(help="Check only this model, such as ollama:NAME.")] = None,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """See whether this machine is ready for the workbook, or your servers are, or the model that you name."""
    if model is not None and not shelf.is_bundled:
        raise UsageError("Check one thing at a time: your servers, or a model.")
    if not shelf.is_bundled:
        return int(not await check_servers(shelf, as_json))
    if model is None:
        return int(not await check(examine_machine(), "This machine", as_json, ["doctor"], ["demo"]))
    chosen, findings = ["--model", model], examine_model(model)
    return int(not await check(findings, "The model", as_json, ["doctor", *chosen], ["chat", *chosen]))


async def check(
    checks: AsyncIterator[Finding], what: str, as_json: bool, again: list[str], next_step: list[str]
) -> bool:
    findings = []
    async for finding in checks:
        findings.append(finding)
        if not as_json:
            first, *rest = filter(None, [*finding.detail.splitlines(), finding.advice])
            out(f"{finding.state:<7}{finding.name:<16}{first}", STYLES[finding.state])
            for line in rest:
                out(indented(line, 23))
    faults = sum(finding.state == "fault" for finding in findings)
    if as_json:
        out_json({"ready": not faults, "checks": [asdict(finding) for finding in findings]})
    elif faults:
        out(f"\nNot ready: {counted(faults, 'fault')}. To check again, run: {shelf_command(*again)}")
    else:
        out(f"\n{what} is ready. Next: {shelf_command(*next_step)}")
    return not faults


async def check_servers(shelf: ShelfOptions, as_json: bool) -> bool:
    async with shelf.host() as host:
        reports, warnings = await examine_servers(host), shelf_warnings(host)
    up, faults = sum(r.state == "up" for r in reports), sum(r.is_fault for r in reports)
    ready = up > 0 and not faults
    if as_json:
        out_json({"ready": ready, "servers": [asdict(report) for report in reports], "warnings": warnings})
        return ready
    for report in reports:
        show_server(report)
    for warning in warnings:
        out(f"Warning: {warning}", "yellow")
    tools = counted(sum(len(report.tools) for report in reports), "tool")
    out(f"\n{'Ready' if ready else 'Not ready'}: {up} of {counted(len(reports), 'server')} up, with {tools}.")
    if not up and not faults:
        out("Add a server to the config, or switch one on.")
    elif faults and not shelf.server:
        out(f"To check again, run: {shelf_command('doctor', *shelf.words)}")
    return ready


def show_server(report: ServerReport) -> None:
    if report.state == "up":
        out(f"{report.id}: up in {report.seconds or 0:.1f} s, protocol {report.protocol_version}", "bold")
        out(f"  {counted(len(report.tools), 'tool')}{some_of(report.tools)}")
    else:
        out(f"{report.id}: {report.state}", "red" if report.is_fault else "dim")
        out(indented("\n".join(filter(None, [report.reason, report.advice]))))
    if report.hidden:
        out(f"  {len(report.hidden):,} hidden{some_of(report.hidden)}")
    for noun in ("prompt", "resource", "template", "hidden prompt", "hidden resource"):
        if names := getattr(report, noun.replace(" ", "_") + "s"):
            out(f"  {counted(len(names), noun)}{some_of(names)}")
    if report.instructions:
        size = counted(len(report.instructions), "character")
        out(f"  Instructions, {size}: {one_line(report.instructions, 200)}")
    if report.capabilities:
        out(f"  Declares{some_of(declared(report.capabilities))}")
    for note in report.notes[:NAMES_SHOWN]:
        out(f"  Warning: {one_line(note, 300)}", "yellow")
    for tool in report.set_aside[:NAMES_SHOWN]:
        out(f"  '{one_line(tool['name'], 80)}' was set aside: {tool['reason']}.", "yellow")
    if report.set_aside:
        them = counted(len(report.set_aside), "tool")
        out(f'  Tell the server\'s author about the {them} set aside. "excludeTools" ends this notice.')


def declared(capabilities: dict[str, object]) -> list[str]:
    """Each capability, with the options that it switches on, as in `resources (subscribe)`."""
    names = []
    for name, options in capabilities.items():
        on = [key for key, value in options.items() if value is True] if isinstance(options, dict) else []
        names.append(f"{name} ({', '.join(on)})" if on else name)
    return names


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return f": {', '.join(one_line(name, 80) for name in names[:NAMES_SHOWN])}{more}" if names else ""
