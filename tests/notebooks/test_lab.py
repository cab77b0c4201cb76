import json
import os
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from shelf.cli.lab import lab
from shelf.errors import ShelfError, UsageError
from shelf.workbook.folder import mine, workbook_root
from shelf.workbook.lab import FIRST_LESSON, copy_notebooks

START = "from shelf.cli.lab import lab; lab(port=0, no_browser=True)"


def jupyter_in(folder):
    return dict.fromkeys(["JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"], str(folder))


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "wörk book"
    (root / "projects" / "01_one_client").mkdir(parents=True)
    (root / "notebooks").mkdir()
    write_lesson(root, "# One")
    monkeypatch.chdir(root / "projects")
    return root


def write_lesson(root, prose):
    cell = new_code_cell("print(1)", execution_count=1, outputs=[new_output("stream", text="1\n")])
    nbformat.write(new_notebook(cells=[new_markdown_cell(prose), cell]), root / "notebooks" / FIRST_LESSON)


def test_the_workbook_is_found_from_any_folder_in_it(root, monkeypatch):
    for folder in ("mine/projects/01_one_client", "mine/notebooks"):
        (root / folder).mkdir(parents=True)
        monkeypatch.chdir(root / folder)
    assert (workbook_root(), mine()) == (root, root / "mine")


def test_someone_elses_projects_are_no_workbook(tmp_path, monkeypatch):
    (tmp_path / "projects").mkdir()
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="shelf init"):
        workbook_root()


def test_copies_have_no_outputs_and_are_never_overwritten(root):
    [copy] = copy_notebooks(root)
    notebook = nbformat.read(copy, as_version=4)
    nbformat.validate(notebook)
    assert (notebook.cells[1].outputs, notebook.cells[1].execution_count) == ([], None)
    copy.write_bytes(b"my work")
    assert copy_notebooks(root) == []
    assert copy.read_bytes() == b"my work"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a](../projects/x/README.md#top)", "[a](../../projects/x/README.md#top)"),
        ("[a]: ../docs/a.md", "[a]: ../../docs/a.md"),
        ('<img src="shelf.svg">', '<img src="../../notebooks/shelf.svg">'),
        ("[a](../notebooks/02a.ipynb)", "[a](02a.ipynb)"),
        *[(same, same) for same in ["[a](02a.ipynb)", "[a](https://example.test/a.ipynb)", "`f[0](x)`"]],
    ],
)
def test_links_still_lead_to_the_same_place(root, before, after):
    (root / "notebooks" / "shelf.svg").touch()
    write_lesson(root, before)
    [copy] = copy_notebooks(root)
    assert nbformat.read(copy, as_version=4).cells[0].source == after


def test_a_damaged_lesson_is_named_and_leaves_no_copy(root):
    (root / "notebooks" / FIRST_LESSON).write_bytes(b"<<<<<<< HEAD")
    with pytest.raises(ShelfError, match=FIRST_LESSON):
        copy_notebooks(root)
    assert not (root / "mine").exists()


def test_a_busy_port_is_refused(root):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ShelfError, match="any free port"):
        lab(port=taken.getsockname()[1])


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_jupyterlab_serves_the_first_lesson_on_this_interpreter(root, tmp_path):
    theirs = tmp_path / "jupyter" / "kernels" / "python3"
    theirs.mkdir(parents=True)
    (theirs / "kernel.json").write_text('{"argv": ["other"], "display_name": "Other"}', encoding="utf-8")
    with subprocess.Popen(
        [sys.executable, "-c", START],
        env=os.environ | jupyter_in(tmp_path / "jupyter"),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            page, _, token = process.stdout.readline().strip().partition("?")
            base, _, lesson = page.partition("/lab/tree/")

            def get(path, body=None, token=token):
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(f"{base}/{path}?{token}", body, timeout=60) as response:
                    return json.load(response)

            assert base.startswith("http://127.0.0.1:") and lesson == f"mine/notebooks/{FIRST_LESSON}"
            assert get(f"api/contents/{lesson}")["type"] == "notebook"
            assert get("api/contents/projects")["type"] == "directory"
            assert get("lab/api/news") == {"news": []}
            with pytest.raises(urllib.error.HTTPError, match="403"):
                get("api/contents", token="")
            get("api/kernels", b"{}")
            [kernel] = [each for each in psutil.Process(process.pid).children() if "-f" in each.cmdline()]
            assert kernel.cmdline()[0] == sys.executable
            assert "--ext=shelf.workbook.kernel" in kernel.cmdline()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not kernel.is_running()
