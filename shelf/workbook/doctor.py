"""Is this machine ready for the workbook, and is this config? Each check does the thing that it checks."""

import asyncio
import inspect
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Literal

from shelf import toys
from shelf.errors import ServerUnavailable, ShelfError, root_cause
from shelf.host.client.catalogue import Catalogue
from shelf.host.client.status import State, Status
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden, unmatched
from shelf.host.host import Host
from shelf.host.tool import Json
from shelf.host.uris import hides_uri
from shelf.paths import data_home
from shelf.ports import LOOPBACK
from shelf.text import masked, masked_json

SDKS = ("mcp", "fastmcp", "anthropic")
BEYOND_TOOLS = ("prompts", "resources", "templates")
PATIENCE_SECONDS = 60
REINSTALL = "Install the workbook's packages again; in a checkout, run: uv sync --reinstall"


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "note", "fault"]  # a note stops no lesson
    detail: str
    advice: str | None = None


class Note(Exception):
    """Something optional is missing."""


def python() -> str:
    return f"{platform.python_version()} at {sys.executable}"  # an older one can't install the package


def sdks() -> str:
    from packaging.requirements import Requirement

    installed = {name: metadata.version(name) for name in SDKS}
    for wanted in map(Requirement, metadata.requires("one-shelf") or ()):
        if wanted.name in installed and not wanted.specifier.contains(installed[wanted.name], True):
            raise ShelfError(f"{wanted.name} is {installed[wanted.name]}, and the lessons need {wanted}")
    return ", ".join(f"{name} {version}" for name, version in installed.items())


def sqlite() -> str:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
    return f"{sqlite3.sqlite_version}, with full-text search (FTS5)"


def data_folder() -> str:
    data_home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=data_home(), buffering=0) as file:
        file.write(b"probe")
    return f"{data_home()} can be written"


def loopback() -> str:
    with socket.create_server((LOOPBACK, 0)) as listener:
        socket.create_connection(listener.getsockname(), timeout=5).close()
    return f"a port on {LOOPBACK} can be opened and reached"


async def toy_server() -> str:
    async with Host.from_config({"mcpServers": {"toolbox": toys.toy("toolbox")}}) as host:
        result = await host.dispatch("toolbox__secret_code", {"message": "abc"})
        if result.text != "zyx":
            raise ShelfError(result.text)
        return f"started in {host.servers['toolbox'].seconds:.1f} s and answered a call"


async def practice_model() -> str:
    from shelf.agent.models import open_model

    async with open_model() as model:
        reply = await model.client.messages.create(
            model=model.id, max_tokens=100, messages=[{"role": "user", "content": "Hello"}]
        )
    if not reply.content:
        raise ShelfError("its reply was empty")
    return "answers, offline"


def jupyter_kernel() -> str:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    # With no folders to search, "python3" is this Python's own kernel, the one that `shelf lab` uses.
    manager = KernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory(prefix="shelf-doctor-", ignore_cleanup_errors=True) as folder:
        quiet = subprocess.DEVNULL
        manager.start_kernel(env=os.environ | {"IPYTHONDIR": folder}, cwd=folder, stdout=quiet, stderr=quiet)
        client = manager.blocking_client()
        try:
            client.start_channels()
            client.wait_for_ready(PATIENCE_SECONDS)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
    return f"started, for JupyterLab {metadata.version('jupyterlab')}"


def api_key() -> str:
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        if os.environ.get(name, "").strip():
            return f"{name} is set. It was not tried, and is used only when you ask for Claude"
    raise Note("ANTHROPIC_API_KEY is not set. No lesson needs it; --model claude does")


def node() -> str:
    try:
        command = [shutil.which("node") or "node", "--version"]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, encoding="utf-8", timeout=10
        ).strip()
    except (OSError, subprocess.SubprocessError):
        raise Note("not found. No lesson needs it; servers that start with npx do") from None


Probe = Callable[[], str] | Callable[[], Awaitable[str]]

# Each check, and what to do if it fails.
CHECKS: dict[str, tuple[Probe, str]] = {
    "Python": (python, REINSTALL),
    "SDKs": (sdks, REINSTALL),
    "SQLite": (sqlite, "Use a Python whose SQLite has FTS5. In a checkout, run: uv sync --managed-python"),
    "Data folder": (data_folder, "Set SHELF_HOME to a folder that you can write to."),
    "Loopback": (loopback, "Let Python listen on 127.0.0.1 in your firewall or sandbox."),
    "Toy server": (toy_server, f"See that no antivirus program stops Python's children. {REINSTALL}"),
    "Practice model": (practice_model, REINSTALL),
    "Jupyter kernel": (jupyter_kernel, REINSTALL),
    "API key": (api_key, ""),
    "Node": (node, ""),
}


async def examine_machine() -> AsyncIterator[Finding]:
    """One at a time, so that a check that hangs is the one after the last line printed."""
    for name, (probe, advice) in CHECKS.items():
        try:
            detail = await probe() if inspect.iscoroutinefunction(probe) else await asyncio.to_thread(probe)
            yield Finding(name, "ok", str(detail))
        except Note as note:
            yield Finding(name, "note", str(note))
        except Exception as error:  # whatever is broken, the other checks still run
            cause = root_cause(error)
            yield Finding(name, "fault", str(cause) or type(cause).__name__, advice)


@dataclass
class ServerReport:
    id: str
    state: State
    reason: str | None
    advice: str | None
    protocol_version: str | None
    seconds: float | None
    tools: list[str]
    hidden: list[str]
    set_aside: list[dict[str, str]]
    prompts: list[str]
    resources: list[str]
    templates: list[str]
    hidden_prompts: list[str]
    hidden_resources: list[str]  # and templates
    instructions: str
    capabilities: Json
    notes: list[str]  # on its prompts, resources and templates

    @property
    def is_fault(self) -> bool:
        return self.state not in ("up", "disabled")


async def examine_servers(host: Host) -> list[ServerReport]:
    return await asyncio.gather(*(examine_server(host, spec) for spec in host.specs.values()))


async def examine_server(host: Host, spec: ServerSpec) -> ServerReport:
    """A server can repeat a secret anywhere, even in a tool's name, so all that it sent is masked."""

    def mask(sent: Any) -> Any:
        return masked_json(sent, host.secrets)

    try:
        catalogue = await host.catalogue(spec.id)
    except ServerUnavailable:
        catalogue = Catalogue()
    status, registry, warnings = host.servers[spec.id], host.registry, set(host.warnings)
    prompts, resources, templates = (list(catalogue.entries.get(kind, ())) for kind in BEYOND_TOOLS)
    hidden_prompts = {name for name in prompts if is_hidden(name, spec.include_prompts, spec.exclude_prompts)}
    hidden_uris = {uri for uri in resources + templates if hides_uri(spec, uri)}
    notes = [note for note in catalogue.notes if f"{spec.id}: {note}" not in warnings]
    if status.state == "up":
        typos = unmatched([*(spec.include_prompts or ()), *spec.exclude_prompts], prompts)
        notes += [f"'{typo}' in its config entry matches none of its prompts." for typo in typos]
    set_aside = [{"name": t.name, "reason": t.reason} for t in registry.set_aside if t.server_id == spec.id]
    return ServerReport(
        spec.id,
        status.state,
        mask(status.reason),
        never_served(spec, status) or status.advice,
        status.protocol_version,
        status.seconds and round(status.seconds, 2),
        tools=mask([tool.name for tool in registry.tools.values() if tool.server_id == spec.id]),
        hidden=mask([tool.name for tool in registry.hidden.values() if tool.server_id == spec.id]),
        set_aside=mask(set_aside),
        prompts=mask([name for name in prompts if name not in hidden_prompts]),
        resources=mask([uri for uri in resources if uri not in hidden_uris]),
        templates=mask([uri for uri in templates if uri not in hidden_uris]),
        hidden_prompts=mask(sorted(hidden_prompts)),
        hidden_resources=mask(sorted(hidden_uris)),
        instructions=mask(catalogue.instructions),
        capabilities=mask(catalogue.capabilities),
        notes=mask(notes),
    )


def never_served(spec: ServerSpec, status: Status) -> str | None:
    """The likely cure, if the program ran without an error and yet never spoke MCP."""
    if spec.transport != "stdio" or status.state != "failed":
        return None
    reason = status.reason or ""
    is_node = any(word.endswith((".js", ".mjs", ".cjs", ".ts")) for word in (spec.command, *spec.args))
    start = "await server.connect(new StdioServerTransport())" if is_node else "mcp.run()"
    if reason.startswith("it exited with status 0."):
        return (
            "It ended without an error, and never started serving. Defining a server does not run it:\n"
            f'end the script with {start}. If it has that, check that its "args" lead there.'
        )
    if reason.startswith("it did not answer within"):
        return (
            f"It is running, but never started serving on stdin and stdout. Check that it reaches {start},\n"
            'and waits for no input first. If it serves HTTP, start it yourself and give its "url" instead.\n'
            f"{status.advice}"
        )
    return None


def shelf_warnings(host: Host) -> list[str]:
    assumed = [f"{spec.id}: {note}" for spec in host.specs.values() for note in spec.notes]
    return [masked(warning, host.secrets) for warning in [*assumed, *host.warnings]]
