"""Runs checks, in a child process that a learner's file is free to break."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shelf.toys import ENVIRONMENT
from shelf.workbook.course import Exercise
from shelf.workbook.exercises.loading import is_started
from shelf.workbook.stages.program import without_credentials

WORKER_ENVIRONMENT = ENVIRONMENT | {"PYTHONBREAKPOINT": "0", "PYTHONWARNINGS": "ignore"}
NOT_BEGUN = "Not started.", "There is no such file."
STOPPED = "Python stopped while it ran your file. Look for os._exit, or for one step that takes for ever."


@dataclass(frozen=True)
class ExerciseVerdict:
    exercise: Exercise
    file: Path | None  # None for the finished function
    state: Literal["passed", "failed", "to do"]
    message: str = ""
    printed: str = ""
    mistake: str = ""  # the message without its particulars, so that a class's can be counted

    @property
    def passed(self) -> bool:
        return self.state == "passed"


class Checker:
    """Checks any number of files with one child, and replaces the child if a file ends it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()

    def check(self, exercise: Exercise, file: Path | None) -> ExerciseVerdict:
        """Check a file or, given None, the finished function."""
        child = self._child = self._child or self._start()
        assert child.stdin and child.stdout
        job = {"id": exercise.id, "file": file and str(file.absolute())}
        with suppress(OSError):  # a dead child is noticed when its answer is missing
            child.stdin.write(json.dumps(job).encode() + b"\n")
            child.stdin.flush()
        line = child.stdout.readline()
        stopped = {"state": "failed", "message": STOPPED, "mistake": STOPPED, "last": True}
        answer = json.loads(line) if line else stopped
        if answer.pop("last"):
            self.close()
        return ExerciseVerdict(exercise, file, **answer)

    def check_copy(self, exercise: Exercise, folder: Path) -> ExerciseVerdict:
        file = exercise.copy_in(folder)
        if is_started(exercise, folder):
            return self.check(exercise, file)
        return ExerciseVerdict(exercise, file, "to do", NOT_BEGUN[not file.exists()])

    def close(self) -> None:
        with suppress(OSError):  # closing the pipe to a child that has died
            self._cleanup.close()
        self._child = None

    def _start(self) -> "subprocess.Popen[bytes]":
        scratch = tempfile.TemporaryDirectory(prefix="shelf-check-", ignore_cleanup_errors=True)
        folder = Path(self._cleanup.enter_context(scratch))
        kept = {k: v for k, v in without_credentials(folder).items() if not k.startswith("SHELF_")}
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "shelf.workbook.exercises.worker"],
            cwd=folder,
            env=kept | WORKER_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._cleanup.enter_context(child)
        self._cleanup.callback(child.kill)
        return child


def check_folder(exercises: Iterable[Exercise], folder: Path) -> list[ExerciseVerdict]:
    """Check a learner's folder, and write nothing to it."""
    with closing(Checker()) as checker:
        return [checker.check_copy(exercise, folder) for exercise in exercises]


def check_solutions(exercises: Iterable[Exercise]) -> list[ExerciseVerdict]:
    with closing(Checker()) as checker:
        return [checker.check(exercise, None) for exercise in exercises]
