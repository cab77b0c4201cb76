import json
import os
import random
import shutil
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

from shelf import paths
from shelf.cli.workbook import lab
from shelf.errors import ShelfError, UsageError
from shelf.files import Record
from shelf.workbook import lab as lab_module
from shelf.workbook.course import CORE_LESSONS
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.exercises.wording import next_step
from shelf.workbook.folder import mine, workbook_root
from shelf.workbook.lab import COPIES, cells_digest, copy_notebooks, left_off
from shelf.workbook.stages import CORE

FIRST_LESSON = "01_one_client.ipynb"
START = "from shelf.cli.workbook import lab; lab(port=0, no_browser=True)"


def jupyter_in(folder):
    return dict.fromkeys(["JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"], str(folder))


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "wörk book"
    (root / "projects" / "01_one_client").mkdir(parents=True)
    (root / "notebooks").mkdir()
    write_lesson(root, "# One")
    monkeypatch.chdir(root / "projects")
    monkeypatch.setattr(paths, "LESSONS", root)  # as in a clone
    monkeypatch.setattr(lab_module, "RELEASED_RECORD", tmp_path / "released.json")
    return root


def release(copy):
    """Make this version of a lesson one that was released."""
    Record(lab_module.RELEASED_RECORD).add({f"{COPIES}/{copy.name}": cells_digest(copy.read_bytes())})


def write_lesson(root, prose, name=FIRST_LESSON):
    cell = new_code_cell("print(1)", execution_count=1, outputs=[new_output("stream", text="1\n")])
    nbformat.write(new_notebook(cells=[new_markdown_cell(prose), cell]), root / "notebooks" / name)


def work_in(copy, edit=lambda notebook: None):
    """Run a copy to its end and save it, as JupyterLab does."""
    notebook = nbformat.read(copy, as_version=4)
    notebook.cells[1].update(execution_count=1, outputs=[new_output("stream", text="1\n")])
    notebook.cells[1].metadata.update(trusted=True, scrolled=True)
    notebook.cells.append(new_code_cell(""))
    notebook.metadata.language_info = {"name": "python", "version": "3.12"}
    edit(notebook)
    nbformat.write(notebook, copy)
    return copy.read_bytes()


def prose_of(copy):
    return nbformat.read(copy, as_version=4).cells[0].source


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
    assert copy_notebooks(root) == {}
    assert copy.read_bytes() == b"my work"


def test_a_copy_that_was_only_run_follows_its_lesson(root):
    [copy] = copy_notebooks(root)
    release(copy)
    ran = work_in(copy)
    assert copy_notebooks(root) == {} and copy.read_bytes() == ran
    write_lesson(root, "# Two")
    assert copy_notebooks(root) == {copy: "refreshed"} and prose_of(copy) == "# Two"


@pytest.mark.parametrize("was_copied_before", [False, True])
@pytest.mark.parametrize("is_a_clone", [False, True])
def test_answers_typed_into_the_lesson_outlive_its_restoring(
    root, monkeypatch, capsys, is_a_clone, was_copied_before
):
    if not is_a_clone:
        monkeypatch.setattr(paths, "LESSONS", shutil.copytree(root, root.with_name("installed")))
    monkeypatch.setattr("shelf.workbook.lab.run_lab", lambda *_, **__: None)
    if was_copied_before:
        release(*copy_notebooks(root))
    write_lesson(root, "My answer")
    lab()
    assert ("upgrades don't reach your copy" in capsys.readouterr().err) != is_a_clone
    write_lesson(root, "# One")
    lab()
    assert "Kept your outdated copy as 01_one_client.old1.ipynb" in capsys.readouterr().err
    assert [prose_of(copy) for copy in sorted((root / COPIES).glob("*.ipynb"))] == ["# One", "My answer"]


def test_lessons_that_appear_and_go(root):
    for name in ("edited", "only_run", "unreleased"):
        write_lesson(root, f"# {name}", f"{name}.ipynb")
    first, edited, only_run, unreleased = copy_notebooks(root)
    for copy in (edited, only_run):
        release(copy)
    kept = {edited: work_in(edited, lambda notebook: notebook.cells.pop(0)), unreleased: work_in(unreleased)}
    kept[shutil.copy(only_run, first.with_name("my own.ipynb"))] = only_run.read_bytes()
    work_in(only_run)
    for copy in (edited, only_run, unreleased):
        (root / "notebooks" / copy.name).unlink()
    write_lesson(root, "# New", "new.ipynb")
    assert copy_notebooks(root) == {
        first.with_name("new.ipynb"): "copied",
        edited: "retired",
        only_run: "removed",
        unreleased: "retired",
    }
    assert all(copy.read_bytes() == content for copy, content in kept.items())
    assert not only_run.exists() and (root / COPIES / left_off(root)).is_file()


def test_the_first_lesson_is_in_the_course():
    assert (paths.lesson_folder("notebooks") / FIRST_LESSON).is_file()


@pytest.mark.parametrize(
    "edit",
    [
        lambda notebook: notebook.cells[1].update(source="print(1) "),
        lambda notebook: notebook.cells[0].update(source="# One\nMy note"),
        lambda notebook: notebook.cells[2].update(source="# mine"),
        lambda notebook: notebook.cells[1].metadata.update(tags=["ask about this"]),
        lambda notebook: notebook.cells.pop(0),
        lambda notebook: notebook.cells.reverse(),
    ],
)
def test_an_edited_copy_gets_the_new_version_beside_it_once(root, edit):
    [copy] = copy_notebooks(root)
    edited = work_in(copy, edit)
    assert copy_notebooks(root) == {}
    write_lesson(root, "# Two")
    [(beside, change)] = copy_notebooks(root).items()
    assert (beside.name, change, prose_of(beside)) == ("01_one_client.new1.ipynb", "put beside", "# Two")
    assert copy_notebooks(root) == {}
    beside.unlink()
    assert copy_notebooks(root) == {} and copy.read_bytes() == edited


@pytest.mark.parametrize("seed", range(20))
def test_nothing_typed_is_lost_in_any_order_of_events(root, seed):
    chance, typed, answers, version = random.Random(seed), {}, set(), "# One"
    events = ["change", "release", "type into the lesson", "remove", "edit", "run", "lose the record"]
    write_lesson(root, "# Stays", "other.ipynb")
    for step in range(25):
        copy_notebooks(root)
        copies = sorted((root / COPIES).glob("*.ipynb"))
        assert {*answers, version or "# Stays"} <= set(map(prose_of, copies))
        assert all(copy.read_bytes() == content for copy, content in typed.items())
        copy, event = chance.choice(copies), chance.choice(events)
        if event == "change":
            write_lesson(root, version := f"# Version {step % 4}")
        elif event == "release" and copy not in typed and prose_of(copy) not in answers:
            release(copy)
        elif event == "type into the lesson":
            write_lesson(root, version := f"Answer {step}")
            answers.add(version)
        elif event == "remove":
            (root / "notebooks" / FIRST_LESSON).unlink(missing_ok=True)
            version = None
        elif event == "edit":
            typed[copy] = work_in(copy, lambda notebook: notebook.cells.append(new_code_cell("mine")))
        elif event == "run" and copy not in typed:
            work_in(copy)
        elif event == "lose the record":
            (root / COPIES / ".copies.json").write_bytes(chance.choice([b"", b"[]", b'{"version": "1"}']))


def test_it_opens_where_the_learner_left_off_even_after_a_refresh(root):
    for name in ("02.ipynb", "03.ipynb"):
        write_lesson(root, f"# {name}", name)
    first, second, _ = copy_notebooks(root)
    release(second)
    assert left_off(root) == FIRST_LESSON
    for saved, copy in enumerate((first, second), start=1):
        work_in(copy)
        os.utime(copy, (saved, saved))
    write_lesson(root, "# Changed", "02.ipynb")
    for changes in ({second: "refreshed"}, {}):
        assert copy_notebooks(root) == changes and left_off(root) == "02.ipynb"
    work_in(first)
    assert copy_notebooks(root) == {} and left_off(root) == FIRST_LESSON


def test_it_opens_the_lesson_that_bare_shelf_names_once_the_last_ones_stages_pass(root):
    [first] = copy_notebooks(root)
    work_in(first)
    copy_notebooks(root)
    progress, opened = Progress(root / "mine"), [left_off(root)]
    for stage in CORE:
        progress.remember_stages({stage: True})
        opened.append(left_off(root))
        assert f"the lesson {opened[-1].removesuffix('.ipynb')}:" in next_step(progress)
    assert list(dict.fromkeys(opened)) == [f"{lesson}.ipynb" for lesson in CORE_LESSONS]


def test_an_empty_copy_is_made_again(root):
    [copy] = copy_notebooks(root)
    copy.write_bytes(b"")
    assert copy_notebooks(root) == {copy: "refreshed"} and prose_of(copy) == "# One"


def test_a_newer_record_is_refused(root):
    copy_notebooks(root)
    (root / COPIES / ".copies.json").write_bytes(b'{"version": 2}')
    with pytest.raises(ShelfError, match="newer"):
        copy_notebooks(root)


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
def test_jupyterlab_serves_the_last_notebook_on_this_interpreter(root, tmp_path):
    [copy] = copy_notebooks(root)
    work_in(copy.rename(copy.with_name("my notes #2.ipynb")))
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

            assert base.startswith("http://127.0.0.1:") and lesson == "mine/notebooks/my%20notes%20%232.ipynb"
            assert get(f"api/contents/{lesson}")["type"] == "notebook"
            assert get("api/contents/projects")["type"] == "directory"
            assert get("lab/api/news") == {"news": []}
            with pytest.raises(urllib.error.HTTPError, match="403"):
                get("api/contents", token="")
            get("api/kernels", b"{}")
            # JupyterLab has brief children too. This listing passes over one that has just ended.
            children = [p for p in psutil.process_iter(["ppid", "cmdline"]) if p.info["ppid"] == process.pid]
            [kernel] = [child for child in children if "-f" in (child.info["cmdline"] or ())]
            assert kernel.cmdline()[0] == sys.executable
            assert "--ext=shelf.workbook.kernel" in kernel.cmdline()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not kernel.is_running()
