"""Finds each learner's work in what was handed in.

In a class, each folder is one learner's. Whatever may be work is either checked, or named as not checked.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from shelf.errors import UsageError
from shelf.text import shown_name
from shelf.workbook.course import BY_ID, PROJECTS

HOST_FILE = "host.py"
NAMES = (*BY_ID, "host")
# Also as a browser, Notepad or a learner renames it: "route (1).py", "host.py.txt", "Ann_Host.py".
WORK_FILE = re.compile(rf"(?<![a-z])({'|'.join(NAMES)})(?![a-z]).*\.py(\.txt)?$", re.IGNORECASE | re.ASCII)
MAX_DEPTH = 5
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")
GENERATED = ("__MACOSX", "__pycache__", "node_modules", "site-packages")
# What a workbook or a clone holds besides the learner's work. Its files have the same names as theirs.
COURSE_FOLDERS = "benchmarks docs earlier evals notebooks projects scripts servers shelf tests website"
EXPECTED = f"a mine/ folder, which has {next(iter(PROJECTS))}/ or the like, or {HOST_FILE}"


@dataclass(frozen=True)
class HandIn:
    name: str
    folder: Path | None = None  # the learner's mine/, whatever it is called. None if nothing can be checked
    problem: str = ""
    files: Sequence[Path] = ()  # all that may be work, in that folder or not

    def files_called(self, name: str) -> list[Path]:
        """Those whose name suggests this exercise, or "host"."""
        matches = {file: WORK_FILE.search(file.name) for file in self.files}
        return [file for file, match in matches.items() if match and match[1].lower() == name]


def holds_exercises(folder: Path) -> bool:
    return any((folder / project).is_dir() for project in PROJECTS)


def one_learners_work(folder: Path) -> Path | None:
    """Their mine/, under any name. None if this is a class, or there is nothing to check."""
    return None if _is_class(folder) else _hand_in(folder).folder


def find_hand_ins(folder: Path) -> list[HandIn]:
    """A wrong path is refused, since it would otherwise be marked as no work done."""
    entries = _entries(folder) if _is_class(folder) else [folder]
    hand_ins = [
        _hand_in(path)
        for path in entries
        if path.is_dir() or _may_be_work(path) or path.suffix in (".py", ".ipynb")
    ]
    if not any(hand_in.folder for hand_in in hand_ins):
        problems = "".join(f"\n  {each.name}: {shown_name(each.problem, 400)}" for each in hand_ins[:5])
        raise UsageError(
            f"{folder} holds no exercises that can be checked. Give a folder called mine, or one that has a"
            f" folder for each learner directly inside it.{problems}"
        )
    return hand_ins


def _is_class(folder: Path) -> bool:
    """Whether it holds an archive, or a folder that is no part of a mine/. A mine/ is never a class."""
    try:
        entries = _entries(folder)
    except OSError as error:
        raise UsageError(f"{folder} holds no exercises that can be read: {error.strerror}.") from None
    others = [path for path in entries if path.name not in (*PROJECTS, "notebooks", "mine")]
    return folder.resolve().name != "mine" and any(path.is_dir() or _is_archive(path) for path in others)


def _hand_in(path: Path) -> HandIn:
    name = Path(os.path.abspath(path)).name
    if not path.is_dir():
        return HandIn(name, problem="This is a file. Unpack it or move it into its owner's folder.")
    if name in PROJECTS:
        return HandIn(name, problem="This is in no learner's folder. Move it into its owner's.")
    try:
        files = list(_files_in(path))
    except OSError as error:
        return HandIn(name, problem=f"Can't read {error.filename}: {error.strerror}.")

    def listed(paths: Iterable[Path]) -> str:
        return ", ".join(each.relative_to(path).as_posix() for each in paths)

    match _work_folders(files):
        case [work]:
            archives = listed(filter(_is_archive, files))
            problem = archives and f"{archives} was not read. Unpack it if it is newer, then delete it."
            return HandIn(name, work, problem, files)
        case []:
            advice = f" Unpack or rename {listed(files)}." if files else ""
            return HandIn(name, problem=f"No work was found.{advice} It should hold {EXPECTED}.")
        case several:
            return HandIn(name, problem=f"There is work in several places: {listed(several)}. Keep one.")


def _entries(folder: Path) -> list[Path]:
    skipped = list(GENERATED)
    if (folder / "projects").is_dir() and (folder / "notebooks").is_dir() and not holds_exercises(folder):
        skipped += COURSE_FOLDERS.split()
    elif folder.name in PROJECTS:  # the starters, and what `shelf reset` kept
        skipped += ["exercises", "earlier"]
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name not in skipped)


def _files_in(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    for path in _entries(folder):
        if not path.is_dir():
            if _may_be_work(path):
                yield path
        elif depth:
            yield from _files_in(path, depth - 1)


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() in ARCHIVES


def _may_be_work(path: Path) -> bool:
    return _is_archive(path) or bool(WORK_FILE.search(path.name))


def _work_folders(files: Sequence[Path]) -> list[Path]:
    """The folders that these files show to be a mine/. Within one, only another called mine counts."""
    found = {file.parent.parent for file in files if file.parent.name in PROJECTS}
    found |= {file.parent for file in files if file.name.removesuffix(".py") in NAMES}
    return sorted(folder for folder in found if folder.name == "mine" or found.isdisjoint(folder.parents))
