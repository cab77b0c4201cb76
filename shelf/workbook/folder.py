"""The learner's workbook: finding it, and laying out a new one from the installed lessons."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from shelf.errors import UsageError
from shelf.files import Record, create_file, replace_file
from shelf.paths import INIT_RECORD, LessonFolder, digest, find_workbook, lesson_folder
from shelf.text import printable, shelf_command

README = """\
# My One Shelf workbook

Start with [project 01](projects/01_one_client/README.md), or run `shelf` to see where you are.
Where a lesson says `uv run shelf`, plain `shelf` does the same wherever One Shelf is installed.

| Folder | Holds |
|---|---|
| `notebooks/` | The lessons. `shelf lab` opens your own copies |
| `projects/` | Each stage of the host. `shelf run 1` runs the first `main.py`, with any edits of yours |
| `servers/` | The toy servers. Inside this workbook, any that you edit is the one that runs |
| `evals/` | The eval cases. `shelf eval` uses any edits of yours |
| `mine/` | Your work. `shelf check 1` puts the first exercises there |
"""
GITIGNORE = ".venv/\n__pycache__/\n.ipynb_checkpoints/\n.env\n*.sqlite3*\n/mine/\n"


def workbook_root() -> Path:
    if root := find_workbook():
        return root
    raise UsageError(
        f"{printable(str(Path.cwd()))} is not in a One Shelf workbook. Change to yours, or make one in a"
        f" folder of your choice: {shelf_command('init', 'my-shelf')}"
    )


def mine() -> Path:
    """The folder for the learner's own work. Whoever writes there creates it."""
    return Path(os.environ.get("SHELF_MINE") or workbook_root() / "mine")  # set while a lesson is tested


def lay_out(folder: Path) -> tuple[int, int]:
    """Write the files that the folder lacks. Returns how many were written, and how many left alone."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder, or something that does not exist yet.")
    lessons = dict(_lessons())
    files = {Path("README.md"): README.encode(), Path(".gitignore"): GITIGNORE.encode()} | lessons
    record = Record(folder / INIT_RECORD)
    known = record.get("files", list)
    record.update({"files": known + [new for new in map(digest, files.values()) if new not in known]})
    written = 0
    for name, content in files.items():
        path = folder / name
        if name in lessons and content and path.is_file() and not path.stat().st_size:
            replace_file(path, content)  # an empty lesson holds nobody's work
            written += 1
        else:
            written += create_file(path, content)
    return written, len(files) - written


def _lessons() -> Iterator[tuple[Path, bytes]]:
    for name in get_args(LessonFolder):
        source = lesson_folder(name)
        for path in sorted(source.rglob("*")):
            inside = path.relative_to(source)
            # A clone also holds caches, and perhaps someone's keys.
            is_private = any(part.startswith((".", "__")) or ".sqlite3" in part for part in inside.parts)
            if path.is_file() and not is_private:
                yield name / inside, path.read_bytes()


def first_steps(folder: Path) -> list[str]:
    """Commands that lead from here to the course, whichever way this one was started."""
    folder = folder.resolve()
    enter = f"cd {shlex.quote(str(folder))}"
    project = Path(sys.prefix).resolve().parent
    under_uv = "UV_RUN_RECURSION_DEPTH" in os.environ or "UV" in os.environ  # uvx sets only the second
    if under_uv and (project / "pyproject.toml").is_file() and folder.is_relative_to(project):
        return [enter, "uv run shelf"]
    if not under_uv and shutil.which("shelf"):
        return [enter, "shelf"]
    # Elsewhere, both `shelf` and `uv run shelf` need this environment to be the active one.
    activate = Path(sys.executable).with_name("activate.ps1" if sys.platform == "win32" else "activate")
    if activate.is_file():
        return [enter, f". {shlex.quote(str(activate))}", "shelf"]
    return [enter, f"{shlex.quote(sys.executable)} -m shelf"]
