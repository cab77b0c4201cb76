import json

import pytest

from shelf.workbook.course import BY_ID, EXERCISES
from shelf.workbook.exercises import check

WRONG = "return tuple(name.split('__'))"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_check_copies_the_starter_and_never_overwrites(workbook, shelf, monkeypatch):
    monkeypatch.chdir(workbook / "projects" / "01_one_client")
    status, out, _ = shelf("check", "split_name")
    copy = workbook / "mine" / "02_many_servers" / "split_name.py"
    assert status == 1 and "split_name.py" in out
    assert copy.read_bytes() == BY_ID["split_name"].starter.read_bytes()
    copy.write_bytes(b"# mine")
    shelf("check", "2")
    assert copy.read_bytes() == b"# mine"


def test_a_failure_shows_the_input_both_values_and_the_mistake(workbook, shelf, write):
    write("split_name", WRONG)
    status, out, _ = shelf("check", "2")
    assert status == 1
    for part in ("split_name('toolbox__do__thing')", "gave ('toolbox', 'do', 'thing')", "cuts at every"):
        assert part in out
    assert "expected ('toolbox', 'do__thing')" in out and "shelf hint split_name" in out


def test_json_survives_prints_and_broken_files(workbook, shelf, write):
    write("split_name", after="print('noise')")
    write("join_name", "return (")
    status, out, _ = shelf("check", "02", "--json")
    rows = json.loads(out)["exercises"]
    assert status == 1
    assert all(list(row) == ["id", "project", "passed", "message"] for row in rows)
    assert [row["id"] for row in rows if row["passed"]] == ["split_name"]
    assert [row["id"] for row in rows if "noise" in row["message"]] == ["split_name"]


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        (["02_many_servers", "--core"], [e.id for e in EXERCISES if e.core and e.project[:2] == "02"]),
        (
            ["03b", "mine/01_one_client/caesar.py"],
            ["caesar", *(e.id for e in EXERCISES if e.notebook == "03b_evals")],
        ),
        ([], [exercise.id for exercise in EXERCISES]),
    ],
)
def test_choosing_exercises(workbook, shelf, words, ids):
    assert [row["id"] for row in json.loads(shelf("check", *words, "--json")[1])["exercises"]] == ids


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check", "spilt_name"], "Did you mean 'split_name'?"),
        (["hint", "setle_all"], "Did you mean 'settle_all'?"),
        (["hint", "colision"], "Did you mean 'collision'?"),
        (["reset", "ask"], "Only an exercise can be reset"),
        (["solution", "2"], "join_name, split_name"),
        (["check", "99"], "are numbered 1 to"),
        (["run", "0"], "are numbered 1 to"),
        (["check", "5", "--core"], "secret_code"),
        (["check", "--watch", "--solutions"], "Choose one"),
        (["check", "--folder", "nowhere"], "holds no exercises"),
        (["check", "--csv"], "goes with --folder"),
        (["solution"], "name one"),
        (["reset"], "name one"),
    ],
)
def test_wrong_use(workbook, shelf, words, said):
    status, out, err = shelf(*words)
    assert (status, out) == (2, "") and said in err


def test_outside_a_workbook(tmp_path, shelf, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "shelf init" in shelf()[1]
    assert "shelf init" in shelf("check")[2]
    assert shelf("check", "2", "--solutions")[0] == 0
    assert "name.partition(" in shelf("solution", "split_name")[1]
    assert not snapshot(tmp_path)


def test_solved_exercises_are_an_aside(workbook, shelf, write):
    assert "exercises. 0 of " in shelf()[1]
    assert not (workbook / "mine").exists()
    write("join_name")
    assert shelf("check", "join_name")[0] == 0
    out = shelf()[1]
    assert "exercises. 1 of " in out and "check split_name" in out and "Next, the stage ask" in out
    assert "for ask" in shelf("hint")[1]
    write("join_name", "return tool")  # broken since it was last checked
    out = shelf()[1]
    assert "exercises. 0 of " in out and "check join_name" in out


def test_the_pieces_of_connect_are_not_passed_off_as_the_finished_hosts(shelf):
    assert "part of the workbook only" in shelf("solution", "own_connection")[1]
    assert "part of the finished host" in shelf("solution", "route")[1]


def test_hints_come_one_at_a_time(workbook, shelf):
    shelf("check", "split_name")
    first, _, third, fourth = (shelf("hint")[1] for _ in range(4))
    assert "Hint 1 of 3 for split_name" in first and "partition" not in first
    assert "partition" in third and "shelf solution split_name" in third and fourth == third


def test_reset_keeps_every_attempt(workbook, shelf, write):
    attempts = []
    for body in (WRONG, "return 1", "return 2"):
        copy = write("split_name", body)
        attempts.append(copy.read_bytes())
        assert shelf("reset", "split_name")[0] == 0
    shelf("reset", "split_name")
    assert copy.read_bytes() == BY_ID["split_name"].starter.read_bytes()
    assert sorted(snapshot(copy.parent / "earlier").values()) == sorted(attempts)


def test_grading_writes_nothing_and_trusts_no_stored_verdict(workbook, shelf, write, monkeypatch):
    write("split_name")
    write("settle_all", "return {}")
    shelf("check", "2", "--core")
    state = workbook / "mine" / ".progress.json"
    state.write_bytes(state.read_bytes().replace(b"false", b"true"))
    before = snapshot(workbook)
    monkeypatch.chdir(workbook.parent)
    status, out, _ = shelf("check", "--core", "--json", "--folder", f"{workbook.name}/mine")
    assert status == 1
    assert [row["id"] for row in json.loads(out)["exercises"] if row["passed"]] == ["split_name"]
    assert snapshot(workbook) == before


def test_stored_progress_that_is_newer_or_broken(workbook, shelf, write):
    state = write("split_name").parents[1] / ".progress.json"
    state.write_bytes(b'{"version": 2}')
    status, _, err = shelf("check", "split_name")
    assert status == 1 and "newer" in err and state.read_bytes() == b'{"version": 2}'
    state.write_bytes(b'{"vers')
    assert shelf("check", "split_name")[0] == 0


def test_checking_from_a_notebook(workbook, write, capsys, monkeypatch):
    monkeypatch.chdir(workbook / "notebooks")
    write("split_name", WRONG)
    check("split_name")
    assert "cuts at every" in capsys.readouterr().out
    write("split_name")
    check("split_name")
    assert capsys.readouterr().out.startswith("passed")
    check("spilt_name")
    assert "Did you mean" in capsys.readouterr().out


@pytest.mark.parametrize("junk", [None, True, -5, 1e999, "two", [], ["x"], {}, {"x": []}], ids=repr)
def test_a_wrong_type_anywhere_in_stored_progress(workbook, shelf, write, junk):
    state = write("split_name", WRONG).parents[1] / ".progress.json"
    shelf("check", "split_name")
    shelf("hint")
    good = json.loads(state.read_bytes())
    inside = {"verdict split_name": dict.fromkeys(good["verdict split_name"], junk)}
    damaged = [junk, *(good | {key: junk} for key in good)]
    for stored in damaged if junk is True else [*damaged, good | inside]:
        state.write_text(json.dumps(stored), encoding="utf-8")
        status, out, _ = shelf()
        assert status == 0 and "exercises. 0 of " in out
        assert "Hint 1 of 3" in shelf("hint", "split_name")[1]


def test_an_answer_written_into_a_clones_starter_counts(workbook, shelf, write, monkeypatch):
    solved = write("split_name")
    monkeypatch.setattr(type(BY_ID["split_name"]), "starter", property(lambda _: solved))
    monkeypatch.setattr(type(BY_ID["split_name"]), "checks", property(lambda _: solved))
    assert shelf("check", "split_name")[0] == 0


def test_side_trips_come_last_and_still_count(workbook, shelf, write):
    assert "secret_code.py and save" in shelf("check", "1")[1]
    assert "optional side trip" in shelf("check", "caesar")[1] and "for caesar" in shelf("hint")[1]
    assert "check secret_code" in shelf()[1]
    for exercise in EXERCISES:
        if exercise.project == "01_one_client" and not exercise.side_trip:
            write(exercise.id)
    status, out, _ = shelf("check", "1")
    assert status == 1 and "to do   caesar (optional)" in out and out.endswith("shelf check join_name\n")
    for exercise in EXERCISES:
        if not exercise.side_trip:
            write(exercise.id)
    assert "check caesar" in shelf()[1]


def test_no_notebook_is_skipped_for_having_only_side_trips():
    assert {e.notebook for e in EXERCISES} == {e.notebook for e in EXERCISES if not e.side_trip}
    assert not [e.id for e in EXERCISES if e.core and e.side_trip]
