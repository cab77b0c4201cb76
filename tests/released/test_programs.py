"""The lessons and docs of version 0.1.0, run on today's package. What they print may differ."""

import os
import re
import runpy
import subprocess
import sys

import nbformat
import pytest

from shelf.paths import LESSONS, PACKAGE, lesson_files

ROOT = PACKAGE.parent
RELEASED = "4e39c6d"
BLOCK = re.compile(r"(?:^<!-- file: (\S+) -->\n+)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN_WITH_AWAIT = """
import ast, asyncio, sys
code = compile(sys.stdin.read(), "the page", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if waiting := eval(code, {"__name__": "__main__"}):
    asyncio.run(waiting)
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

FILES = {
    name: git("show", f"{RELEASED}:{name}")
    for name in NAMES
    if re.match(r"(projects|notebooks|servers|evals)/|(docs/.*|README)\.md", name)
}


def released(pattern):
    return [name for name in FILES if re.fullmatch(pattern, name)]


@pytest.fixture
def workbook(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return tmp_path


def run_python(*arguments, folder, stdin=""):
    env = os.environ | {"UV_RUN_RECURSION_DEPTH": "1", "PYTHONUTF8": "1"}
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env["PATH"]])  # as under `uv run`
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_its_workbook_is_known_to_be_unedited(workbook):
    for pattern in ("servers/*.py", "notebooks/*.ipynb", "projects/*/main.py", "evals/*.toml"):
        assert lesson_files(pattern, workbook) == sorted(LESSONS.glob(pattern))


@pytest.mark.parametrize("name", released(r"notebooks/.*\.ipynb"))
def test_a_notebook(workbook, name):
    execute = runpy.run_path(str(ROOT / "scripts/refresh_notebooks.py"))["execute"]
    execute(nbformat.read(workbook / name, as_version=4), workbook / "notebooks")  # raises on any error


@pytest.mark.parametrize("name", released(r"projects/.*/main\.py"))
def test_a_project_on_the_released_toy_servers(workbook, name):
    for edited in (name, *released(r"servers/.*\.py")):  # or today's would run in their place
        (workbook / edited).write_bytes(FILES[edited] + b"# edited\n")
    run_python("-m", "shelf", "run", name.split("/")[1], folder=workbook)


@pytest.mark.parametrize("name", [name for name in released(r".*\.md") if b"```python" in FILES[name]])
def test_the_python_of_a_page(workbook, name):
    program = ""
    for file, language, body in BLOCK.findall(FILES[name].decode()):
        if file:
            (workbook / file).parent.mkdir(parents=True, exist_ok=True)
            (workbook / file).write_text(body, encoding="utf-8")
        elif language == "python":
            program += body
    run_python("-c", RUN_WITH_AWAIT, folder=workbook, stdin=program)
