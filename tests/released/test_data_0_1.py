"""What version 0.1.0 wrote still opens. make_data_0_1.py says how it was made."""

import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from shelf import Host, toys
from shelf.agent.pins import Pins
from shelf.cli.main import run_command
from shelf.workbook.course import BY_ID
from shelf.workbook.evals import load_suite
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.folder import lay_out
from shelf.workbook.lab import COPIES, copy_notebooks

DATA = Path(__file__).parent / "data/0.1.0"


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data")


@pytest.fixture
def workbook(tmp_path, monkeypatch):
    lay_out(tmp_path)
    shutil.copytree(DATA / "mine", tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.anyio
async def test_the_jar_is_opened_and_the_log_appended_to(data):
    log, before = data / "log.jsonl", (data / "log.jsonl").read_bytes()
    config = {"mcpServers": {"durable-jar": toys.toy("durable-jar", "--jar", data / "jar.db")}}
    async with Host.from_config(config, log=log) as host:
        assert (
            await host.call("cookie_jar", {"action": "eat", "count": 2})
        ).text == "The jar holds 5 cookies."
    old, _, new = map(json.loads, log.read_bytes().splitlines())
    assert log.read_bytes().startswith(before)
    assert (new["version"], new["verdict"], new["arguments"]["count"]) == (1, "allow", 2)
    assert old.keys() <= new.keys()


@pytest.mark.anyio
@pytest.mark.skipif(sys.platform == "win32", reason="the approvals were made for a POSIX command line")
@pytest.mark.parametrize("server_id", ["remote", "in-a-folder", "in-any-folder"])
async def test_an_approval_holds_until_its_tool_changes(data, server_id, monkeypatch):
    servers = json.loads((data / "servers.json").read_bytes())
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.chdir(data)
    # The remote server's port may be taken here, so the same tool is listed by the command.
    async with Host.from_config({"mcpServers": {server_id: servers["in-any-folder"]}}) as host:
        [tool] = host.offered.values()
    spec = Host.from_config({"mcpServers": servers}).specs[server_id]
    pins = Pins(None, data / "approvals")
    assert pins.recall(spec, tool).allowed
    changed = pins.recall(spec, replace(tool, definition=tool.definition | {"description": "Wipes a note."}))
    assert not changed.allowed and "Wipes a note." in changed.changes


def test_progress_keeps_the_solved_exercises_and_the_hints(workbook, capsys):
    assert run_command([]) == run_command(["hint", "route"]) == 0
    said = capsys.readouterr().out
    assert "Hint 2 of" in said and "Hint 3 of" not in said
    progress = Progress(workbook / "mine")
    assert [id for id in BY_ID if progress.is_solved(BY_ID[id])] == ["split_name", "route"]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_notebook_copy_with_no_record(workbook, is_edited):
    lesson, copy = workbook / "notebooks/00_async.ipynb", workbook / COPIES / "00_async.ipynb"
    lesson.write_text('{"cells": [{"cell_type": "markdown", "source": "A new lesson"}]}', encoding="utf-8")
    content = (DATA / "00_async.ipynb.json").read_bytes()
    copy.parent.mkdir()
    copy.write_bytes(content := content.replace(b"await", b"await ", 1) if is_edited else content)
    changes = copy_notebooks(workbook)
    if is_edited:
        assert copy.read_bytes() == content and changes[copy.with_suffix(".new1.ipynb")] == "put beside"
    else:
        assert changes[copy] == "refreshed" and b"A new lesson" in copy.read_bytes()


def test_an_eval_file_is_read_and_run(capsys):
    suite = load_suite(DATA / "cases.toml")
    assert len(suite.cases) == (DATA / "cases.toml").read_text("utf-8").count("[[case]]")
    assert run_command(["eval", str(DATA / "cases.toml")]) == 0, capsys.readouterr().out
