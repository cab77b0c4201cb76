"""What the MCP SDK offers no documented way to do. It is why the SDK is bound to one minor version."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import anyio
from mcp.os.win32 import utilities as windows


async def start_in_job(
    command: Sequence[str], env: Mapping[str, str], cwd: str | None, stderr: TextIO
) -> Any:
    """Start a process on Windows, in a job that ends its children with it. This works in Jupyter too."""
    program = await anyio.to_thread.run_sync(windows.get_windows_executable_command, command[0])
    return await windows.create_windows_process(program, list(command[1:]), dict(env), stderr, cwd)


async def end_job(process: Any) -> None:
    await windows.terminate_windows_process_tree(process)


@contextmanager
def quiet_logs() -> Iterator[None]:
    """With no handler, Python prints the SDK's tracebacks, which can quote a server's secrets."""
    handler = logging.NullHandler()
    loggers = [logging.getLogger(name) for name in ("mcp", "client")]  # the latter is its session's
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
