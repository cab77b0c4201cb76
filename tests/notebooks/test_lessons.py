"""Rules that every lesson keeps."""

import ast
import itertools
import ntpath
import os
import re
from pathlib import PureWindowsPath
from types import SimpleNamespace

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from shelf.paths import PACKAGE, lesson_folder
from shelf.workbook.course import CORE_LESSONS
from shelf.workbook.exercises import wording
from shelf.workbook.notebooks import PREDICT, is_check
from shelf.workbook.stages import CORE
from shelf.workbook.turns import folded_answer, judge_of

LESSONS = sorted(lesson_folder("notebooks").glob("*.ipynb"))
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
each_core_lesson = pytest.mark.parametrize(
    "path", [path for path in LESSONS if path.stem in CORE_LESSONS], ids=lambda path: path.stem
)
slow = pytest.mark.skipif(not os.environ.get("CI"), reason="it adds minutes, so set CI=1 to run it")
NO_PROCESS = "import psutil\nassert not psutil.Process().children(recursive=True), 'A process is left.'"


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def nodes(cell, kind):
    tree = ast.parse(TransformerManager().transform_cell(cell.source))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def bound(cells):
    names = set()
    for cell in cells:
        names |= {name.id for name in nodes(cell, ast.Name) if isinstance(name.ctx, ast.Store)}
        names |= {alias.asname or alias.name for alias in nodes(cell, ast.alias)}
        names |= {argument.arg for argument in nodes(cell, ast.arg)}
        names |= {node.name for node in nodes(cell, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)}
        names |= {handler.name for handler in nodes(cell, ast.ExceptHandler)}
    return names


def shown(outputs):
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)


def test_there_are_lessons():
    assert LESSONS


@every_lesson
def test_it_is_stored_as_run_from_top_to_bottom(path):
    cells = [cell for cell in code_cells(path) if cell.source.strip()]
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "Run scripts/refresh_notebooks.py"
    assert not [output for cell in cells for output in cell.outputs if output.output_type == "error"]


@every_lesson
def test_its_asserts_are_in_check_cells(path):
    asserting = [cell for cell in code_cells(path) if nodes(cell, ast.Assert)]
    assert any(map(is_check, asserting))
    assert [
        c.source for c in asserting if not {"check", "teaches-assert"} & {*c.metadata.get("tags", ())}
    ] == []
    for cell in filter(is_check, code_cells(path)):
        assert cell.metadata.jupyter.source_hidden and not cell.outputs, "Run scripts/refresh_notebooks.py"


@every_lesson
def test_nothing_visible_uses_a_name_that_only_a_check_makes(path):
    visible = [cell for cell in code_cells(path) if not is_check(cell)]
    only_in_checks = bound(filter(is_check, code_cells(path))) - bound(visible)
    assert not {name.id for cell in visible for name in nodes(cell, ast.Name)} & only_in_checks


@every_lesson
def test_it_has_turns_and_each_is_checked(path):
    visible = "\n".join(cell.source for cell in code_cells(path) if not is_check(cell))
    checks = "\n".join(cell.source for cell in code_cells(path) if is_check(cell))
    turns = re.findall(r'lesson\.verdict\("(\w+)"\)', visible)
    assert turns and turns == re.findall(r'lesson\.check_answer\("(\w+)"\)', checks)
    assert f'start_lesson("{path.stem}")' in visible
    assert "await lesson.close()" in visible or not re.search(r"lesson\.(hold|folder)\(", visible)


@every_lesson
def test_each_turn_has_its_judge_and_its_fold(path):
    """A turn with no judge only says so, for the sake of old copies. So a misspelt name would pass nbval."""
    for cell in code_cells(path):
        for name in re.findall(r"""lesson\.(?:verdict|check_answer)\(["'](.*?)["']""", cell.source):
            assert judge_of(path.stem, name).__name__ == name
            assert folded_answer(path.stem, name).strip()


@every_lesson
def test_each_prediction_has_a_folded_answer(path):
    prose = "\n".join(c.source for c in nbformat.read(path, as_version=4).cells if c.cell_type == "markdown")
    assert [rest[:80] for rest in prose.split("**Predict:**")[1:] if "<details>" not in rest] == []
    # Without the blank lines, what is inside is not read as Markdown.
    folds = re.findall(r"<details>\n?<summary>[^\n]+</summary>\n\n.+?\n\n</details>", prose, re.DOTALL)
    assert len(folds) == prose.count("<details>")


@each_core_lesson
def test_no_error_is_named_in_sight_of_its_prediction(path):
    for above, cell in itertools.pairwise(nbformat.read(path, as_version=4).cells):
        if PREDICT in above.source and cell.cell_type == "code":
            assert not re.search(r"(?:fails_with\(|except )\w+Error", cell.source)


@each_core_lesson
def test_it_asks_for_each_of_its_stages_in_a_cell_that_may_be_skipped(path):
    grading = [cell for cell in code_cells(path) if "# grade(" in cell.source]
    assert not bound(grading) and (not grading or "grade" in bound(code_cells(path)[:1]))
    prose = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    assert [s.id for s in CORE if s.lesson == path.stem and f"`{s.id}`" not in prose] == []


@each_core_lesson
def test_it_leaves_the_joining_to_the_learner(path):
    """It may show a small piece whole, but no function that the grader's stages are about."""
    pieces = {"explain", "make_client", "chat"}  # the chat of 04b only types into the learner's
    host = ast.parse((lesson_folder("projects") / "your_own_host/plain_host.py").read_bytes())
    functions = {node.name for node in host.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    assert not (functions - pieces) & set(re.findall(r"def (\w+)\(", text))


def test_the_first_own_line_is_within_500_words_of_the_demo():
    readme = (PACKAGE.parent / "README.md").read_text(encoding="utf-8")
    words = readme.partition("$ uv run shelf demo")[2].partition("\n## The route")[0].split()
    for cell in nbformat.read(lesson_folder("notebooks") / f"{CORE_LESSONS[0]}.ipynb", as_version=4).cells:
        words += cell.source.split()
        if "lesson.verdict(" in cell.source:
            break
    assert "lab" in words and len(words) <= 500


def test_a_learners_file_is_named_on_windows_as_it_is_elsewhere(monkeypatch):
    """Or nbval would fail there, on every lesson that checks an exercise."""
    monkeypatch.setattr(wording, "os", SimpleNamespace(path=ntpath, sep="\\"))
    root = PureWindowsPath("C:/Zoë Müller/one shelf")
    assert wording.short_path(root / "mine/02/split_name.py", root) == "mine/02/split_name.py"


@every_lesson
def test_no_cell_is_excused(path):
    for cell in code_cells(path):
        assert not re.search("NBVAL_|PYTEST_VALIDATE_", cell.source)
        assert not re.search("nbval|skip|raises|pytest", " ".join(cell.metadata.get("tags", [])))


@every_lesson
@slow
def test_each_cell_survives_being_run_twice(path, refresher):
    sources = [cell.source for cell in code_cells(path) if not is_check(cell) for _ in range(2)]
    sources.append(NO_PROCESS)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    refresher.execute(notebook, path.parent)  # raises on any error
    assert all(cell.execution_count for cell in notebook.cells if cell.source.strip())


@every_lesson
@slow
def test_half_run_and_then_run_from_the_top_it_shows_the_same_and_leaves_no_process(path, refresher):
    """The checks are left out, as in a learner's copy, so this also shows that no output depends on one."""
    cells = [cell for cell in code_cells(path) if not is_check(cell)]
    sources = [cell.source for cell in cells[: len(cells) // 2] + cells] + [NO_PROCESS]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    refresher.execute(notebook, path.parent)
    again = notebook.cells[len(cells) // 2 : -1]
    assert [shown(cell.outputs) for cell in again] == [shown(cell.outputs) for cell in cells]
