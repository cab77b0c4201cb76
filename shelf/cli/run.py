"""The `shelf run` command."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

from shelf.cli.mine import Mine, using_mine
from shelf.cli.options import PRACTICE, ModelOptions
from shelf.errors import UsageError
from shelf.text import shelf_command
from shelf.workbook.course import find_project
from shelf.workbook.exercises.loading import run_project

if TYPE_CHECKING:
    from shelf.agent.models import Model


async def run(project: str | None = None, /, *, mine: Mine = False, model: ModelOptions = PRACTICE) -> int:
    """Run a project, on the finished code or on yours.

    Parameters
    ----------
    project
        Its number or its folder's name, such as 2.
    """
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
