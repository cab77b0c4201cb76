"""The `--mine` option: running the host on the learner's exercises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from shelf.cli.options import BUNDLED, ShelfOptions
from shelf.cli.output import err, indented
from shelf.errors import UsageError

if TYPE_CHECKING:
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
