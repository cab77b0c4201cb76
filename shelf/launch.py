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
    """For a block that imports an SDK. Whatever it changes is put back afterwards."""
    was_enabled = gc.isenabled()
    gc.disable()
    from pydantic import BaseModel

    # The SDKs define hundreds of models and we use a few, so each builds its validator when first used.
    was_deferred = "defer_build" in BaseModel.model_config
    BaseModel.model_config.setdefault("defer_build", True)
    try:
        yield
    finally:
        if not was_deferred:
            BaseModel.model_config.pop("defer_build", None)
        if was_enabled:
            if not gc.get_freeze_count():  # files the new objects as old, or the next collection scans them
                gc.freeze()
                gc.unfreeze()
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
