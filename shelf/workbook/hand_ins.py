"""Finds each learner's work in what a class handed in, and checks it.

Each folder of a class is one learner's. Whatever may be work is either checked, or named as not checked.
Each learner is checked in a copy, by processes of their own.
"""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from shelf.errors import ShelfError, UsageError
from shelf.files import Record
from shelf.paths import LESSONS, RELEASED_RECORD, digest
from shelf.text import shown_name
from shelf.workbook.course import BY_ID, PROJECTS, Exercise
from shelf.workbook.exercises.checking import Checker
from shelf.workbook.exercises.loading import is_started, read_source
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.exercises.wording import explanation
from shelf.workbook.folder import lay_out
from shelf.workbook.stages import STAGES, STARTER, Stage
from shelf.workbook.stages.grading import grade_stage, workers
from shelf.workbook.stages.trial import Cancelled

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
NOT_COPIED = shutil.ignore_patterns(".env", ".git", *GENERATED)  # a learner's .env may hold their key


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
    """Find one learner's mine/, under any name. None if this is a class, or there is nothing to check."""
    return None if _is_class(folder) else _read_hand_in(folder).folder


def find_hand_ins(folder: Path) -> list[HandIn]:
    """List each learner's hand-in. A wrong path is refused, or it would be marked as no work done."""
    entries = _entries(folder) if _is_class(folder) else [folder]
    hand_ins = [
        _read_hand_in(path)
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


def _read_hand_in(path: Path) -> HandIn:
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


@dataclass(frozen=True)
class Cell:
    """How one learner did on one exercise or stage."""

    task: Exercise | Stage
    state: str  # "passed", "failed", "to do" or "not run"
    message: str = ""
    mistake: str = ""  # in words that are the same for everyone who made it


@dataclass(frozen=True)
class Row:
    hand_in: HandIn
    exercises: list[Cell]
    stages: list[Cell]

    @property
    def cells(self) -> list[Cell]:
        return self.exercises + self.stages

    @property
    def mistakes(self) -> list[Cell]:
        """The failed cells. Of the stages only the first counts, since the rest may share its cause."""
        stages = [cell for cell in self.stages if cell.state == "failed"]
        return [cell for cell in self.exercises if cell.state == "failed"] + stages[:1]


def check_class(
    hand_ins: Sequence[HandIn], exercises: Sequence[Exercise], stages: Sequence[Stage]
) -> Generator[Row]:
    """Check the learners side by side, and yield each row when done. Closing this ends the rest."""
    with workers() as (pool, cancelled):
        rows = [pool.submit(_check_hand_in, hand_in, exercises, stages, cancelled) for hand_in in hand_ins]
        yield from (row.result() for row in as_completed(rows))


def _check_hand_in(
    hand_in: HandIn, exercises: Sequence[Exercise], stages: Sequence[Stage], cancelled: threading.Event
) -> Row:
    if hand_in.folder:
        try:
            # In a copy, the code can't change what was handed in, or come upon the instructor's .env file.
            with tempfile.TemporaryDirectory(prefix="shelf-class-", ignore_cleanup_errors=True) as scratch:
                copy = Path(scratch, "mine")
                shutil.copytree(hand_in.folder, copy, symlinks=True, ignore=NOT_COPIED)
                checked = list(_check_exercises(copy, exercises, cancelled))
                row = Row(hand_in, checked, list(_grade_stages(copy, stages, cancelled)))
                return _with_unread_files(row)
        except (OSError, ValueError, ShelfError) as error:
            hand_in = replace(hand_in, problem=f"It could not be checked: {error}")
    return Row(hand_in, [Cell(e, "not run") for e in exercises], [Cell(s, "not run") for s in stages])


def unread_work(hand_in: HandIn, task: Exercise | Stage, *, reads_loose: bool) -> str:
    """Names the files that may hold a task's work, besides the one that is checked."""
    assert hand_in.folder
    folder = hand_in.folder
    place = read = folder / HOST_FILE
    starter = STARTER
    if isinstance(task, Exercise):
        place, starter = task.copy_in(folder), task.starter
        read = _file_to_check(task, folder) if reads_loose else place
    unread = [file for file in hand_in.files_called(place.stem) if file != read and _has_begun(file, starter)]
    found, wanted = ", ".join(os.path.relpath(file, folder) for file in unread), place.relative_to(folder)
    return found and f"{found} was not read. If it is their work, move it to {wanted}."


def _with_unread_files(row: Row) -> Row:
    """Add the files that were not read to a row's problem. A task is not "to do" if the work may be there."""
    problems = [row.hand_in.problem]

    def reviewed(cell: Cell) -> Cell:
        problems.append(problem := unread_work(row.hand_in, cell.task, reads_loose=True))
        return Cell(cell.task, "not run", problem) if problem and cell.state == "to do" else cell

    exercises, stages = list(map(reviewed, row.exercises)), list(map(reviewed, row.stages))
    problem = " ".join(filter(None, dict.fromkeys(problems)))
    return Row(replace(row.hand_in, problem=problem), exercises, stages)


def _file_to_check(exercise: Exercise, folder: Path) -> Path:
    loose = folder / exercise.starter.name  # its name is enough to say which project it is from
    is_loose = _has_begun(loose, exercise.starter) and not is_started(exercise, folder)
    return loose if is_loose else exercise.copy_in(folder)


def _check_exercises(
    folder: Path, exercises: Sequence[Exercise], cancelled: threading.Event
) -> Iterator[Cell]:
    with closing(Checker()) as checker:
        for exercise in exercises:
            if cancelled.is_set():
                raise Cancelled
            if (file := _file_to_check(exercise, folder)) == exercise.copy_in(folder):
                verdict = checker.check_copy(exercise, folder)
            else:
                verdict = checker.check(exercise, file)
            yield Cell(exercise, verdict.state, explanation(verdict), verdict.mistake)


def _grade_stages(folder: Path, stages: Sequence[Stage], cancelled: threading.Event) -> Iterator[Cell]:
    if not _has_begun(folder / HOST_FILE, STARTER):
        yield from (Cell(stage, "to do", f"{HOST_FILE} is missing, or not started.") for stage in stages)
        return
    # The host runs as under `shelf grade`: from the top of a workbook, with its own files in mine/.
    workbook = folder.parent
    if stages:
        lay_out(workbook)
    # What the instructor named is graded in any case. Otherwise nobody fails what they never began.
    begun = Progress(folder).route() if len(stages) == len(STAGES) else stages
    for _, group in groupby(stages, key=lambda stage: stage.project):
        project = list(group)
        for stage in project:
            verdict = grade_stage([sys.executable, f"mine/{HOST_FILE}"], stage, cancelled, workbook)
            # A hand-in may lack its record of progress, so a project's first stage is always tried.
            if stage is project[0] and stage not in begun and not verdict.passed:
                yield from (Cell(each, "to do", "This project has not been begun.") for each in project)
                break
            yield Cell(stage, "passed" if verdict.passed else "failed", verdict.message, verdict.mistake)
            # Every stage builds on this one, and a host that hangs would take its time to fail each.
            if stage is STAGES["ask"] and not verdict.passed:
                yield from (Cell(later, "not run", "The stage ask failed.") for later in stages[1:])
                return


def _has_begun(file: Path, starter: Path) -> bool:
    """Whether it is more than the starter, of this release or an earlier one."""
    released = Record(RELEASED_RECORD).get(starter.relative_to(LESSONS).as_posix(), list)
    try:
        source = read_source(file)
        is_starter = source.split() in ([], read_source(starter).split())
        return not is_starter and digest(source.encode()) not in released
    except ShelfError:
        return file.exists()  # Python will say why it can't be read
