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
from shelf.workbook.exercises.loading import is_started, read_source
from shelf.workbook.exercises.wording import explanation
from shelf.workbook.hand_ins.finding import HOST_FILE, HandIn, is_clutter
from shelf.workbook.stages import STAGES, STARTER, Stage
from shelf.workbook.stages.grading import grade_stage, worker_count
from shelf.workbook.stages.trial import Cancelled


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
                shutil.copytree(hand_in.folder, copy, symlinks=True, ignore=_clutter)
                checked = list(_check_exercises(copy, exercises, cancelled))
                row = Row(hand_in, checked, list(_grade_stages(copy, stages, cancelled)))
                return _with_unread_files(row)
        except (OSError, ValueError, ShelfError) as error:
            hand_in = replace(hand_in, problem=f"It could not be checked: {error}")
    return Row(hand_in, [Cell(e, "not run") for e in exercises], [Cell(s, "not run") for s in stages])


def _clutter(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if is_clutter(Path(folder, name))]


def unread_work(hand_in: HandIn, task: Exercise | Stage, *, reads_loose: bool) -> str | None:
    """Where a task's work may be, under another name or in another place."""
    assert hand_in.folder
    folder = hand_in.folder
    place, starter = folder / HOST_FILE, STARTER
    if isinstance(task, Exercise):
        place, starter = task.copy_in(folder), task.starter
    for file in sorted(hand_in.files_called(place.stem)):
        is_read = file == place or (reads_loose and file == folder / place.name)
        if not is_read and _has_begun(file, starter):
            found, wanted = os.path.relpath(file, folder), place.relative_to(folder)
            return f"{found} was not read. If it is their work, move it to {wanted}."
    return None


def _with_unread_files(row: Row) -> Row:
    """A task is not "to do" if the work may be there."""
    problems = []

    def reviewed(cell: Cell) -> Cell:
        if cell.state == "to do" and (problem := unread_work(row.hand_in, cell.task, reads_loose=True)):
            problems.append(problem)
            return Cell(cell.task, "not run", problem)
        return cell

    exercises, stages = list(map(reviewed, row.exercises)), list(map(reviewed, row.stages))
    return Row(replace(row.hand_in, problem=" ".join(dict.fromkeys(problems))), exercises, stages)


def _check_exercises(
    folder: Path, exercises: Sequence[Exercise], cancelled: threading.Event
) -> Iterator[Cell]:
    with closing(Checker()) as checker:
        for exercise in exercises:
            if cancelled.is_set():
                raise Cancelled
            loose = folder / exercise.starter.name  # its name is enough to say which project it is from
            if _has_begun(loose, exercise.starter) and not is_started(exercise, folder):
                verdict = checker.check(exercise, loose)
            else:
                verdict = checker.check_copy(exercise, folder)
            yield Cell(exercise, verdict.state, explanation(verdict), verdict.mistake)


def _grade_stages(folder: Path, stages: Sequence[Stage], cancelled: threading.Event) -> Iterator[Cell]:
    if not _has_begun(folder / HOST_FILE, STARTER):
        yield from (Cell(stage, "to do", f"{HOST_FILE} is missing, or not started.") for stage in stages)
        return
    for stage in stages:
        verdict = grade_stage([sys.executable, HOST_FILE], stage, cancelled, folder)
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
