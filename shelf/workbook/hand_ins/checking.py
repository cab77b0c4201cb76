"""Checks many learners' work at once. Each is checked in a copy, by processes of its own."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from shelf.errors import ShelfError
from shelf.workbook.course import Exercise
from shelf.workbook.exercises.checking import Checker
from shelf.workbook.exercises.copies import is_started
from shelf.workbook.exercises.loading import read_source
from shelf.workbook.exercises.wording import explanation
from shelf.workbook.folder import lay_out
from shelf.workbook.hand_ins.finding import GENERATED, HOST_FILE, HandIn
from shelf.workbook.stages import STAGES, STARTER, Stage
from shelf.workbook.stages.grading import grade_stage, worker_count
from shelf.workbook.stages.trial import Cancelled

NOT_COPIED = shutil.ignore_patterns(".env", ".git", *GENERATED)  # a learner's .env may hold their key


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
        """Only the first stage that fails counts, since the later ones may fail for the same reason."""
        exercises, stages = (
            [c for c in cells if c.state == "failed"] for cells in (self.exercises, self.stages)
        )
        return exercises + stages[:1]


def check_class(
    hand_ins: Sequence[HandIn], exercises: Sequence[Exercise], stages: Sequence[Stage]
) -> Generator[Row]:
    """Each row as soon as it is done. Closing the generator ends those that are still running."""
    cancelled = threading.Event()
    with ThreadPoolExecutor(worker_count()) as pool:
        try:
            rows = [pool.submit(_row, hand_in, exercises, stages, cancelled) for hand_in in hand_ins]
            yield from (row.result() for row in as_completed(rows))
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _row(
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
    """The row names each file that was not read. A task is not "to do" if the work may be there."""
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
    for stage in stages:
        verdict = grade_stage([sys.executable, f"mine/{HOST_FILE}"], stage, cancelled, workbook)
        yield Cell(stage, "passed" if verdict.passed else "failed", verdict.message, verdict.mistake)
        # Every stage builds on this one, and a host that hangs would take its time to fail each.
        if stage is STAGES["ask"] and not verdict.passed:
            yield from (Cell(later, "not run", "The stage ask failed.") for later in stages[1:])
            return


def _has_begun(file: Path, starter: Path) -> bool:
    try:
        return read_source(file).split() not in ([], read_source(starter).split())
    except ShelfError:
        return file.exists()  # Python will say why it can't be read
