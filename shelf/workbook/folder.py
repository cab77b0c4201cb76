"""Finds the workbook that the learner is in."""

from pathlib import Path

from shelf.errors import UsageError
from shelf.text import printable, shelf_command

FIRST_PROJECT = "01_one_client"


def workbook_root() -> Path:
    """The nearest folder, from the current one upwards, that is a clone or was laid out by `shelf init`."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        # mine/ mirrors the workbook's layout, so it must not be taken for a workbook of its own.
        is_a_learners_copy = folder.name == "mine" and _holds_the_course(folder.parent)
        if _holds_the_course(folder) and not is_a_learners_copy:
            return folder
    raise UsageError(
        f"{printable(str(here))} is not in a One Shelf workbook. Change to yours, or make one in a folder"
        f" of your choice: {shelf_command('init', 'my-shelf')}"
    )


def mine() -> Path:
    """The folder for the learner's own work. Whoever writes there creates it."""
    return workbook_root() / "mine"


def _holds_the_course(folder: Path) -> bool:
    return (folder / "projects" / FIRST_PROJECT).is_dir() and (folder / "notebooks").is_dir()
