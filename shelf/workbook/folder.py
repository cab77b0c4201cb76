"""The learner's workbook: finding it, and laying it out or upgrading it from the installed lessons."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from shelf.errors import UsageError
from shelf.files import Record, create_file, delete_file, move_aside, replace_file
from shelf.paths import (
    INIT_RECORD,
    RELEASED_RECORD,
    LessonFolder,
    digest,
    find_workbook,
    lesson_folder,
    recorded_digests,
)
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
| `mine/` | Your work. `shelf grade` starts your own host there, as `host.py` |
"""
GITIGNORE = ".venv/\n__pycache__/\n.ipynb_checkpoints/\n.env\n*.sqlite3*\n/mine/\n"
EARLIER = "earlier"  # where an upgrade keeps the outdated files that it can't prove to be the course's own

Change = Literal["written", "updated", "removed", "moved aside", "kept"]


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


def lay_out(folder: Path) -> list[tuple[Change, str]]:
    """Bring a folder's unedited files up to the installed lessons. Returns each change, with its path."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder, or something that does not exist yet.")
    files = {"README.md": README.encode(), ".gitignore": GITIGNORE.encode()} | dict(_lessons())
    released, record = Record(RELEASED_RECORD), Record(folder / INIT_RECORD)
    record.add({name: digest(content) for name, content in files.items()})
    past = {name for name in (*released, *record) if name.partition("/")[0] in get_args(LessonFolder)}
    changes: list[tuple[Change, str]] = []
    for name in sorted({*files, *past}):
        changes += [(change, name) for change in _upgrade(folder, name, files.get(name), released, record)]
    return changes


def _upgrade(
    folder: Path, name: str, content: bytes | None, released: Record, record: Record
) -> Iterator[Change]:
    """Write, replace or keep one file. With no content, it has left the course."""
    path = folder / name
    try:
        found = digest(path.read_bytes())
    except OSError:
        if content is not None:
            yield "written" if create_file(path, content) else "kept"
        return
    if content is not None and found == digest(content):
        return
    is_empty_lesson = "/" in name and found == digest(b"")
    if not is_empty_lesson and found not in released.get(name, list):
        if found not in recorded_digests(name, record):
            yield "kept"
            return
        # It is as `init` wrote it, but that may have been from a clone with the learner's edits in it.
        move_aside(path, folder / EARLIER / name)
        yield "moved aside"
    elif content is None:
        delete_file(path)
    if content is None:
        with suppress(OSError):
            os.removedirs(path.parent)  # only if it is empty now
        yield "removed"
    else:
        replace_file(path, content)
        yield "updated"


def _lessons() -> Iterator[tuple[str, bytes]]:
    for name in get_args(LessonFolder):
        source = lesson_folder(name)
        for path in sorted(source.rglob("*")):
            inside = path.relative_to(source)
            # A clone also holds caches, and perhaps someone's keys.
            is_private = any(part.startswith((".", "__")) or ".sqlite3" in part for part in inside.parts)
            if path.is_file() and not is_private:
                yield f"{name}/{inside.as_posix()}", path.read_bytes()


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
