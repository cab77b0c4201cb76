import textwrap
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from shelf.cli.main import run_command
from shelf.workbook.course import BY_ID
from shelf.workbook.exercises.checking import Checker
from shelf.workbook.folder import lay_out


@pytest.fixture(scope="session")
def answers():
    files = Path(__file__).with_name("answers").glob("*.toml")
    return {id: entry for file in files for id, entry in tomllib.loads(file.read_text("utf-8")).items()}


@pytest.fixture(scope="module")
def checker():
    with closing(Checker()) as checker:
        yield checker


@pytest.fixture
def workbook(tmp_path, monkeypatch):
    root = tmp_path / "my shelf é"
    lay_out(root)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def write(tmp_path, answers):
    """Save an answer as a learner would: a body goes into the starter's def, and a whole def below it."""

    def write(id, code=None, *, after=""):
        exercise, code = BY_ID[id], code or answers[id]["right"]
        text = exercise.starter.read_text("utf-8")
        if f"def {id}(" in code:
            text += f"\n\n{code}\n"
        else:
            text = text.replace("    raise NotImplementedError", textwrap.indent(code, "    "))
        path = exercise.copy_in(tmp_path / "my shelf é" / "mine")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + after, encoding="utf-8")
        return path

    return write


@pytest.fixture
def shelf(capsys):
    """Run a command in this process. Gives its exit status, stdout and stderr."""
    return lambda *words: (run_command(list(map(str, words))), *capsys.readouterr())
