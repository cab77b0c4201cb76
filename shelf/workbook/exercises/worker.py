"""The child process that runs checks, and keeps a learner's slip from hanging or garbling them.

Each job on stdin and each answer on stdout is a line of JSON. With no file, a job checks the finished code.
"""

import faulthandler
import io
import json
import logging
import os
import runpy
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from shelf.errors import ShelfError
from shelf.launch import run_quickly
from shelf.text import shelf_command
from shelf.workbook import crashes
from shelf.workbook.course import BY_ID, Exercise
from shelf.workbook.crashes import LONGEST_QUOTE, read_error, shortened
from shelf.workbook.exercises.expect import Mistake, NotWritten, Subject
from shelf.workbook.exercises.loading import home_module, load_file

# Seconds of work or of waiting, imports aside. A right answer needs a hundredth of either.
MAX_WORK, MAX_WAITING = 2, 10
MAX_SECONDS = 90


class Printed(io.StringIO):
    """Stands in for stdout, and keeps only the start of a flood."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, LONGEST_QUOTE + 1 - self.tell())])
        return len(text)


class NoKeyboard(io.StringIO):
    def read(self, *_: Any) -> NoReturn:
        raise Mistake("Your file asks the keyboard for input. Take it out: all you need is passed in.")

    readline = read


class Worker:
    def __init__(self) -> None:
        # The pipes to the parent move to descriptors of their own, where no print or input can reach them.
        self.jobs = os.fdopen(os.dup(0), encoding="utf-8")
        self.answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        self.subject: Subject | None = None
        self.printed = Printed()

    def run(self) -> None:
        for job in map(json.loads, self.jobs):
            self.answer(self.judge(BY_ID[job["id"]], job["file"]))

    def answer(self, mistake: Mistake | None, *, last: bool = False) -> None:
        answer = {"state": "passed", "printed": shortened(self.printed.getvalue().strip()), "last": last}
        if mistake:
            state = "to do" if isinstance(mistake, NotWritten) else "failed"
            answer |= {"state": state, "message": str(mistake), "mistake": mistake.summary}
        print(json.dumps(answer), file=self.answers, flush=True)

    def judge(self, exercise: Exercise, file: str | None) -> Mistake | None:
        self.subject = None
        warned: list[str] = []
        sys.stdin = NoKeyboard()
        sys.stdout = sys.stderr = self.printed = Printed()
        try:
            checks = load_checks(exercise)
            with (
                finished_function_withheld(exercise) if file and not exercise.in_server else nullcontext(),
                time_limit(str(file), self.give_up),
                crashes.noting_warnings() as warned,
            ):
                self.subject = Subject(
                    load_answer(exercise, file) if file else home_module(exercise), exercise.id
                )
                for check in checks:
                    check(self.subject)
        except NotWritten as mistake:
            advice = crashes.code_under_raise(str(file))
            return Mistake(advice, "Its code is under the starter's `raise`.") if advice else mistake
        except Mistake as mistake:
            advice = crashes.missing_await("\n".join(warned), str(file))
            if self.subject and advice and "`await`" not in str(mistake):  # the check's own reason misleads
                return Mistake(f"{self.subject.latest} went wrong.\n{advice}", "It lacks an `await`.")
            return mistake
        except BaseException as error:
            if self.subject is None:
                return Mistake(f"The checks in {exercise.checks} can't run ({read_error(error, '').error}).")
            said = crashes.unusable(error, self.subject.path, "\n".join(warned))
            return Mistake(f"{self.subject.latest}\n{said}", "It returns the wrong kind of thing.")
        return None

    def give_up(self, line: int | None) -> None:
        what = self.subject.latest if self.subject else "Loading your file"
        where = f" It was on line {line}." if line else ""
        message = f"{what} never finished.{where} Look for a loop with no end."
        self.answer(Mistake(message, "It never finishes."), last=True)


def load_checks(exercise: Exercise) -> list[Callable[[Subject], None]]:
    names = runpy.run_path(str(exercise.checks))
    if checks := [check for name, check in names.items() if name.startswith("test_")]:
        return checks
    raise Mistake(f"{exercise.checks} holds no checks.")


def load_answer(exercise: Exercise, file: str) -> ModuleType:
    try:
        module = load_file(Path(file), f"mine_{exercise.id}")
    except (Mistake, ShelfError) as error:
        raise Mistake(str(error)) from None
    except BaseException as error:
        crash = read_error(error, file)
        if isinstance(error, SyntaxError):
            raise Mistake(crash.describe(Path(file).name), "It has a syntax error.") from None
        advice = 'That ran as your file was loaded. Experiments go under `if __name__ == "__main__":`.'
        raise Mistake(
            f"{crash.describe(Path(file).name)}\n{advice}", f"Loading it raises {crash.kind}."
        ) from None
    if not callable(getattr(module, exercise.id, None)):
        raise Mistake(
            f"Your file has no function called {exercise.id}. It is looked for by that name.\n"
            f"To start afresh: {shelf_command('reset', exercise.id)}",
            f"It has no function called {exercise.id}.",
        )
    return module


@contextmanager
def time_limit(path: str, give_up: Callable[[int | None], object]) -> Iterator[None]:
    """If the block goes on too long, call `give_up` with the file's running line, and end the process."""
    done, checked_thread = threading.Event(), threading.get_ident()

    def keep_watch() -> None:
        work = waiting = 0.0
        before = time.process_time()
        while not done.wait(0.05):  # counting wake-ups, not seconds, forgives a busy or sleeping laptop
            frames = traceback.walk_stack(sys._current_frames()[checked_thread])
            stack = [(frame.f_code.co_filename, line) for frame, line in frames]
            now = time.process_time()
            if not any("importlib._bootstrap" in file for file, _ in stack):
                work, waiting = work + now - before, waiting + 0.05
            before = now
            if work > MAX_WORK or waiting > MAX_WAITING:
                give_up(next((line for file, line in stack if file == path), None))
                os._exit(1)

    threading.Thread(target=keep_watch, daemon=True).start()
    # A runaway regular expression never lets another Python thread run. This timer needs none.
    faulthandler.dump_traceback_later(MAX_SECONDS, exit=True, file=2)  # sys.stderr has no descriptor here
    try:
        yield
    finally:
        done.set()
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def finished_function_withheld(exercise: Exercise) -> Iterator[None]:
    """An answer that calls the finished function would call itself for ever once it is swapped in."""
    home = home_module(exercise)
    finished = getattr(home, exercise.id)

    def withheld(*args: Any, **keywords: Any) -> Any:
        if getattr(home, exercise.id) is withheld:
            raise Mistake(f"Your file calls the finished {exercise.id}, which yours is meant to replace.")
        return finished(*args, **keywords)  # for a module that imported this stand-in meanwhile

    setattr(home, exercise.id, withheld)
    try:
        yield
    finally:
        setattr(home, exercise.id, finished)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process
    logging.disable()
    run_quickly(Worker().run)
