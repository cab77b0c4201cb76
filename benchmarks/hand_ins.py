"""Whether checking a class keeps every core busy."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turn, process_seconds

from shelf.files import create_file
from shelf.workbook.course import EXERCISES
from shelf.workbook.exercises.loading import solution
from shelf.workbook.stages import TRACK

LEARNERS = 30


def rows(rounds: int) -> Iterator[Row]:
    """Every check must pass."""
    cores = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as scratch:
        one, whole_class = Path(scratch, "one"), Path(scratch, "class")
        for exercise in EXERCISES:
            solved = f"{exercise.starter.read_text(encoding='utf-8')}\n\n{solution(exercise)}\n"
            create_file(exercise.copy_in(one), solved.encode())
        shutil.copy(TRACK / "whole_host.py", one / "host.py")
        for number in range(LEARNERS):
            shutil.copytree(one, whole_class / f"learner {number}")
        for what, which in (("every exercise", [e.id for e in EXERCISES]), ("every exercise and stage", [])):
            check = partial(process_seconds, "-m", "shelf", "check", *which, "--csv", "--folder")
            [alone] = in_turn(min(rounds, 3) if which else 1, partial(check, one))
            yield Row(
                f"`shelf check --folder`, {LEARNERS} learners, {what}",
                check(whole_class),
                f"{LEARNERS} times one folder's time, shared by {cores} cores",
                LEARNERS * alone / cores,
                1.25,
            )
