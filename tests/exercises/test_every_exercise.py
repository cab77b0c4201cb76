"""The proof that each exercise can be failed and passed, and that its checks explain."""

import pytest

from shelf.paths import lesson_folder
from shelf.workbook.course import EXERCISES, PROJECTS
from shelf.workbook.exercises.loading import solution

every_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.id)


@every_exercise
def test_the_starter_fails(exercise, checker):
    assert checker.check(exercise, exercise.starter).state == "to do"


@every_exercise
def test_the_hosts_function_passes(exercise, checker):
    verdict = checker.check(exercise, None)
    assert verdict.passed, verdict.message


@every_exercise
def test_the_solution_passes_when_pasted_into_the_starter(exercise, checker, write):
    assert len(solution(exercise).splitlines()) < 30
    verdict = checker.check(exercise, write(exercise.id, solution(exercise)))
    assert verdict.passed, verdict.message


@every_exercise
def test_another_right_answer_passes(exercise, checker, write):
    verdict = checker.check(exercise, write(exercise.id))
    assert verdict.passed, verdict.message


@every_exercise
def test_each_wrong_answer_gets_its_own_explanation(exercise, checker, write, answers):
    wrong = answers(exercise.id)["WRONG_ANSWERS"]
    assert len(wrong) >= 2
    for words, code in wrong.items():
        verdict = checker.check(exercise, write(exercise.id, code))
        assert verdict.state == "failed", words
        assert [said for said in wrong if said in verdict.message] == [words], verdict.message


@every_exercise
def test_it_is_small_and_has_hints(exercise):
    starter = exercise.starter.read_text(encoding="ascii")  # so that no editor's encoding can spoil it
    assert len(starter.splitlines()) < 30
    assert 5 <= exercise.minutes <= 15
    assert len(exercise.hints) >= 2


def test_course_toml_lists_every_file_and_each_project_has_an_exercise():
    files = {path for path in lesson_folder("projects").glob("*/exercises/*.*") if path.name[0] != "."}
    assert files == {path for e in EXERCISES for path in (e.starter, e.checks)}
    assert list(dict.fromkeys(exercise.project for exercise in EXERCISES)) == list(PROJECTS)
