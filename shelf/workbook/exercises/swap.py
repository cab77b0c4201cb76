"""Puts the learner's functions in place of the finished ones, for `shelf run --mine`.

This is the only place that does. It changes this process and the toy servers that it starts, and sets no
environment variable, so no other host or server can pick up the learner's code.
"""

import ast
import functools
import inspect
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shelf import toys
from shelf.errors import ShelfError, root_cause
from shelf.launch import run_quickly
from shelf.workbook.course import BY_ID, Exercise
from shelf.workbook.exercises.loading import definitions, home_module, load_file, locate_error, read_source

Function = Callable[..., Any]
# A refusal by the host or by the model's endpoint only passes through the learner's function.
PASSED_THROUGH = ("ShelfError", "APIError")
_in_this_server: dict[str, Function] = {}


@dataclass
class SwapReport:
    """What the learner's functions did, in the host and in its servers. It is filled in when the run ends."""

    ran: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)


@contextmanager
def swapped(solved: Sequence[Exercise], folder: Path, report: SwapReport) -> Iterator[None]:
    with ExitStack() as undo:
        log = Path(undo.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        undo.callback(_read_log, log, report)
        for exercise in solved:
            if not exercise.in_server:
                finished = getattr(home_module(exercise), exercise.id)
                theirs = _learners_function(exercise, folder, log)
                _replace_everywhere(finished, theirs)
                undo.callback(_replace_everywhere, theirs, finished)
        if ids := [exercise.id for exercise in solved if exercise.in_server]:
            undo.callback(setattr, toys, "LAUNCHER", toys.LAUNCHER)
            toys.LAUNCHER = ("-c", f"import {__name__} as s; s.serve()", str(folder), str(log), ",".join(ids))
        yield


def _replace_everywhere(old: Function, new: Function) -> None:
    """`from x import f` copies a name, so it is not enough to change it in x."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("shelf.", "mine_")):
            vars(module).update({key: new for key, value in vars(module).items() if value is old})


def serve() -> None:
    """Run a toy server's script, as `shelf.launch` does, on the learner's functions."""
    _, folder, log, ids, *sys.argv = sys.argv
    script = Path(sys.argv[0])

    def run_script() -> None:
        tree = ast.parse(read_source(script))
        for exercise in map(BY_ID.__getitem__, ids.split(",")):
            if exercise.home_file.name == script.name:
                _in_this_server[exercise.id] = _learners_function(exercise, Path(folder), Path(log))
                # As the innermost decorator it acts first, so @server.tool registers the learner's function.
                for function in definitions(tree, exercise.id):
                    function.decorator_list.append(ast.Name("use_mine", ast.Load()))
        names = vars(sys.modules["__main__"])
        names.update(__file__=str(script), use_mine=lambda finished: _in_this_server[finished.__name__])
        exec(compile(ast.fix_missing_locations(tree), str(script), "exec"), names)

    run_quickly(run_script)


def in_use(exercise_id: str) -> Function:
    """A server's function: the learner's if it was swapped in, and otherwise the finished one."""
    return _in_this_server.get(exercise_id) or getattr(home_module(BY_ID[exercise_id]), exercise_id)


def _learners_function(exercise: Exercise, folder: Path, log: Path) -> Function:
    path = exercise.copy_in(folder)

    @functools.cache  # each fact is written once
    def note(kind: str, text: str) -> None:
        with (log / str(os.getpid())).open("a", encoding="utf-8") as file:
            file.write(json.dumps([kind, text]) + "\n")

    @contextmanager
    def watched() -> Iterator[None]:
        note("ran", exercise.id)
        # The host turns many errors into results for the model, so a traceback might never be seen.
        try:
            yield
        except Exception as wrapped:
            kinds = {kind.__name__ for kind in type(root_cause(wrapped)).__mro__}
            if kinds.isdisjoint([*PASSED_THROUGH, *exercise.raises]):
                note("fault", locate_error(wrapped, path))
            raise

    # In a server, stdout carries the protocol.
    names = {"print": functools.partial(print, file=sys.stderr)} if exercise.in_server else {}
    try:
        function: Function = getattr(load_file(path, f"mine_{exercise.id}", **names), exercise.id)
    except Exception as error:
        note("fault", locate_error(error, path))
        raise ShelfError(f"{path.name} could not be loaded.") from None

    @functools.wraps(function)
    async def awaited(*args: Any, **keywords: Any) -> Any:
        with watched():
            return await function(*args, **keywords)

    return awaited if inspect.iscoroutinefunction(function) else watched()(function)


def _read_log(log: Path, report: SwapReport) -> None:
    for file in sorted(log.iterdir()):
        for kind, text in map(json.loads, file.read_bytes().splitlines()):
            if kind == "ran":
                report.ran.add(text)
            elif text not in report.faults:
                report.faults.append(text)
