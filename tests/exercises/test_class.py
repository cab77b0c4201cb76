"""`shelf check --folder` on a class, as hand-ins really come."""

import csv
import io
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.waiting import is_running, wait_until

from shelf.cli.hand_ins import csv_table, select_tasks, terminal_table
from shelf.cli.main import run_command
from shelf.cli.output import columns
from shelf.files import create_file
from shelf.workbook import hand_ins
from shelf.workbook.course import BY_ID, EXERCISES
from shelf.workbook.hand_ins import HandIn, Row, find_hand_ins
from shelf.workbook.stages import CORE, STAGES, STARTER, program
from shelf.workbook.stages.grading import StageVerdict

SPLIT = "02_many_servers/split_name.py"
JOIN = {"02_many_servers/join_name.py": "def join_name(server, tool): return f'{server}__{tool}'"}
HOST = (Path(__file__).parents[1] / "stages/bare_host.py").read_text(encoding="utf-8")
ONE_CALL_ONLY = HOST.replace('== "tool_use"]', '== "tool_use"][:1]')


@pytest.fixture
def hand_in(tmp_path, monkeypatch):
    """Put files in one folder of the class, which is `tmp_path`."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # this process's signals are pytest's

    def hand_in(folder, files):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            create_file(tmp_path / folder / name, text.encode())

    return hand_in


def split_name(body):
    return {SPLIT: f"def split_name(name):\n    {body}\n"}


def states(out):
    learners = json.loads(out)["learners"]
    return {row["name"]: [cell["state"] for cell in row["exercises"] + row["stages"]] for row in learners}


def test_the_work_is_found_however_it_was_packed(hand_in, tmp_path):
    places = ["bare", "clone/mine", "holds/mine", "host only", "mine", "zipped/zipped/my shelf/mine"]
    for place in places:
        hand_in(place, {"host.py": ""} if place == "host only" else JOIN)
    for decoy in (
        "__MACOSX/bare",
        "zipped/__MACOSX/mine",
        ".git",
        "clone/tests/mine",
    ):
        hand_in(decoy, JOIN)
    hand_in("holds/lib/site-packages/a", JOIN)
    hand_in("holds", {"pyvenv.cfg": "", "projects/01_one_client/exercises/caesar.py": ""})
    hand_in("clone", {"projects/README.md": "", "notebooks/conftest.py": "", "shelf/host/host.py": ""})
    hand_in("empty", {})
    hand_in("twice/mine", JOIN)
    hand_in("twice/mine (1)", JOIN)
    hand_in("", {"zipped.zip": "", "late.zip": "", "loose.py": "", "marks.csv": "", ".DS_Store": ""})
    found = find_hand_ins(tmp_path)
    assert [each.folder for each in found if each.folder] == [tmp_path / place for place in places]
    assert {each.name: each.problem.split(".")[0] for each in found if not each.folder} == {
        "empty": "No work was found",
        "late.zip": "This is a file",
        "loose.py": "This is a file",
        "twice": "There is work in several places: mine, mine (1)",
        "zipped.zip": "This is a file",
    }


@pytest.mark.parametrize(
    ("files", "checked", "with_a_problem"),
    [
        (f"a/{SPLIT} b/mine/host.py {SPLIT} host.py", "a b", "02_many_servers host.py"),
        (f"a.zip mine/{SPLIT}", "mine", "a.zip"),
        (f"a/split_name.py mine/{SPLIT}", "a mine", ""),
        (f"a/pyvenv.cfg a/mine/{SPLIT} b/{SPLIT} b/pyvenv.cfg", "a b", ""),
        (f"a/{SPLIT} a.zip b/mine/{SPLIT} b/mine.zip", "a b", "a.zip b"),
        (f"all/a/{SPLIT} all/b/work.zip", "all", "all"),
        (f"a/{SPLIT} a/mine/{SPLIT} b/mine/host.py b/mine/mine/{SPLIT} c/host.py", "c", "a b"),
        (f"a/mine/{SPLIT} a/mine/backup/{SPLIT} b/host.py.txt c_host.py.txt", "a", "b c_host.py.txt"),
        (f"projects/README.md notebooks/conftest.py mine/{SPLIT} a/mine/{SPLIT}", "a mine", ""),
    ],
)
def test_an_untidy_class_leaves_nobody_out(hand_in, tmp_path, files, checked, with_a_problem):
    hand_in("", dict.fromkeys(files.split(), ""))
    found = find_hand_ins(tmp_path)
    assert sorted(each.name for each in found if each.folder) == checked.split()
    assert sorted(each.name for each in found if each.problem) == with_a_problem.split()


@pytest.mark.parametrize("seed", range(30))
def test_each_folder_has_a_row_whatever_it_holds(hand_in, tmp_path, seed):
    chance = random.Random(seed)
    folders = ["", "mine/", "mine/mine/", "mine (1)/", "work/mine/", "projects/", "notebooks/", ".hidden/"]
    names = [SPLIT, "host.py", "Host.py.txt", "pyvenv.cfg", "mine.zip", "notes.txt"]
    for learner in "abcd":
        files = [chance.choice(folders) + chance.choice(names) for _ in range(chance.randrange(4))]
        hand_in(learner, dict.fromkeys(files, ""))
    hand_in("e", JOIN)
    found = find_hand_ins(tmp_path)
    assert [each.name for each in found] == list("abcde")
    assert all(each.folder or each.problem for each in found)


def test_a_class_inside_another_folder_is_refused(hand_in, tmp_path, shelf):
    for name in ("all/a", "all/b"):
        hand_in(name, JOIN)
    status, out, err = shelf("check", "--folder", tmp_path)
    assert (status, out) == (2, "") and "directly inside" in err and "all: There is work in several" in err


@pytest.mark.parametrize("is_a_workbook", [False, True])
@pytest.mark.parametrize("name", ["mine (1).zip", "mine/again.zip", "mine/02_many_servers/join_name (1).py"])
def test_a_resubmission_is_named(hand_in, tmp_path, shelf, name, is_a_workbook):
    hand_in("a/mine", JOIN)
    hand_in("a", {name: "# newer"} | dict.fromkeys(["projects/a", "notebooks/a"] * is_a_workbook, ""))
    for folder in (tmp_path, tmp_path / "a"):
        _, out, err = shelf("check", "join_name", "--folder", folder)
        assert f"{Path(name).name} was not read" in out + err or f"{name}: This is a file" in out
        assert "1 of 1" in out or out == "passed  join_name\n"


def test_a_host_runs_where_it_does_under_grade(hand_in, workbook, shelf):
    reads = "for name in ('mine/prompt.txt', 'mine/.settings', 'servers/toolbox.py'): open(name).close()\n"
    hand_in(workbook / "mine", {"host.py": reads + HOST, "prompt.txt": "", ".settings": ""})
    assert shelf("grade", "--stage", "ask")[0] == 0
    assert states(shelf("check", "ask", "--folder", workbook.parent, "--json")[1]) == {
        workbook.name: ["passed"]
    }


def test_misplaced_work_is_never_marked_as_to_do(hand_in, tmp_path, shelf):
    [(place, answer)] = JOIN.items()
    starter = BY_ID["join_name"].starter.read_text(encoding="utf-8")
    hand_in("loose", {"join_name.py": answer})
    hand_in("renamed", {"02_many_servers/join_name (1).py": answer, "Host.py.txt": HOST})
    hand_in(
        "reset/mine",
        {place: starter, f"backup/{place}": starter, "02_many_servers/earlier/join_name_1.py": answer},
    )
    out = shelf("check", "join_name", "ask", "--folder", tmp_path, "--json")[1]
    assert states(out) == {"loose": ["passed", "to do"], "renamed": ["not run"] * 2, "reset": ["to do"] * 2}
    loose, renamed, reset = (row["problem"] for row in json.loads(out)["learners"])
    assert loose is reset is None and "join_name (1).py was not read" in renamed and "Host.py.txt" in renamed


def test_one_learners_folder_is_not_taken_for_a_class(hand_in, tmp_path, shelf):
    hand_in("mine", JOIN | {"host.py": "raise SystemExit(1)", f"backup/{SPLIT}": ""})
    verdict = {"id": "join_name", "project": "02_many_servers", "passed": True, "message": ""}
    hand_in("", {"projects/README.md": "", "notebooks/conftest.py": "", "shelf/host/host.py": ""})
    for folder in (tmp_path, tmp_path / "mine"):
        status, out, err = shelf("check", "join_name", "--folder", folder, "--json")
        assert (status, json.loads(out), err) == (0, {"exercises": [verdict]}, "")


@pytest.mark.parametrize("name", ["split_name.py", "02_many_servers/split_name (1).py"])
def test_one_learners_misplaced_work_is_pointed_out(hand_in, tmp_path, shelf, name):
    hand_in("mine", JOIN | {name: "def split_name(name): return name"})
    status, _, err = shelf("check", "join_name", "split_name", "--folder", tmp_path)
    assert status == 1 and f"{Path(name)} was not read" in err and "join_name" not in err


def test_a_folder_with_no_work_is_refused(hand_in, tmp_path, shelf):
    hand_in("empty", {"a.zip": ""})
    for folder in (tmp_path, tmp_path / "empty/a.zip"):
        status, out, err = shelf("check", "--folder", folder)
        assert (status, out) == (2, "") and "holds no exercises" in err


def test_what_is_chosen():
    def ids(*which, core=False):
        return [[task.id for task in tasks] for tasks in select_tasks(which, core)]

    assert select_tasks((), False) == (EXERCISES, list(STAGES.values()))
    assert ids("3", core=True) == [["is_hidden", "route"], ["hidden", "hidden-called", "include"]]
    assert ids("route") == [["route"], []]
    assert ids("dead", "ask") == [[], ["ask", "dead"]]
    assert ids(core=True)[1] == [stage.id for stage in STAGES.values() if stage.project < "05"]


def test_the_table_and_the_commonest_mistakes(hand_in, tmp_path, shelf):
    hand_in("a", JOIN | split_name("return name.rpartition('__')[::2]") | {"host.py": HOST})
    hand_in("b", split_name("return tuple(name.rsplit('__', 1))") | {"host.py": ONE_CALL_ONLY})
    hand_in("C", split_name("return (") | {"host.py": STARTER.read_text(encoding="utf-8")})
    hand_in("d", {})
    status, out, err = shelf("check", "02a", "split_name", "parallel", "separator", "--folder", tmp_path)
    assert status == 1 and "4 of 4: " in err
    assert out.splitlines()[:5] == [
        "Learner  Exercises  02  Stages  01  02",
        "a        1 of 2     #x  2 of 2  #   #",
        "b        0 of 2     .x  0 of 2  x   x",
        "C        0 of 2     .x  0 of 2  .   .",
        "d        0 of 2     --  0 of 2  -   -",
    ]
    assert "Not checked:\n  d: No work was found" in out
    assert "mistakes:\n  split_name, 2 learners: a; b\n    You cut at the last" in out
    assert "parallel, 1 learner: b" in out and "separator," not in out and "syntax error" in out


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_untouched_starter_of_0_2_0_is_to_do(hand_in, tmp_path, shelf, newline):
    starter = Path(__file__).with_name("starter_of_0_2_0.txt").read_text(encoding="utf-8")
    hand_in("edited", {"host.py": starter + "raise SystemExit(1)"})
    hand_in("untouched", {"host.py": starter.replace("\n", newline)})
    out = shelf("check", "ask", "--folder", tmp_path, "--json")[1]
    assert states(out) == {"edited": ["failed"], "untouched": ["to do"]}


def test_nobody_fails_a_later_project_that_they_never_began(hand_in, tmp_path, monkeypatch):
    def grade_stage(command, stage, cancelled, workbook):
        passes = (workbook / command[1]).read_text(encoding="utf-8").split()
        return StageVerdict(stage, stage in CORE or stage.id in passes)

    monkeypatch.setattr(hand_ins, "grade_stage", grade_stage)
    hand_in("begun", {"host.py": "none", ".progress.json": '{"version": 1, "begun 06_on_a_leash": true}'})
    hand_in("core", {"host.py": "none"})
    hand_in("no record", {"host.py": "approval"})
    rows = hand_ins.check_class(find_hand_ins(tmp_path), [], list(STAGES.values()))
    assert columns(terminal_table(sorted(rows, key=lambda row: row.hand_in.name))).splitlines() == [
        "Learner    Stages    01           02        03   04  Later    05   06  07  08    09  10  11",
        "begun      24 of 24  ###########  ########  ###  ##  0 of 16  ...  xx  .   ....  ..  ..  ..",
        "core       24 of 24  ###########  ########  ###  ##  0 of 16  ...  ..  .   ....  ..  ..  ..",
        "no record  24 of 24  ###########  ########  ###  ##  1 of 16  #xx  ..  .   ....  ..  ..  ..",
    ]


def test_broken_code_costs_only_its_own_row(hand_in, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(program, "MAX_CPU_SECONDS", 3)
    broken = {
        "loops": "while True: pass",
        "exits": "import os; os._exit(0)",
        "floods": "import os; os.write(2, b'flood' * 10**6); print('flood' * 10**7)",
        "crashes": "import ctypes; ctypes.string_at(0)",
    }
    for name, code in broken.items():
        hand_in(name, {"02_many_servers/join_name.py": code, "host.py": code})
    hand_in("right", JOIN | {"host.py": HOST})
    assert run_command(["check", "join_name", "ask", "list", "--folder", str(tmp_path), "--json"]) == 1
    out, err = capfd.readouterr()
    assert states(out) == {name: ["failed", "failed", "not run"] for name in broken} | {
        "right": ["passed"] * 3
    }
    assert len(err) < 500 and len(out) < 30_000


def test_the_code_gets_no_key_and_changes_no_hand_in(hand_in, tmp_path, shelf, monkeypatch):
    prying = (
        "import os, pathlib\n"
        "assert 'made-up-key' not in os.environ.values()\n"
        "for folder in (pathlib.Path.cwd(), pathlib.Path(__file__).parent):\n"
        "    assert not any((each / '.env').exists() for each in (folder, *folder.parents))\n"
        "    (folder / 'notes.txt').touch()\n"
    )
    files = {name: prying + text for name, text in (JOIN | {"host.py": "import helper\n" + HOST}).items()}
    hand_in("a", files | {"helper.py": "", ".env": ""})
    hand_in("", {".env": ""})
    monkeypatch.chdir(tmp_path)
    for name in ("ANTHROPIC_API_KEY", "SHELF_API_KEY", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "made-up-key")
    before = sorted(tmp_path.rglob("*"))
    status, out, _ = shelf("check", "join_name", "ask", "--folder", ".", "--json")
    assert (status, states(out)) == (0, {"a": ["passed", "passed"]}), out
    assert sorted(tmp_path.rglob("*")) == before


def test_csv(hand_in, tmp_path, shelf):
    hand_in("Núñez, José", JOIN | split_name("return ("))
    for folder in (tmp_path, tmp_path / "Núñez, José"):
        out = shelf("check", "join_name", "split_name", "ask", "--folder", folder, "--csv")[1]
        assert out == (
            '\ufeff"learner","exercises passed","stages passed","join_name","split_name","stage ask",'
            '"mistakes","problem"\r\n'
            '"Núñez, José",1,0,"passed","failed","to do","split_name: It has a syntax error.",""\r\n'
        )


def test_a_wide_name_keeps_its_row_in_line():
    assert columns([("李雷", "a"), ("Name", "b"), ("Al", "c")]) == "李雷  a\nName  b\nAl    c"


def test_a_name_stays_text():
    plain = ['a "b", c;=1', "two\nlines", "本棚", "123_ann", "Anne-Marie", "Trueman"]
    guarded = ["=1+1", "+1", "-a", "@a", " =a", "\t=a", "\n=a", "＝a", "007", "1-2", "1e5", "TRUE"]
    rows = [Row(HandIn(name), [], []) for name in [*plain, *guarded, "\x1b[2J\udcff"]]
    read = csv.DictReader(io.StringIO(csv_table(rows).decode("utf-8-sig"), newline=""))
    assert [row["learner"] for row in read] == [*plain, *(f"'{name}" for name in guarded), r"\x1b[2J\udcff"]
    assert all(name.isprintable() for [name] in terminal_table(rows))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no named pipes in folders")
def test_a_folder_that_cannot_be_copied(hand_in, tmp_path, shelf):
    for name in ("a", "b"):
        hand_in(name, JOIN)
    os.mkfifo(tmp_path / "a/host.py")
    out = shelf("check", "join_name", "--folder", tmp_path, "--json")[1]
    assert states(out) == {"a": ["not run"], "b": ["passed"]} and "could not be checked" in out


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
def test_stopping_the_check_stops_the_hosts(tmp_path):
    pid = tmp_path / "pid"
    code = f"import os, time; os.symlink(str(os.getpid()), {str(pid)!r}); time.sleep(600)"
    create_file(tmp_path / "a/host.py", code.encode())
    with subprocess.Popen([sys.executable, "-m", "shelf", "check", "--folder", tmp_path]) as checking:
        wait_until(pid.is_symlink)
        checking.terminate()
    assert checking.returncode == 130 and not is_running(int(os.readlink(pid)))
