"""Where the lessons and the user's stored data are."""

import os
from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parent

LessonFolder = Literal["projects", "servers", "notebooks", "evals"]


def lesson_folder(name: LessonFolder) -> Path:
    """A folder of lessons: inside an installed package, or beside the package in a checkout."""
    installed = PACKAGE / "lessons"
    return (installed if installed.is_dir() else PACKAGE.parent) / name


def data_home() -> Path:
    """The folder for what outlives a run. Whoever writes there creates it."""
    if chosen := os.environ.get("SHELF_HOME"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("one-shelf", appauthor=False)
