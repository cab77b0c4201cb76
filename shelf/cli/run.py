"""The `shelf run` command, and the `--mine` option: running the host on the learner's exercises."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from shelf.cli.options import BUNDLED, PRACTICE, ModelOptions, ShelfOptions
from shelf.cli.output import err, indented
from shelf.errors import UsageError
from shelf.text import shelf_command

if TYPE_CHECKING:
    from shelf.agent.models import Model
    from shelf.workbook.exercises.swap import SwapReport

Mine = Annotated[bool, Parameter(help="Use your exercises that pass, and the finished code for the rest.")]


@contextmanager
def using_mine(project: str | None = None, shelf: ShelfOptions = BUNDLED) -> Iterator["SwapReport"]:
    """Swap the learner's functions in, and afterwards say which of them ran."""
    from shelf.workbook.course import EXERCISES
    from shelf.workbook.exercises.progress import Progress
    from shelf.workbook.exercises.swap import SwapReport, swapped
    from shelf.workbook.exercises.wording import who_ran
    from shelf.workbook.folder import mine

    if not shelf.is_bundled:
        raise UsageError(
            "--mine is for the toy servers, since a slip could send a call to the wrong real one."
        )
    progress = Progress(mine())
    progress.catch_up()
    solved = [exercise for exercise in EXERCISES if progress.is_solved(exercise)]
    project = project or (solved or EXERCISES[:1])[-1].project
    if waiting := [e.id for e in EXERCISES if e.project == project and e not in solved]:
        err(f"Not passing yet, so the finished code stands in: {', '.join(waiting)}\n", "yellow")
    report = SwapReport()
    try:
        with swapped(solved, progress.folder, report):
            yield report
    finally:
        err(f"\n{who_ran(project, solved, report.ran)}", "bold")
        if report.faults:
            err("Your code passes its checks, but raised an error in this run:", "red")
            err(indented("\n".join(report.faults)), "red")


async def run(project: str | None = None, /, *, mine: Mine = False, model: ModelOptions = PRACTICE) -> int:
    """Run a project, on the finished code or on yours.

    Parameters
    ----------
    project
        Its number or its folder's name, such as 2.
    """
    from shelf.workbook.course import find_project
    from shelf.workbook.exercises.loading import run_project

    if project is None:
        raise UsageError(f"Say which project. For example: {shelf_command('run', '1')}")
    chosen = find_project(project)
    async with await open_beside_servers(model) as opened:
        with using_mine(chosen) if mine else nullcontext() as report:
            await run_project(chosen, opened)
    return int(bool(report and report.faults))


async def open_beside_servers(model: ModelOptions) -> "Model":
    """The practice model can't fail to open, so the project's servers needn't wait for it."""
    from shelf.agent.models import practice_model_soon

    if model != PRACTICE:
        return await model.open()
    # First, because two threads must not import the SDKs' shared libraries at once.
    import mcp  # noqa: F401

    return practice_model_soon()
