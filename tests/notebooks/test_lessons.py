"""Rules that every lesson keeps."""

import ast
import os
import re

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from shelf.paths import lesson_folder

LESSONS = sorted(lesson_folder("notebooks").glob("*.ipynb"))
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def test_there_are_lessons():
    assert LESSONS


@every_lesson
def test_it_is_stored_as_run_from_top_to_bottom(path):
    cells = [cell for cell in code_cells(path) if cell.source.strip()]
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "Run scripts/refresh_notebooks.py"
    assert not [output for cell in cells for output in cell.outputs if output.output_type == "error"]


@every_lesson
def test_it_asserts_something(path):
    trees = [ast.parse(TransformerManager().transform_cell(cell.source)) for cell in code_cells(path)]
    assert any(isinstance(node, ast.Assert) for tree in trees for node in ast.walk(tree))


@every_lesson
def test_no_cell_is_excused(path):
    for cell in code_cells(path):
        assert not re.search("NBVAL_|PYTEST_VALIDATE_", cell.source)
        assert not re.search("nbval|skip|raises|pytest", " ".join(cell.metadata.get("tags", [])))


@every_lesson
@pytest.mark.skipif(not os.environ.get("CI"), reason="it adds minutes, so set CI=1 to run it")
def test_each_cell_survives_being_run_twice(path, refresher):
    cells = [nbformat.v4.new_code_cell(cell.source) for cell in code_cells(path) for _ in range(2)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    refresher.execute(notebook, path.parent)  # raises on any error
    assert all(cell.execution_count for cell in notebook.cells if cell.source.strip())
