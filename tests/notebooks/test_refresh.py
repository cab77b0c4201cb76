import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

TIMELINE = """
import random
from shelf.workbook.display import timeline
timeline([("a", 0, 1 + random.random(), "up")])
"""


def write(folder, *cells):
    path = folder / "lesson.ipynb"
    nbformat.write(new_notebook(cells=list(cells)), path)
    return path


def test_a_second_refresh_changes_nothing(refresher, tmp_path):
    pieces = "print('a', flush=True); print('b')"
    path = write(tmp_path, new_code_cell(pieces), new_code_cell(pieces), new_code_cell(TIMELINE))
    assert refresher.refresh(path)
    first = path.read_bytes()
    assert not refresher.refresh(path)
    assert path.read_bytes() == first
    cells = nbformat.read(path, as_version=4).cells
    assert [output.text for output in cells[0].outputs] == ["a\nb\n"]
    assert len({cell.id for cell in cells}) == 3


@pytest.mark.parametrize(
    ("timed", "text", "kept"), [(True, "same", True), (True, "other", False), (False, "same", False)]
)
def test_only_a_timed_picture_with_the_same_text_is_kept(refresher, timed, text, kept):
    def picture(text, svg):
        data = {"text/plain": text, "image/svg+xml": svg}
        return new_output("display_data", data, metadata={"timing_dependent": timed})

    new = picture(text, "new")
    refresher.keep_timed_pictures([new], [picture("same", "old")])
    assert new.data["image/svg+xml"] == ("old" if kept else "new")


@pytest.mark.parametrize(
    ("source", "message"),
    [("raise ExceptionGroup('g', [KeyError('lost')])", "lost"), ("import os; os.getcwd()", "path of this")],
)
def test_a_bad_notebook_fails_and_is_left_alone(refresher, tmp_path, capsys, source, message):
    path = write(tmp_path, new_code_cell(source, metadata={"tags": ["raises-exception", "skip-execution"]}))
    before = path.read_bytes()
    assert not refresher.refresh_and_report(path)
    assert message in capsys.readouterr().err
    assert path.read_bytes() == before


def test_only_this_machines_paths_count(refresher, tmp_path):
    def found(text):
        return refresher.machine_path([new_output("stream", text=text)], tmp_path)

    assert found(repr({"command": sys.executable}))
    assert found(f"see {Path.home() / 'notes'}")
    assert not found("servers/toolbox.py at http://127.0.0.1/mcp and http://example.test/tmp/x")
