import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shelf import Host, paths, toys
from shelf.files import Record, create_file, replace_file
from shelf.paths import lesson_folder
from shelf.workbook import folder as layout


def test_it_lays_out_the_lessons_and_overwrites_nothing(tmp_path, shelf):
    (tmp_path / "README.md").write_bytes(b"mine")
    assert shelf("init", tmp_path)[0] == 0
    main, server = tmp_path / "projects/01_one_client/main.py", tmp_path / "servers/toolbox.py"
    main.write_bytes(b"# edited")
    for lose in (server.unlink, lambda: server.write_bytes(b"")):
        lose()
        assert "Wrote 1 file" in shelf("init", tmp_path)[1]
    assert (main.read_bytes(), (tmp_path / "README.md").read_bytes()) == (b"# edited", b"mine")
    assert server.read_bytes() == (lesson_folder("servers") / "toolbox.py").read_bytes()
    assert "/mine/" in (tmp_path / ".gitignore").read_text("utf-8")


@pytest.fixture
def course(tmp_path, monkeypatch):
    """Install these toy servers, and no other lesson."""
    monkeypatch.setattr(paths, "LESSONS", tmp_path / "installed")
    monkeypatch.setattr(layout, "RELEASED_RECORD", tmp_path / "released.json")

    def install(servers, *, is_released):
        shutil.rmtree(paths.LESSONS, ignore_errors=True)
        for name, content in servers.items():
            create_file(paths.LESSONS / "servers" / name, content)
            if is_released:
                Record(layout.RELEASED_RECORD).add({f"servers/{name}": paths.digest(content)})

    return install


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("is_released", [True, False])
def test_an_upgrade_reaches_every_unedited_file(course, tmp_path, shelf, is_released):
    root, names = tmp_path / "workbook", ["changed", "edited", "old/gone", "gone_but_edited"]
    course(dict.fromkeys(names, b"old\n"), is_released=is_released)
    shelf("init", root)
    own = {"edited": b"mine", "gone_but_edited": b"mine", "a_copy": b"old\n"}
    for name, content in (own | {"changed": b"old\r\n"}).items():
        replace_file(root / "servers" / name, content)
    course(dict.fromkeys(["changed", "edited", "added"], b"new"), is_released=False)
    said = shelf("init", root)[1]
    assert contents(root / "servers") == own | {"changed": b"new", "added": b"new"}
    assert not (root / "servers/old").exists()
    unproven = {"servers/changed.old1": b"old\r\n", "servers/old/gone.old1": b"old\n"}
    assert contents(root / "earlier") == ({} if is_released else unproven)
    assert ("Kept 2 outdated files" in said) != is_released
    assert "Wrote 2 files" in said and "Removed 1 file" in said
    assert "again:\n  servers/edited\n  servers/gone_but_edited\nNext:" in said
    assert "Wrote 0 files" in shelf("init", root)[1]


@pytest.mark.parametrize("seed", range(10))
def test_no_edit_is_lost_in_any_order_of_events(course, tmp_path, seed):
    chance, root, typed, edited = random.Random(seed), tmp_path / "workbook", set(), {}
    for step in range(15):
        servers = {name: f"version {chance.randrange(3)}".encode() for name in chance.sample("abc", 2)}
        name, event = (
            chance.choice(list(servers)),
            chance.choice(["edit", "edit the clone", "release", "wait"]),
        )
        if name not in edited and event.startswith("edit"):
            typed.add(work := f"work {step}".encode())
            if event == "edit the clone":
                servers[name] = work
            else:
                path = root / "servers" / name
                typed.discard(path.exists() and path.read_bytes())  # they overwrite it themselves
                replace_file(path, edited.setdefault(name, work))
        course(servers, is_released=event == "release")
        layout.lay_out(root)
        assert contents(root / "servers") == servers | edited
        assert typed <= set(contents(root).values())


def test_keys_and_caches_stay_behind(tmp_path, monkeypatch):
    for name in ("main.py", ".env", "__pycache__/main.pyc", "jar.sqlite3"):
        create_file(tmp_path / "clone/projects" / name, b"")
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
    assert b"Next, the stage ask" in ran.stdout


def test_below_the_clone_uv_is_enough(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")
    assert layout.first_steps(Path(tmp_path, "my-shelf"))[1:] == ["uv run shelf"]


@pytest.mark.anyio
async def test_an_edited_toy_server_is_the_one_that_runs(workbook, monkeypatch):
    own = workbook / "servers" / "cookie_jar.py"
    own.write_text(own.read_text("utf-8").replace("The jar holds", "My jar holds"), encoding="utf-8")
    monkeypatch.chdir(workbook / "notebooks")
    async with Host.from_config({"mcpServers": {"jar": toys.toy("cookie-jar")}}) as host:
        assert (await host.call("cookie_jar", {"action": "count"})).text.startswith("My jar holds")
    monkeypatch.chdir(workbook.parent)
    assert toys.script("cookie-jar") == lesson_folder("servers") / "cookie_jar.py"


def test_an_unedited_file_gives_way_to_an_upgrade(workbook, tmp_path, monkeypatch):
    own, upgraded = workbook / "servers/toolbox.py", tmp_path / "upgraded/servers/toolbox.py"
    own.write_bytes(own.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    create_file(upgraded, b"# newer")
    create_file(workbook / "servers/my_own.py", own.read_bytes())
    monkeypatch.setattr(paths, "LESSONS", upgraded.parents[1])
    assert (toys.script("toolbox"), toys.script("my-own")) == (upgraded, workbook / "servers/my_own.py")


@pytest.mark.parametrize(("words", "file"), [([], "03_curated_shelf"), (["5"], "05_ask_first")])
def test_edited_eval_cases_are_the_ones_that_run(workbook, shelf, words, file):
    (workbook / f"evals/{file}.toml").write_text("version = 1\nmy_key = 1", encoding="utf-8")
    status, _, err = shelf("eval", *words)
    assert status == 2 and "my_key" in err


@pytest.mark.skipif(sys.platform == "win32", reason="has no limit on a file's size")
@pytest.mark.parametrize("command", [["init", "."], ["check", "2"], ["lab"]], ids=" ".join)
def test_a_full_disk_leaves_nothing_that_a_retry_does_not_repair(workbook, command):
    def files_after(*limits):
        program = (
            "import resource, sys; from shelf.cli.main import run_command; import shelf.workbook.lab as lab\n"
            "lab.run_lab = lambda *_, **__: None\n"
            "resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), resource.RLIM_INFINITY))\n"
            "run_command(sys.argv[2:])"
        )
        shutil.rmtree(workbook / "mine", ignore_errors=True)
        if command[0] == "init":
            shutil.rmtree(workbook / "servers")
        for limit in limits:
            ran = subprocess.run([sys.executable, "-Bc", program, str(limit), *command], capture_output=True)
            assert (b"Can't" in ran.stderr) == (limit == 300) and b"Traceback" not in ran.stderr
        return {path: path.read_bytes() for path in workbook.rglob("*") if path.is_file()}

    assert files_after(300, 10**9) == files_after(10**9)
