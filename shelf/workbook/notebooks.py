"""The learner's copies of the notebooks. They follow the lessons, but nothing typed in one is ever lost."""

import itertools
import json
import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from shelf.errors import ShelfError
from shelf.files import Record, create_file, replace_file
from shelf.paths import RELEASED_RECORD, digest, lesson_files

COPIES = "mine/notebooks"
FIRST_LESSON = "01_one_client.ipynb"
# For each lesson, the digests of the versions handed out so far; and the notebook last worked in.
RECORD = f"{COPIES}/.copies.json"
# The target of a Markdown link, a link definition, or an HTML href or src.
LINK = re.compile(r"""(\]\(<?|^\[[^\]]+\]: +|\b(?:href|src)=["'])([^\s)>"'#]+)""", re.MULTILINE)
NOT_A_NOTEBOOK = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)

Change = Literal["copied", "refreshed", "put beside"]


def is_check(cell: dict[str, Any]) -> bool:
    """Whether a cell is there for the tests alone. A learner never sees one."""
    return "check" in cell.get("metadata", {}).get("tags", ())


def copy_notebooks(root: Path) -> dict[Path, Change]:
    """Give the learner the newest version of each lesson. Returns the files that were written."""
    record, changes = Record(root / RECORD), {}
    for lesson in lesson_files("notebooks/*.ipynb", root):
        content = _learners_version(lesson, root)
        newest, known = _typed(content), _handed_out(lesson.name, record)
        first = root / COPIES / lesson.name
        beside = (first.with_suffix(f".new{number}.ipynb") for number in itertools.count(1))
        # Pass over the edited copies, to the first name that is free or holds an unedited one.
        for copy in itertools.chain([first], beside):
            if not os.path.lexists(copy) or _typed_in(copy) in (newest, "empty", *known):
                break
        change: Change = "copied" if copy == first else "put beside"
        if not os.path.lexists(copy):
            # A new version is put beside an edited copy once, so that deleting it is final.
            if (copy == first or newest not in known) and create_file(copy, content):
                changes[copy] = change
        elif _typed_in(copy) != newest:
            replace_file(copy, content)
            changes[copy] = "refreshed" if copy == first else change
        if newest not in record.get(lesson.name, list):
            record.update({lesson.name: [*record.get(lesson.name, list), newest]})
    return changes


def left_off(root: Path) -> str:
    """The name of the notebook last worked in. Ask before refreshing, which clears the signs of work."""
    record = Record(root / RECORD)
    for copy in (root / COPIES).glob("*.ipynb"):
        with suppress(*NOT_A_NOTEBOOK):
            saved, content = copy.stat().st_mtime, copy.read_bytes()
            was_run = any(cell.get("execution_count") for cell in json.loads(content)["cells"])
            known = _handed_out(f"{copy.name.partition('.')[0]}.ipynb", record)
            if saved > record.get("last saved", float) and (was_run or _typed(content) not in known):
                record.update({"last": copy.name, "last saved": saved})
    last = record.get("last", str)
    return last if os.path.isfile(root / COPIES / last) else FIRST_LESSON


def _handed_out(name: str, record: Record) -> list[object]:
    return [*Record(RELEASED_RECORD).get(name, list), *record.get(name, list)]


def _typed(content: bytes) -> str:
    """A digest of all that a person can type into a notebook's cells. Running them leaves it the same."""
    cells = [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in json.loads(content)["cells"]
        if "".join(cell["source"]).strip()  # running the last cell adds an empty one
    ]
    return digest(json.dumps(cells).encode())


def _typed_in(copy: Path) -> str:
    try:
        return _typed(content) if (content := copy.read_bytes()) else "empty"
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
