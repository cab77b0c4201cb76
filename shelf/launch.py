"""Starts Python programs quickly: `python -m shelf.launch SCRIPT [ARGUMENT ...]`.

Importing the SDKs is most of every wait. It makes many objects and frees almost none, so collecting
garbage meanwhile is wasted work, and so is taking the objects apart just before the process ends.
"""

import atexit
import gc
import os
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn


@contextmanager
def quick_imports() -> Iterator[None]:
    """Pause the garbage collector for a block of imports."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_garbage_rarely() -> None:
    """For a process that is all ours."""
    gc.set_threshold(500_000)


def run_quickly(program: Callable[[], object]) -> NoReturn:
    """Run a whole program with rare garbage collection, then exit without the interpreter's teardown."""
    collect_garbage_rarely()
    status = 0
    try:
        program()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int | None):
            raise
        status = leaving.code or 0
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):  # the reader has gone, or a stdio server closed it
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    sys.argv = sys.argv[1:]
    run_quickly(lambda: runpy.run_path(sys.argv[0], run_name="__main__"))
