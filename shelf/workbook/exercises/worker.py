"""The child process that runs checks: one pytest session, which takes its jobs from stdin.

Each job and each answer is a line of JSON. A job with no file is for the finished function.
"""

import json
import logging
import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import pytest

from shelf.errors import ShelfError
from shelf.launch import run_quickly
from shelf.paths import lesson_folder
from shelf.workbook.course import BY_ID, Exercise
from shelf.workbook.exercises.expect import Call, Mistake, NotWritten, trouble
from shelf.workbook.exercises.finished import home_module
from shelf.workbook.exercises.guards import NoKeyboard, Printed, finished_function_withheld, time_limit
from shelf.workbook.exercises.loading import described, load_file, shortened

UNWANTED_PLUGINS = "cacheprovider capture faulthandler logging terminal threadexception unraisableexception"


class Worker:
    """A pytest plugin."""

    def __init__(self) -> None:
        # The pipes to the parent move to descriptors of their own, where no print or input can reach them.
        self.jobs = os.fdopen(os.dup(0), encoding="utf-8")
        self.answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        self.subject: Call | None = None
        self.failure: BaseException | None = None
        self.printed = Printed()

    @pytest.fixture
    def call(self) -> Call | None:
        return self.subject

    def pytest_collection(self) -> bool:
        return True  # each job collects its own checks

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        if call.excinfo:
            self.failure = self.failure or call.excinfo.value
        # Pytest's own report would lay out a traceback that nobody reads, and that takes longer than a check.
        assert call.when != "collect"
        outcome: Literal["failed", "passed"] = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, (item.nodeid, None, item.name), {}, outcome, None, call.when)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for job in map(json.loads, self.jobs):
            exercise = BY_ID[job["id"]]
            checks = list(session.genitems(pytest.Module.from_parent(session, path=exercise.checks)))
            if not checks:
                self.answer("failed", f"{exercise.checks} holds no checks, or can't be imported.")
            else:
                self.answer(*self.judge(exercise, job["file"], checks))
        return True

    def pytest_internalerror(self, excrepr: object) -> bool:
        print(excrepr, file=sys.__stderr__)
        return True

    def answer(self, state: str, message: str, *, last: bool = False) -> None:
        printed = shortened(self.printed.getvalue().strip())
        answer = {"state": state, "message": message, "printed": printed, "last": last}
        print(json.dumps(answer), file=self.answers, flush=True)

    def judge(self, exercise: Exercise, file: str | None, checks: list[pytest.Item]) -> tuple[str, str]:
        self.subject = self.failure = None
        sys.stdin = NoKeyboard()
        sys.stdout = sys.stderr = self.printed = Printed()
        with (
            finished_function_withheld(exercise) if file else nullcontext(),
            time_limit(str(file), self.give_up),
        ):
            try:
                self.subject = load(exercise, file)
            except Mistake as mistake:
                return "failed", str(mistake)
            for check in checks:
                check.ihook.pytest_runtest_protocol(item=check, nextitem=None)
                if self.failure:
                    return self.explain(self.failure)
        return "passed", ""

    def explain(self, failure: BaseException) -> tuple[str, str]:
        assert self.subject
        if isinstance(failure, Mistake):
            return "to do" if isinstance(failure, NotWritten) else "failed", str(failure)
        said = f"{self.subject.latest}\n  gave something that the check can't use ({described(failure)})"
        return "failed", f"{said}\nCompare what it returns with the examples at the top of your file."

    def give_up(self, line: int | None) -> None:
        what = self.subject.latest if self.subject else "Loading your file"
        where = f" It was on line {line}." if line else ""
        self.answer("failed", f"{what} never finished.{where} Look for a loop with no end.", last=True)


def load(exercise: Exercise, file: str | None) -> Call:
    if file is None:
        return Call(home_module(exercise), exercise.id)
    try:
        module = load_file(Path(file), f"mine_{exercise.id}")
    except (Mistake, ShelfError) as error:
        raise Mistake(str(error)) from None
    except SyntaxError as error:
        quoted = f"\n    {shortened(error.text.strip())}" if error.text else ""
        raise Mistake(f"Python can't read line {error.lineno or 1}: {error.msg}.{quoted}") from None
    except BaseException as error:
        advice = 'Put experiments under `if __name__ == "__main__":`.'
        raise Mistake(f"While it was being loaded, your file {trouble(error, file)}.\n{advice}") from None
    if not callable(getattr(module, exercise.id, None)):
        raise Mistake(f"Your file has no function called {exercise.id}. The host looks for it by that name.")
    return Call(module, exercise.id)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process
    logging.disable()
    Path("pytest.ini").touch()  # in a temporary folder, so that no other project's settings apply
    arguments = ["-c", "pytest.ini", f"--rootdir={lesson_folder('projects')}", "--noconftest"]
    arguments += ["--import-mode=importlib", "--assert=plain", "-Wignore"]
    arguments += [f"-pno:{plugin}" for plugin in UNWANTED_PLUGINS.split()]
    return pytest.main(arguments, plugins=[Worker()])


if __name__ == "__main__":
    run_quickly(main)
