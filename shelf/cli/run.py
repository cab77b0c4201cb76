"""The `shelf run` command."""

from shelf.cli.options import PRACTICE, ModelOptions
from shelf.workbook.exercises.course import find_project
from shelf.workbook.exercises.projects import run_project


async def run(project: str, /, *, model: ModelOptions = PRACTICE) -> None:
    """Run a project, on the finished code or on yours.

    Parameters
    ----------
    project
        Its number or its folder's name, such as 2.
    """
    chosen = find_project(project)
    async with await model.open() as opened:
        await run_project(chosen, opened)
