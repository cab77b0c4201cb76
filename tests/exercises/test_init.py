import os
import subprocess
import sys
from pathlib import Path

import pytest

from shelf.paths import lesson_folder
from shelf.workbook import layout


def test_it_lays_out_the_lessons_and_overwrites_nothing(tmp_path, shelf):
    (tmp_path / "README.md").write_bytes(b"mine")
    assert shelf("init", tmp_path)[0] == 0
    main, server = tmp_path / "projects/01_one_client/main.py", tmp_path / "servers/toolbox.py"
    main.write_bytes(b"# edited")
    server.unlink()
    assert "Wrote 1 file" in shelf("init", tmp_path)[1]
    assert (main.read_bytes(), (tmp_path / "README.md").read_bytes()) == (b"# edited", b"mine")
    assert server.read_bytes() == (lesson_folder("servers") / "toolbox.py").read_bytes()
    assert "/mine/" in (tmp_path / ".gitignore").read_text("utf-8")


def test_keys_and_caches_stay_behind(tmp_path, monkeypatch):
    for name in ("main.py", ".env", "__pycache__/main.pyc", "jar.sqlite3"):
        layout.create(tmp_path / "clone/projects" / name, b"")
    monkeypatch.setattr(layout, "lesson_folder", lambda name: tmp_path / "clone" / name)
    layout.lay_out(tmp_path / "new")
    assert os.listdir(tmp_path / "new/projects") == ["main.py"]


def test_a_file_in_the_way(tmp_path, shelf):
    (tmp_path / "projects").write_bytes(b"mine")
    for folder, expected in ((tmp_path / "projects", 2), (tmp_path, 1)):
        status, _, err = shelf("init", folder)
        assert status == expected and "projects" in err
    assert (tmp_path / "projects").read_bytes() == b"mine"


@pytest.mark.skipif(sys.platform == "win32", reason="pastes into a POSIX shell")
def test_the_next_steps_run_as_pasted_far_from_the_clone(tmp_path, shelf, monkeypatch):
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")
    steps = shelf("init", tmp_path / "my shelf é")[1].partition("Next:")[2]
    ran = subprocess.run(["sh", "-ec", steps], env={"PATH": os.defpath}, capture_output=True, check=True)
    assert b"Shelf: 0 of " in ran.stdout


def test_below_the_clone_uv_is_enough(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")
    assert layout.first_steps(Path(tmp_path, "my-shelf"))[1:] == ["uv run shelf"]
