"""Where the lessons, the learner's workbook and the user's stored data are."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from shelf.files import Record

PACKAGE = Path(__file__).resolve().parent
LESSONS = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent  # a wheel, or a clone
# Each maps a path in a workbook to a list of digests.
INIT_RECORD = ".shelf-init.json"  # of what `shelf init` wrote there
RELEASED_RECORD = PACKAGE / "released_digests.json"  # of what any release's `init` or `lab` writes

LessonFolder = Literal["projects", "servers", "notebooks", "evals"]


def lesson_folder(name: LessonFolder) -> Path:
    """A folder of the installed lessons."""
    return LESSONS / name


def lesson_files(pattern: str, workbook: Path | None = None) -> list[Path]:
    """The files that fit a glob such as "servers/*.py", in order, for a workbook or else the current one.

    A file that was edited or added in the workbook is used. For any other it is the installed one,
    which after an upgrade is the newer.
    """
    files = {path.relative_to(LESSONS): path for path in LESSONS.glob(pattern)}
    workbook = workbook or find_workbook()
    if workbook and workbook != LESSONS:
        records = Record(RELEASED_RECORD), Record(workbook / INIT_RECORD)
        for path in workbook.glob(pattern):
            name = path.relative_to(workbook)
            # Editors and macOS leave hidden files beside the real ones.
            is_visible_file = path.is_file() and not path.name.startswith(".")
            if is_visible_file and digest(path.read_bytes()) not in recorded_digests(
                name.as_posix(), *records
            ):
                files[name] = path
    return [files[name] for name in sorted(files)]


def recorded_digests(name: str, *records: Record) -> list[object]:
    """The digests that these records hold for a path. Version 0.2.0 kept one list for all paths, "files"."""
    return [known for record in records for key in (name, "files") for known in record.get(key, list)]


def digest(content: bytes) -> str:
    """A short hash that is the same with either kind of line ending."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def find_workbook() -> Path | None:
    """The nearest folder, from the current one upwards, that is a clone or was laid out by `shelf init`."""
    with suppress(OSError):  # the current folder has been deleted, or one above it is private
        for folder in (Path.cwd(), *Path.cwd().parents):
            # mine/ mirrors the workbook's layout, so it must not be taken for a workbook of its own.
            if _holds_the_course(folder) and not (folder.name == "mine" and _holds_the_course(folder.parent)):
                return folder
    return None


def _holds_the_course(folder: Path) -> bool:
    return (folder / "projects" / "01_one_client").is_dir() and (folder / "notebooks").is_dir()


def data_home() -> Path:
    """The folder for what outlives a run. Whoever writes there creates it."""
    if chosen := os.environ.get("SHELF_HOME"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("one-shelf", appauthor=False)
