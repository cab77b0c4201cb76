"""The finished code: the host's own answer to each exercise."""

import ast
import importlib
from functools import cache
from pathlib import Path
from types import ModuleType

from shelf.paths import PACKAGE, lesson_folder
from shelf.workbook.course import Exercise
from shelf.workbook.exercises.loading import load_file, read_source


def home_file(exercise: Exercise) -> Path:
    return (lesson_folder("servers") if exercise.in_server else PACKAGE) / exercise.home.partition("/")[2]


def home_module(exercise: Exercise) -> ModuleType:
    if exercise.in_server:
        return _server_script(home_file(exercise))
    return importlib.import_module(exercise.home.removesuffix(".py").replace("/", "."))


@cache
def _server_script(path: Path) -> ModuleType:
    return load_file(path, f"toy_{path.stem}")


def definition(tree: ast.Module, name: str) -> ast.FunctionDef | ast.AsyncFunctionDef:
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return next(function for function in functions if function.name == name)


def solution(exercise: Exercise) -> str:
    """The function's source. Reading it from the file spares the import of an SDK."""
    source = read_source(home_file(exercise))
    function = definition(ast.parse(source), exercise.id)
    first = min(node.lineno for node in [function, *function.decorator_list])
    return "\n".join(source.splitlines()[first - 1 : function.end_lineno])
