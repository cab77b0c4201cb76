"""Keeps a learner's slip from hanging or garbling the process that checks it."""

import faulthandler
import io
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from shelf.workbook.course import Exercise
from shelf.workbook.exercises.expect import Mistake
from shelf.workbook.exercises.finished import home_module
from shelf.workbook.exercises.loading import LONGEST_QUOTE

# Seconds of work or of waiting, imports aside. A right answer needs a hundredth of either.
MOST_WORK, MOST_WAITING = 2, 10
LAST_RESORT = 90


class Printed(io.StringIO):
    """Stands in for stdout, and keeps only the start of a flood."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, LONGEST_QUOTE + 1 - self.tell())])
        return len(text)


class NoKeyboard(io.StringIO):
    def read(self, *_: Any) -> NoReturn:
        raise Mistake("Your file asks the keyboard for input. Take it out: the host passes in all you need.")

    readline = read


@contextmanager
def time_limit(path: str, give_up: Callable[[int | None], object]) -> Iterator[None]:
    """If the block goes on too long, call `give_up` with the file's running line, and end the process."""
    done, checked_thread = threading.Event(), threading.get_ident()

    def keep_watch() -> None:
        work = waiting = 0.0
        before = time.process_time()
        while not done.wait(0.05):  # counting wake-ups, not seconds, forgives a busy or sleeping laptop
            stack = [(f.f_code.co_filename, line) for f, line in traceback.walk_stack(_frame(checked_thread))]
            files = [file for file, _ in stack]
            now = time.process_time()
            if not any("importlib._bootstrap" in file for file in files):
                work, waiting = work + now - before, waiting + 0.05
            before = now
            if work > MOST_WORK or waiting > MOST_WAITING:
                give_up(next((line for file, line in stack if file == path), None))
                os._exit(1)

    threading.Thread(target=keep_watch, daemon=True).start()
    with open(os.devnull, "wb") as nowhere:
        # A runaway regular expression never lets another Python thread run. This timer needs none.
        faulthandler.dump_traceback_later(LAST_RESORT, exit=True, file=nowhere)
        try:
            yield
        finally:
            done.set()
            faulthandler.cancel_dump_traceback_later()


def _frame(thread: int) -> Any:
    return sys._current_frames()[thread]


@contextmanager
def finished_function_withheld(exercise: Exercise) -> Iterator[None]:
    """An answer that calls the finished function would call itself for ever once it is swapped in."""
    if exercise.in_server:
        yield
        return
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
