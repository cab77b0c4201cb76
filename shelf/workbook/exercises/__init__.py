"""The exercises: the learner's copies, the checks, and the swap behind `run --mine`.

The functions here are for notebooks.
"""

import os
import subprocess
import sys

from shelf.errors import ShelfError
from shelf.text import printable
from shelf.workbook.course import select
from shelf.workbook.folder import mine, workbook_root
from shelf.workbook.output import link_to_mine


def check(*names: str | int) -> None:
    """Check exercises from a notebook: `check("split_name")`, or `check(2)` for a whole project."""
    # Not at the top, because every toy server of a `run --mine` imports this package.
    from shelf.workbook.exercises.progress import Progress
    from shelf.workbook.exercises.wording import report

    try:
        progress = Progress(mine())
        verdicts = progress.check(select(tuple(map(str, names))))
    except ShelfError as error:
        print(printable(str(error)))
        return
    print(printable(report(verdicts, progress, relative_to=progress.folder.parent)))
    link_to_mine(*(verdict.file for verdict in verdicts if verdict.file and not verdict.passed))


def hint(name: str) -> None:
    """The next hint for an exercise or a stage: `hint("split_name")`."""
    _shelf("hint", name)


def grade(*stages: str | int) -> None:
    """Grade mine/host.py from a notebook: `grade("dead")`, `grade(2)` for a project, or `grade()`."""
    _shelf("grade", *(f"--stage={stage}" for stage in stages))
    link_to_mine(mine() / "host.py")


def _shelf(*arguments: str) -> None:
    with subprocess.Popen(
        [sys.executable, "-m", "shelf", *arguments],
        cwd=workbook_root(),  # so that it says mine/host.py, as in a terminal
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as command:
        try:
            for line in command.stdout or ():
                print(line.replace(mine().as_posix(), "mine"), end="")
        except KeyboardInterrupt:
            command.terminate()
            raise
