"""Where a learner is: what passes, which exercise they are on, and how many hints they have had."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from shelf.errors import ShelfError
from shelf.workbook.course import EXERCISES, Exercise
from shelf.workbook.exercises.checking import Verdict, check_folder
from shelf.workbook.exercises.copies import is_started, make_copies, writing_to

FORMAT_VERSION = 1
STATE_FILE = ".progress.json"


class Progress:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / STATE_FILE
        self._state = self._read()

    def check(self, exercises: Sequence[Exercise]) -> list[Verdict]:
        """Make any copies that are missing, check them, and move to the first that needs work."""
        make_copies(exercises, self.folder)
        verdicts = self._check(exercises)
        unsolved = [verdict.exercise for verdict in verdicts if not verdict.passed]
        begun = [exercise for exercise in unsolved if is_started(exercise, self.folder)]
        candidates = begun or unsolved or [exercises[-1]]
        self.move_to(next((e for e in candidates if e.id == self._state["current"]), candidates[0]))
        return verdicts

    def catch_up(self) -> None:
        """Check the files that have changed since they were last checked."""
        started = [exercise for exercise in EXERCISES if is_started(exercise, self.folder)]
        self._check([exercise for exercise in started if self._remembered(exercise) is None])

    def is_solved(self, exercise: Exercise) -> bool:
        return bool(self._remembered(exercise))

    def current(self, among: Sequence[Exercise] = EXERCISES) -> Exercise | None:
        """The first unsolved exercise from where the learner last worked, since they can start anywhere."""
        start = next((place for place, e in enumerate(EXERCISES) if e.id == self._state["current"]), 0)
        onwards = EXERCISES[start:] + EXERCISES[:start]
        return next((e for e in onwards if e in among and not self.is_solved(e)), None)

    def move_to(self, exercise: Exercise) -> None:
        self._store("current", exercise.id)

    def hints_seen(self, exercise: Exercise) -> int:
        return int(self._state.get(f"hints {exercise.id}", 0))

    def set_hints_seen(self, exercise: Exercise, count: int) -> None:
        self._store(f"hints {exercise.id}", count)

    def stamp(self, exercise: Exercise) -> str | None:
        """Changes with the copy or its checks. Take it before a check, since a save may come meanwhile."""
        try:
            content = exercise.copy_in(self.folder).read_bytes()
        except OSError:
            return None
        return hashlib.sha256(content + exercise.checks.read_bytes()).hexdigest()[:16]

    def remember(self, verdict: Verdict, stamp: str | None) -> None:
        self._store(f"verdict {verdict.exercise.id}", {str(stamp): verdict.passed})

    def _remembered(self, exercise: Exercise) -> bool | None:
        passed: bool | None = self._state.get(f"verdict {exercise.id}", {}).get(self.stamp(exercise))
        return passed

    def _check(self, exercises: Sequence[Exercise]) -> list[Verdict]:
        stamps = [self.stamp(exercise) for exercise in exercises]
        verdicts = check_folder(exercises, self.folder)
        for verdict, stamp in zip(verdicts, stamps, strict=True):
            self.remember(verdict, stamp)
        return verdicts

    def _read(self) -> dict[str, Any]:
        stored = None
        with suppress(OSError, ValueError):  # none of it is the learner's work, and checking rebuilds it
            stored = json.loads(self._file.read_bytes())
        if not isinstance(stored, dict) or "version" not in stored:
            stored = {}
        elif stored["version"] != FORMAT_VERSION:
            raise ShelfError(f"{self._file} is from a newer One Shelf. Upgrade, or delete that file.")
        return {"version": FORMAT_VERSION, "current": None} | stored

    def _store(self, key: str, value: object) -> None:
        self._state = self._read() | {key: value}  # read afresh: `--watch` runs beside other commands
        draft = self._file.with_suffix(f".{os.getpid()}")
        with writing_to(self.folder):
            self.folder.mkdir(exist_ok=True)
            draft.write_text(json.dumps(self._state, indent=1), encoding="utf-8")
            draft.replace(self._file)
