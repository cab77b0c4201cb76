"""The `shelf run` command."""

from typing import TYPE_CHECKING

from shelf.cli.options import PRACTICE, ModelOptions
from shelf.cli.output import err, indented
from shelf.errors import ShelfError, UsageError
from shelf.text import shelf_command
from shelf.workbook.course import EXERCISES, find_project
from shelf.workbook.exercises.projects import run_project

if TYPE_CHECKING:
    from shelf.agent.models import Model


async def run(project: str | None = None, /, *, mine: bool = False, model: ModelOptions = PRACTICE) -> int:
    """Run a project, on the finished code or on yours.

    Parameters
    ----------
    project
        Its number or its folder's name, such as 2.
    mine
        Use your exercises that pass, and the finished code for the rest.
    """
    if project is None:
        raise UsageError(f"Say which project. For example: {shelf_command('run', '1')}")
    chosen = find_project(project)
    if mine:
        return await run_on_mine(chosen, model)
    async with await open_beside_servers(model) as opened:
        await run_project(chosen, opened)
    return 0


async def run_on_mine(project: str, model: ModelOptions) -> int:
    from shelf.workbook.exercises.progress import Progress
    from shelf.workbook.exercises.swap import SwapReport, swapped
    from shelf.workbook.exercises.wording import who_ran
    from shelf.workbook.folder import mine

    progress = Progress(mine())
    progress.catch_up()
    solved = [exercise for exercise in EXERCISES if progress.is_solved(exercise)]
    if waiting := [e.id for e in EXERCISES if e.project == project and e not in solved]:
        err(f"Not passing yet, so the finished code stands in: {', '.join(waiting)}\n", "yellow")
    trail, stopped = SwapReport(), False
    async with await open_beside_servers(model) as opened:
        try:
            with swapped(solved, progress.folder, trail):
                await run_project(project, opened)
        except ShelfError as error:
            err(str(error), "red")
            stopped = True
    err(f"\n{who_ran(project, solved, trail.ran)}", "bold")
    if trail.faults:
        err("Your code passes its checks, but raised an error in this run:", "red")
        err(indented("\n".join(trail.faults)), "red")
    return 1 if stopped or trail.faults else 0


async def open_beside_servers(model: ModelOptions) -> "Model":
    """The practice model can't fail to open, so the project's servers needn't wait for it."""
    from shelf.agent.models import practice_model_soon

    if model != PRACTICE:
        return await model.open()
    # First, because two threads must not import the SDKs' shared libraries at once.
    import mcp  # noqa: F401

    return practice_model_soon()
