"""What a lesson's kernel needs. It is an IPython extension: `%load_ext shelf.workbook.kernel`.

An error inside `async with Client(...)` comes out wrapped in exception groups. IPython prints those
as plain text and tells no one that the cell failed, so nbval would pass a failing `assert`.
"""

import os
import sys
import traceback
from pathlib import Path
from typing import Any

from tornado.ioloop import PeriodicCallback

from shelf.errors import ShelfError
from shelf.launch import collect_garbage_rarely, defer_validators
from shelf.text import printable
from shelf.workbook import crashes

EXTENSION = "shelf.workbook.kernel"
KERNEL_ARGUMENTS = [f"--ext={EXTENSION}", "--InteractiveShellApp.reraise_ipython_extension_failures=True"]


def load_ipython_extension(shell: Any) -> None:
    is_a_turn = False

    def begin_cell(cell: Any) -> None:
        nonlocal is_a_turn
        is_a_turn = "lesson.verdict(" in cell.raw_cell
        shell._last_traceback = None

    def show_error(_shell: object, _type: object, error: BaseException, *_: object, **__: object) -> None:
        if is_a_turn or isinstance(error, BaseExceptionGroup | ShelfError):
            _report(shell, error, briefly=is_a_turn)
        else:
            shell.showtraceback(running_compiled_code=True)

    def report_unreported_error(result: Any) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        if error is not None and not shell._last_traceback:
            _report(shell, error)

    shell.set_custom_exc((BaseExceptionGroup, Exception), show_error)
    shell.events.register("pre_run_cell", begin_cell)
    shell.events.register("post_run_cell", report_unreported_error)
    _give_stderr_a_descriptor()
    # ipykernel queues an Interrupt on the event loop without waking it, so a long `await` would never stop.
    PeriodicCallback(lambda: None, 200).start()
    collect_garbage_rarely()
    defer_validators()


def _report(shell: Any, error: BaseException, *, briefly: bool = False) -> None:
    """Fail the cell, with the error that matters and not the groups that hold nothing else.

    A brief report has the cell's own line in place of a traceback.
    """
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    cell = briefly and next((f.f_code.co_filename for f in frames if f.f_globals is shell.user_ns), "")
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, ShelfError):
        lines = printable(f"{type(error).__name__}: {error}").splitlines()
    elif cell:
        lines = printable(crashes.read_error(error, cell).describe("Your cell")).splitlines()
    else:
        lines = "".join(traceback.format_exception(error)).splitlines()
    shell._showtraceback(type(error), error, lines)  # private, so tests/notebooks keeps broken notebooks


def _give_stderr_a_descriptor() -> None:
    """The MCP client hands stderr to each server it starts. On Windows and under pytest it has none."""
    try:
        sys.stderr.fileno()
    except OSError:
        sys.stderr.fileno = lambda: 2  # type: ignore[method-assign]


def private_environment(home: Path) -> dict[str, str]:
    """The environment for checking a lesson: none of the user's keys, work, data or IPython settings."""
    # Under `uv run`, printed commands start with "uv run". Lessons are stored as a learner sees them.
    fixed = {"SHELF_HOME": str(home), "IPYTHONDIR": str(home / "ipython"), "UV_RUN_RECURSION_DEPTH": "1"}
    fixed["SHELF_MINE"] = str(home / "mine")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ANTHROPIC_", "SHELF_")) and name != "WEATHER_TOKEN"
    }
    return kept | fixed | {"FASTMCP_MCP_CAMELCASE_COMPAT": "false"}
