"""A learner's files and the finished code: copying, reading and loading them. No work is ever lost here."""

import ast
import importlib
import itertools
import json
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from shelf.errors import ShelfError, root_cause
from shelf.files import Record, create_file, replace_file
from shelf.paths import RELEASED_RECORD, digest, lesson_files
from shelf.workbook.course import Exercise
from shelf.workbook.crashes import read_error

if TYPE_CHECKING:
    from shelf.agent.models import Model


def read_source(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))  # also reads a BOM, and PowerShell's UTF-16
    except OSError as error:
        raise ShelfError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ShelfError(f"{path.name} is not UTF-8 text. Save it as UTF-8, then try again.") from None


def make_copies(exercises: Iterable[Exercise], folder: Path) -> None:
    for exercise in exercises:
        create_file(exercise.copy_in(folder), read_source(exercise.starter).encode())


def is_started(exercise: Exercise, folder: Path) -> bool:
    """Whether the copy differs from each release's starter by more than how an editor saved it."""
    copy = exercise.copy_in(folder)
    try:
        text = read_source(copy)
        released = Record(RELEASED_RECORD).get(f"projects/{exercise.project}/exercises/{copy.name}", list)
        if digest(text.encode()) in released:
            return False
        words = text.split()
        # In a clone, a learner can answer in the starter itself before it is copied.
        return words != read_source(exercise.starter).split() or "NotImplementedError" not in words
    except ShelfError:
        return os.path.lexists(copy)  # checking it will say why it can't be read


def reset(exercise: Exercise, folder: Path) -> Path | None:
    """Put the starter back. Returns where the learner's work went, if there was any."""
    copy, kept = exercise.copy_in(folder), None
    if is_started(exercise, folder):
        try:
            work = copy.read_bytes()
        except OSError as error:
            raise ShelfError(f"Can't read {copy}: {error.strerror}. Move it away, then try again.") from None
        names = (copy.parent / "earlier" / f"{exercise.id}_{n}.py" for n in itertools.count(1))
        kept = next(name for name in names if create_file(name, work))
    replace_file(copy, exercise.starter.read_bytes())  # if it is a link, what it leads to is left alone
    return kept


def load_file(path: Path, name: str, **preset: object) -> ModuleType:
    """Run a file as a new module. An import could reuse stale bytecode after two saves in one second."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(preset, __file__=str(path))
    exec(compile(read_source(path), str(path), "exec", dont_inherit=True), vars(module))
    return module


def locate_error(error: BaseException, path: Path) -> str:
    """An error in one line, with the place in this file that it came from or passed through."""
    crash = read_error(error, str(path))
    return f"{path}{f', line {crash.line}' if crash.line else ''}: {crash.error}"


async def run_project(project: str, model: "Model") -> None:
    [path] = lesson_files(f"projects/{project}/main.py")
    try:
        module = load_file(path, f"project_{project}")
        await module.main(model)
    except Exception as wrapped:
        error = root_cause(wrapped)
        if isinstance(error, ShelfError | BrokenPipeError):
            raise error from None
        raise ShelfError(f"The project stopped in {locate_error(wrapped, path)}") from None


@cache
def home_module(exercise: Exercise) -> ModuleType:
    """The module that holds the finished function."""
    if exercise.in_server:
        return load_file(exercise.home_file, f"toy_{exercise.id}")
    return importlib.import_module(exercise.home.removesuffix(".py").replace("/", "."))


def definitions(tree: ast.Module, name: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return [function for function in functions if function.name == name]


def solution(exercise: Exercise) -> str:
    """The finished function's source. Reading it from the file spares the import of an SDK."""
    source = read_source(exercise.home_file)
    [function] = definitions(ast.parse(source), exercise.id)
    first = min(node.lineno for node in [function, *function.decorator_list])
    return "\n".join(source.splitlines()[first - 1 : function.end_lineno])
