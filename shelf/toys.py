"""The toy servers: how a lesson starts one, and the command line that they all share."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from shelf.errors import ShelfError, UsageError
from shelf.paths import data_home, lesson_files
from shelf.ports import LOOPBACK, listen
from shelf.text import did_you_mean, printable

if TYPE_CHECKING:
    from fastmcp import FastMCP
    from starlette.types import ASGIApp, Receive, Scope, Send

JAR_FILE = "jar.sqlite3"
ENVIRONMENT = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "PYTHONUTF8": "1"}
NEEDS_NEWER_PROTOCOL = ("bakery",)  # fastmcp takes subscriptions in no other
LAUNCHER: tuple[str, ...] = ("-m", "shelf.launch")  # `shelf run --mine` puts its own here


def script(server_id: str) -> Path:
    """The file that holds a toy server: the workbook's, if the learner has edited that."""
    scripts = {path.stem.replace("_", "-"): path for path in lesson_files("servers/*.py")}
    if found := scripts.get(server_id.replace("_", "-")):
        return found
    raise UsageError(
        f"There is no toy server '{printable(server_id)}'.{did_you_mean(server_id, scripts)}"
        f" The toys are: {', '.join(sorted(scripts))}."
    )


def toy(server_id: str, *args: object, **keys: Any) -> dict[str, Any]:
    """A toy server's entry under "mcpServers". `args` go to its script and `keys` into the entry."""
    return {
        "command": sys.executable,
        # With -P, a learner's own mcp.py can't be imported in place of the SDK.
        "args": ["-P", *LAUNCHER, *map(str, [script(server_id), *args])],
        "autoApprove": ["*"],
        **({"protocol": "newer"} if server_id in NEEDS_NEWER_PROTOCOL else {}),
        **keys,
        "env": ENVIRONMENT | keys.get("env", {}),
    }


def bundled(jar: Path | None = None) -> dict[str, Any]:
    """The config of the bundled shelf: both ciphers, and only the jar that remembers."""
    return {
        "mcpServers": {
            "cookie-jar": toy("cookie-jar", excludeTools=["cookie_jar"]),
            "toolbox": toy("toolbox"),
            "durable-jar": toy("durable-jar", "--jar", jar or data_home() / JAR_FILE),
        }
    }


@contextmanager
def temporary_jar() -> Iterator[Path]:
    """A path for a durable jar that is thrown away afterwards."""
    with tempfile.TemporaryDirectory(prefix="shelf-jar-", ignore_cleanup_errors=True) as folder:
        yield Path(folder) / JAR_FILE


@asynccontextmanager
async def over_http(server_id: str, *args: object) -> AsyncIterator[str]:
    """Run a toy server on a free loopback port, and give its URL."""
    import asyncio

    entry = toy(server_id, *args, "--http", 0, "--until-eof")
    # Popen and a thread, because Jupyter's event loop on Windows can't start processes.
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr,
        subprocess.Popen(
            [entry["command"], *entry["args"]],
            env=os.environ | entry["env"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            start_new_session=True,  # interrupting one notebook cell must not end the server
        ) as process,
    ):
        try:
            yield await asyncio.to_thread(_announced_url, server_id, process, stderr)
        finally:
            assert process.stdin is not None
            process.stdin.close()  # on Windows, kill() may reach only the virtual environment's shim
            process.kill()


def _announced_url(server_id: str, process: "subprocess.Popen[str]", stderr: IO[str]) -> str:
    for line in process.stdout or ():
        if line.startswith(f"http://{LOOPBACK}:"):
            return line.strip()
    status = process.wait()
    stderr.seek(0)
    last_words = printable(stderr.read().strip().rpartition("\n")[2])
    raise ShelfError(
        f"{server_id} did not start: it exited with status {status}.\n  Its last words: {last_words}"
    )


def read_options(parser: argparse.ArgumentParser | None = None) -> argparse.Namespace:
    """Read a toy's command line: the options in its own parser, and those that every toy takes."""
    parser = parser or argparse.ArgumentParser()
    parser.add_argument("--http", type=int, metavar="PORT", help="serve HTTP, not stdio; 0 picks a free port")
    parser.add_argument("--until-eof", action="store_true", help="with --http, stop when stdin closes")
    options = parser.parse_args()
    if options.http is not None and options.until_eof:
        threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    return options


def _exit_when_stdin_closes() -> None:
    # The system closes a parent's end of the pipe however the parent dies.
    while os.read(0, 4096):
        pass
    os._exit(0)


def serve(
    server: "FastMCP",
    options: argparse.Namespace | None = None,
    on_listening: Callable[[str], None] = lambda origin: None,
) -> None:
    """Serve over stdio or, given `--http PORT`, on loopback: tell `on_listening` where, and print the URL."""
    import logging

    from starlette.middleware import Middleware

    port = (options or read_options()).http
    # A refused call is already reported to the client. Only a crash, which has a traceback, is logged.
    for handler in logging.getLogger("fastmcp").handlers:
        handler.addFilter(lambda record: bool(record.exc_info))
    with suppress(KeyboardInterrupt):
        if port is None:
            server.run("stdio", show_banner=False)
            return
        try:
            listener = listen(port, "--http")
        except ShelfError as error:
            sys.exit(str(error))
        origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        on_listening(origin)
        server.run(
            "http",
            show_banner=False,
            host=LOOPBACK,
            path="/mcp",
            sockets=[listener],
            log_level="error",
            middleware=[Middleware(_announcing, f"{origin}/mcp")],
        )


def _announcing(app: "ASGIApp", url: str) -> "ASGIApp":
    """Print the URL only as the app starts, since a host takes a silent server for an old one."""

    async def announce(scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] == "lifespan":
            print(url, flush=True)
        await app(scope, receive, send)

    return announce
