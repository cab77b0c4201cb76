import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shelf.cli.main import run_command
from shelf.workbook.folder import lay_out
from shelf.workbook.stages import CORE, STAGES, TRACK, grading
from shelf.workbook.stages.grading import StageVerdict

BARE = Path(__file__).with_name("bare_host.py").read_text(encoding="utf-8")
FIRST = "--stage=parallel", "--stage=call", "--stage=ask"
ONE_CALL_ONLY = BARE.replace('== "tool_use"]', '== "tool_use"][:1]')


@pytest.fixture
def shelf(capsys, monkeypatch, tmp_path):
    """Run a command in this process, outside any workbook. Gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # this process's signals are pytest's
    return lambda *words: (run_command(list(words)), *capsys.readouterr())


@pytest.fixture
def my_host(tmp_path, monkeypatch):
    lay_out(tmp_path / "my shelf é")
    monkeypatch.chdir(tmp_path / "my shelf é")
    Path("mine").mkdir()
    return Path("mine/host.py").resolve()


def test_the_first_run_copies_the_starter_and_none_overwrites(shelf, my_host):
    status, out, err = shelf("grade")
    assert (status, my_host.read_bytes()) == (1, (TRACK / "starter.py").read_bytes())
    assert "Made " in err and out.startswith("failed  ask") and "0 of 24" in out
    for path in my_host, my_host.with_name("mcp.json"):
        assert path.exists()
        path.write_bytes(b"print('mine')")
    assert "Made " not in shelf("grade")[2]
    assert my_host.read_bytes() == my_host.with_name("mcp.json").read_bytes() == b"print('mine')"


def test_it_stops_at_the_first_failure_and_shows_the_evidence(shelf, my_host):
    my_host.write_text("import sys; print('\\x1b[2Jhello', file=sys.stderr)\n" + ONE_CALL_ONLY, "utf-8")
    status, out, _ = shelf("grade", "--verbose")
    heads = [line.split()[:2] for line in out.splitlines() if line.startswith(("passed", "failed"))]
    assert (status, heads[2:]) == (1, [["passed", "call"], ["failed", "parallel"]])
    for shown in ("What do the records", "tools/call {", "model -> host", "\\x1b[2Jhello", "3 of 24"):
        assert shown in out
    assert "###........ " in shelf()[1]
    assert "Hint 1 of 2 for parallel" in shelf("hint")[1]
    assert "Hint 2 of 2 for parallel" in shelf("hint", "parallel")[1]
    shelf("check", "split_name")
    assert "for split_name" in shelf("hint")[1]


def test_json_runs_every_chosen_stage_of_any_command(shelf, host, tmp_path):
    status, out, _ = shelf("grade", "--json", "--stage", "http", *FIRST, "--", *host(ONE_CALL_ONLY))
    rows = json.loads(out)["stages"]
    assert (status, [row["id"] for row in rows]) == (1, ["ask", "call", "parallel", "http"])
    assert [row["id"] for row in rows if not row["passed"]] == ["parallel", "http"]
    assert all(
        row.keys() == {"id", "passed", "message"} and row["passed"] != bool(row["message"]) for row in rows
    )
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "not in a One Shelf workbook"),
        (["--stage", "colision"], "Did you mean 'collision'?"),
        (["--stage", "12"], "no project '12'"),
        (["--stage", "1", "--all"], "Choose one of"),
        (["--", "no-such-program"], "no program 'no-such-program'"),
    ],
)
def test_wrong_use(shelf, words, said):
    status, _, err = shelf("grade", *words)
    assert status == 2 and said in err


def test_watch_grades_each_save_until_all_pass(my_host):
    command = [sys.executable, "-m", "shelf", "grade", "--watch", "--json", *FIRST]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watching:

        def passed():
            return sum(row["passed"] for row in json.loads(watching.stdout.readline())["stages"])

        try:
            assert passed() == 0
            my_host.with_name("draft").write_text(BARE, encoding="utf-8")
            my_host.with_name("draft").replace(my_host)
            assert (passed(), watching.wait(60)) == (3, 0)
        finally:
            watching.kill()


@pytest.fixture
def passing():
    return {stage.id for stage in CORE}


@pytest.fixture
def graded(shelf, monkeypatch, passing):
    """The stages that a command would grade. Only those in `passing` pass."""
    monkeypatch.setattr(
        grading, "grade_stage", lambda _, stage, *__: StageVerdict(stage, stage.id in passing)
    )
    return lambda *words: [row["id"] for row in json.loads(shelf("grade", "--json", *words)[1])["stages"]]


def test_a_later_project_is_graded_once_it_is_begun(shelf, graded, my_host):
    core = [stage.id for stage in CORE]
    assert graded() == core
    assert graded("--all") == list(STAGES)
    assert graded() == core and "grade --stage 5" in shelf()[1]
    assert graded("--stage", "pages") == ["pages"]
    assert graded() == [*core, "env", "pages", "http", "unknown-key"] and "Next, the stage env" in shelf()[1]
    assert graded("--", sys.executable) == core


def test_a_project_brings_the_stage_that_it_needs_and_not_that_stages_project(graded, passing, my_host):
    passing.add("http")
    graded("--stage", "10")
    assert graded()[len(CORE) :] == graded()[len(CORE) :] == ["http", "sign-in", "refresh"]


def test_passing_a_stage_begins_its_project(graded, passing, my_host):
    passing.add("budget")
    graded("--all")
    assert graded()[len(CORE) :] == ["budget", "question"]


def test_later_projects_are_listed_apart_once_begun_or_once_the_core_is_done(shelf, graded, passing, my_host):
    def later():
        core, _, rest = shelf()[1].partition("Later projects")
        assert re.findall(r"(?m)^ +(\d+)  ", core) == list("1234")
        return [int(number) for number in re.findall(r"(?m)^ +(\d+)  ", rest)]

    assert later() == []
    graded("--stage", "link")
    assert later() == [9] and "Next, the stage ask" in shelf()[1]
    graded()
    assert later() == [*range(5, 12)] and "Next, the stage link" in shelf()[1]
    passing.update(STAGES)
    graded("--all")
    assert "Every stage passes" in shelf()[1]


def test_a_subfolder_gives_the_verdict_that_the_top_does(shelf, my_host, monkeypatch):
    my_host.write_text("open('mine/mcp.json').close()\n" + BARE, encoding="utf-8")
    for folder in my_host.parents[1], my_host.parent, my_host.parents[1] / "projects/01_one_client":
        monkeypatch.chdir(folder)
        assert shelf("grade", "--stage", "ask")[1].startswith("passed  ask")


def test_a_newcomer_gets_the_core_and_one_step(shelf, my_host):
    out = shelf()[1]
    assert out.count("Next") == 1 and "Ask first" not in out
    assert out.index("lesson 01_one_client") < out.index("shelf grade") < out.index("Optional")
    assert "Hint 1 of 2 for ask" in shelf("hint")[1]
    assert shelf("solution")[0] == 2


def test_stages_that_version_0_2_0_stored_are_kept(shelf, graded, my_host):
    new = "thinking", "content", "in-order", "follow-up", "include", "merged", "which-server"
    old = [*(stage.id for stage in CORE if stage.id not in new), "env", "pages", "http"]
    stored = {f"stage {id}": True for id in old} | {"current stage": None, "version": 1}
    my_host.with_name(".progress.json").write_text(json.dumps(stored), encoding="utf-8")
    out = shelf()[1]
    assert "17 of the core's 24" in out and "3 of 4" in out and "Next, the stage thinking" in out
    assert "for thinking" in shelf("hint")[1]
    assert set(graded()) == {*old, *new, "unknown-key"}


def test_an_early_solution_has_nothing_of_the_later_stages(shelf):
    status, out, _ = shelf("solution", "call")
    assert status == 0 and "call_tool" in out
    assert not any(word in out for word in ("own_connection", "is_error", "MAX_TURNS", "#: "))


@pytest.mark.parametrize(("stage", "is_rare"), [("ask", True), ("clean-exit", False)])
def test_garbage_is_collected_rarely_unless_the_exit_is_judged(
    host, failures, monkeypatch, tmp_path, stage, is_rare
):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "helper.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "own"))
    program = host("import gc, helper; print('rare:', gc.get_threshold()[0] > 100_000)")
    assert f"rare: {is_rare}" in failures(program, stage)[stage]


def test_a_host_that_is_not_utf_8_is_told_so(host, failures):
    program = host("")
    Path(program[1]).write_text("print('é')", encoding="utf-16")
    assert "Save it as UTF-8" in failures(program, "ask")["ask"]
