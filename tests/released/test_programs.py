"""The lessons and docs of version 0.2.0, run on today's package. What they print may differ."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import nbformat
import pytest
from released.record_digests import RECORDS, check_out, make_workbook

from shelf.cli.main import run_command
from shelf.files import replace_file
from shelf.paths import LESSONS, PACKAGE, lesson_files
from shelf.workbook.lab import COPIES, cells_digest, copy_notebooks

ROOT = PACKAGE.parent
FIRST_RELEASE, RELEASED = "4e39c6d", "bfa5be3"
BLOCK = re.compile(r"(?:^<!-- file: (\S+) -->\n+)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN_WITH_AWAIT = """
import ast, asyncio, sys
code = compile(sys.stdin.read(), "the page", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if waiting := eval(code, {"__name__": "__main__"}):
    asyncio.run(waiting)
"""
SOLVE_EVERY_EXERCISE = """
from pathlib import Path
from shelf.files import create_file
from shelf.workbook.course import EXERCISES
from shelf.workbook.exercises.loading import solution
for exercise in EXERCISES:
    solved = f"{exercise.starter.read_text('utf-8')}\\n\\n{solution(exercise)}\\n"
    create_file(exercise.copy_in(Path("mine")), solved.encode())
"""


def git(*words):
    return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, check=True).stdout


if os.environ.get("SHELF_OUTSIDE") != "1":
    pytest.skip("it adds minutes; set SHELF_OUTSIDE=1 to run it", allow_module_level=True)
try:
    NAMES = git("ls-tree", "-r", "--name-only", RELEASED).decode().splitlines()
except (OSError, subprocess.CalledProcessError):
    pytest.skip(
        f"git can't find the commit {RELEASED} here; fetch the whole history", allow_module_level=True
    )


def released(pattern):
    return [name for name in NAMES if re.fullmatch(pattern, name)]


def python_of(page):
    """The page's files by name, and its program."""
    blocks = BLOCK.findall(git("show", f"{RELEASED}:{page}").decode())
    program = "".join(body for file, language, body in blocks if language == "python" and not file)
    return {file: body for file, _, body in blocks if file}, program


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return check_out(RELEASED, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def untouched_workbook(release, tmp_path_factory):
    return make_workbook(release, tmp_path_factory.mktemp("released") / "workbook")


@pytest.fixture
def workbook(untouched_workbook, tmp_path):
    return shutil.copytree(untouched_workbook, tmp_path / "workbook")


def run_python(*arguments, folder, stdin="", **variables):
    env = os.environ | {"UV_RUN_RECURSION_DEPTH": "1", "PYTHONUTF8": "1"} | variables
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env["PATH"]])  # as under `uv run`
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("commit", [FIRST_RELEASE, RELEASED])
def test_an_upgraded_workbook_equals_a_new_one_but_for_its_edits(tmp_path, commit):
    def upgraded(root):
        assert run_command(["init", str(root)]) == 0
        copy_notebooks(root)
        files = (path for path in root.rglob("*") if path.is_file() and path.name not in RECORDS)
        return {path.relative_to(root).as_posix(): comparable(path) for path in files}

    def comparable(path):
        return cells_digest(path.read_bytes()) if path.parent.match(COPIES) else path.read_bytes()

    old = make_workbook(check_out(commit, tmp_path / "release"), tmp_path / "old")
    for pattern in ("servers/*.py", "notebooks/*.ipynb", "projects/*/main.py", "evals/*.toml"):
        assert lesson_files(pattern, old) == sorted(LESSONS.glob(pattern))
    edits = dict.fromkeys(["projects/01_one_client/README.md", "servers/toolbox.py"], b"# mine")
    for name, content in edits.items():
        (old / name).write_bytes(content)
    assert upgraded(old) == upgraded(tmp_path / "new") | edits


@pytest.mark.parametrize("folder", ["mine", "."], ids=["a learner's copy", "as stored"])
@pytest.mark.parametrize("name", released(r"notebooks/.*\.ipynb"))
def test_a_notebook(workbook, folder, name):
    execute = runpy.run_path(str(ROOT / "scripts/refresh_notebooks.py"))["execute"]
    path = workbook / folder / name
    execute(nbformat.read(path, as_version=4), path.parent)  # raises on any error


@pytest.mark.parametrize("name", released(r"projects/.*/main\.py"))
def test_a_project_on_the_released_toy_servers(workbook, name):
    for edited in (name, *released(r"servers/.*\.py")):  # or today's would run in their place
        (workbook / edited).write_bytes((workbook / edited).read_bytes() + b"# edited\n")
    run_python("-m", "shelf", "run", name.split("/")[1], folder=workbook)


def test_the_starters_pass_with_their_solutions_put_in(release, workbook):
    run_python("-c", SOLVE_EVERY_EXERCISE, folder=workbook, PYTHONPATH=str(release))
    solved = [path.stem for path in workbook.glob("mine/*/*.py")]
    assert len(solved) == len(released(r"projects/.*/exercises/check_.*"))
    run_python("-m", "shelf", "check", *solved, folder=workbook)


def test_the_plain_host_still_makes_a_call(workbook):
    shutil.copy(workbook / "projects/your_own_host/plain_host.py", workbook / "mine/host.py")
    run_python("-m", "shelf", "grade", "--stage", "call", folder=workbook)


@pytest.mark.parametrize("page", [page for page in released(r".*\.md") if python_of(page)[1]])
def test_the_python_of_a_page(workbook, page):
    files, program = python_of(page)
    for name, body in files.items():
        replace_file(workbook / name, body.encode())
    run_python("-c", RUN_WITH_AWAIT, folder=workbook, stdin=program)
