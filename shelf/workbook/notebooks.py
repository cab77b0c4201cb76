"""The learner's copies of the notebooks. They follow the lessons, but nothing typed in one is ever lost."""

import itertools
import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from shelf.errors import ShelfError
from shelf.files import Record, create_file, delete_file, move_aside, replace_file
from shelf.paths import RELEASED_RECORD, digest, lesson_files

COPIES = "mine/notebooks"
FIRST_LESSON = "01_one_client.ipynb"
# For each lesson, the digests of the versions handed out so far; and the notebook last worked in.
RECORD = f"{COPIES}/.copies.json"
# The target of a Markdown link, a link definition, or an HTML href or src.
LINK = re.compile(r"""(\]\(<?|^\[[^\]]+\]: +|\b(?:href|src)=["'])([^\s)>"'#]+)""", re.MULTILINE)
NOT_A_NOTEBOOK = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)

Change = Literal["copied", "refreshed", "put beside", "moved aside", "removed", "retired"]


def is_check(cell: dict[str, Any]) -> bool:
    """Whether a cell is there for the tests alone. A learner never sees one."""
    return "check" in cell.get("metadata", {}).get("tags", ())


def copy_notebooks(root: Path) -> dict[Path, Change]:
    """Give the learner the newest version of each lesson. Returns what became of each file concerned.

    Only a copy of a released lesson is ever overwritten or deleted. Any other may hold a learner's answers,
    even if it is as we copied it: they may have typed them into notebooks/.
    """
    record, released = Record(root / RECORD), Record(RELEASED_RECORD)
    _note_last_worked_in(root, record, released)  # first, since refreshing clears the signs of work
    lessons = {lesson.name: lesson for lesson in lesson_files("notebooks/*.ipynb", root)}
    changes: dict[Path, Change] = {}
    for name, lesson in lessons.items():
        content = _learners_version(lesson, root)
        changes.update(_refresh(root / COPIES / name, content, record, _released(name, released)))
    for copy in sorted((root / COPIES).glob("*.ipynb")):
        name = _lesson_of(copy)
        if name not in lessons and _typed_in(copy) in _released(name, released):
            delete_file(copy)
            changes[copy] = "removed"
        elif name not in lessons and (name in record or _released(name, released)):
            changes[copy] = "retired"
    return changes


def _refresh(
    first: Path, content: bytes, record: Record, released: list[object]
) -> Iterator[tuple[Path, Change]]:
    """Put a lesson in its copy's place or, if the learner has edited that, beside it."""
    newest, handed_out = cells_digest(content), record.get(first.name, list)
    beside = (first.with_suffix(f".new{number}.ipynb") for number in itertools.count(1))
    # Pass over the edited copies, to the first name that is free or holds an unedited one.
    for copy in itertools.chain([first], beside):
        if not os.path.lexists(copy) or _typed_in(copy) in (newest, "empty", *released, *handed_out):
            break
    if not os.path.lexists(copy):
        # A new version is put beside an edited copy once, so that deleting it is final.
        if (copy == first or newest not in handed_out) and create_file(copy, content):
            yield copy, "copied" if copy == first else "put beside"
    elif (typed := _typed_in(copy)) != newest:
        if typed not in ("empty", *released):
            yield move_aside(copy, first), "moved aside"
        replace_file(copy, content)
        yield copy, "refreshed" if copy == first else "put beside"
    record.add({first.name: newest})


def left_off(root: Path) -> str:
    """The name of the notebook last worked in, as `copy_notebooks` found it."""
    last = Record(root / RECORD).get("last", str)
    return last if os.path.isfile(root / COPIES / last) else FIRST_LESSON


def _note_last_worked_in(root: Path, record: Record, released: Record) -> None:
    for copy in (root / COPIES).glob("*.ipynb"):
        with suppress(*NOT_A_NOTEBOOK):
            saved, content = copy.stat().st_mtime, copy.read_bytes()
            was_run = any(cell.get("execution_count") for cell in json.loads(content)["cells"])
            known = [*_released(_lesson_of(copy), released), *record.get(_lesson_of(copy), list)]
            if saved > record.get("last saved", float) and (was_run or cells_digest(content) not in known):
                record.update({"last": copy.name, "last saved": saved})


def _lesson_of(copy: Path) -> str:
    return re.sub(r"\.(new|old)\d+(?=\.ipynb$)", "", copy.name)


def _released(lesson: str, released: Record) -> list[object]:
    return released.get(f"{COPIES}/{lesson}", list)


def cells_digest(content: bytes) -> str:
    """A digest of all that a person can type into a notebook's cells. Running them leaves it the same."""
    cells = [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in json.loads(content)["cells"]
        if "".join(cell["source"]).strip()  # running the last cell adds an empty one
    ]
    return digest(json.dumps(cells).encode())


def _typed_in(copy: Path) -> str:
    try:
        return cells_digest(content) if (content := copy.read_bytes()) else "empty"
    except NOT_A_NOTEBOOK:
        return "unreadable"  # so it counts as edited


def _learners_version(lesson: Path, root: Path) -> bytes:
    """A lesson without the outputs and the checks that would spoil its predictions."""
    try:
        notebook = json.loads(lesson.read_bytes())
        notebook["cells"] = [cell for cell in notebook["cells"] if not is_check(cell)]
        for cell in notebook["cells"]:
            cell.setdefault("metadata", {})
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
            elif cell["cell_type"] == "markdown":
                cell["source"] = LINK.sub(
                    lambda link: link[1] + _moved(link[2], root), "".join(cell["source"])
                )
    except NOT_A_NOTEBOOK as error:
        raise ShelfError(
            f"{lesson} is not a readable notebook ({error}). Restore it, then try again."
        ) from None
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _moved(target: str, root: Path) -> str:
    """A link as it must read from the copies' folder. One to another lesson leads to that lesson's copy."""
    from_root = posixpath.normpath(f"notebooks/{target}")
    folder, name = posixpath.split(from_root)
    if folder == "notebooks" and name.endswith(".ipynb"):
        return name
    if target.startswith("../") or (not target.startswith("/") and os.path.exists(root / from_root)):
        return f"../../{from_root}"
    return target
