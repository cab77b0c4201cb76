"""Runs a project's main.py."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from shelf.errors import ShelfError, UsageError, root_cause
from shelf.launch import quick_imports
from shelf.paths import lesson_folder
from shelf.workbook.exercises.loading import load_file, located
from shelf.workbook.folder import workbook_root

if TYPE_CHECKING:
    from shelf.agent.models import Model


def main_file(project: str) -> Path:
    """The workbook's own main.py, which the learner may have edited, or else the installed one."""
    with suppress(UsageError):
        if (own := workbook_root() / "projects" / project / "main.py").is_file():
            return own
    return lesson_folder("projects") / project / "main.py"


async def run_project(project: str, model: "Model") -> None:
    path = main_file(project)
    try:
        with quick_imports():
            module = load_file(path, f"project_{project}")
        await module.main(model)
    except Exception as wrapped:
        error = root_cause(wrapped)
        if isinstance(error, ShelfError | BrokenPipeError):
            raise error from None
        raise ShelfError(f"The project stopped in {located(wrapped, path)}") from None
