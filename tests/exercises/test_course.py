import re

import pytest

from shelf.paths import lesson_folder
from shelf.workbook import course
from shelf.workbook.stages import CORE, STAGES


def test_course_toml_lists_every_project_and_notebook():
    assert set(course.PROJECTS) == {p.parent.name for p in lesson_folder("projects").glob("[0-9]*/main.py")}
    assert sorted(course.NOTEBOOKS) == sorted(p.stem for p in lesson_folder("notebooks").glob("*.ipynb"))
    assert len(course.BY_ID) == len(course.EXERCISES)


def test_a_project_that_is_not_listed_gets_a_message(tmp_path, workbook, shelf, monkeypatch):
    (tmp_path / "projects/98_new").mkdir(parents=True)
    (tmp_path / "projects/98_new/main.py").touch()
    monkeypatch.setattr(course, "lesson_folder", lambda name: tmp_path / name)
    for words in (["run", "98"], ["check", "98_new"]):
        status, _, err = shelf(*words)
        assert status == 2 and "projects/98_new is not in the course" in err and "course.toml" in err


def test_a_notebook_with_no_exercises_says_so(workbook, shelf):
    assert shelf("check", "00_async") == (2, "", "00_async has no exercises.\n")


@pytest.mark.parametrize("project", course.PROJECTS)
def test_a_readme_gives_the_lessons_own_minutes(project):
    readme = lesson_folder("projects") / project / "README.md"
    opening = re.search(r"About \d+ minutes: (.*?)\. ", readme.read_text(encoding="utf-8"))[1]
    on_the_route = course.CORE_LESSONS if project in course.CORE_PROJECTS else [project]
    lessons = [lesson_folder("notebooks") / f"{id}.ipynb" for id in on_the_route if id[:2] == project[:2]]
    parts = {
        "notebook": sum(map(stated_minutes, lessons)),
        "exercise": sum(e.minutes for e in course.EXERCISES if e.project == project and not e.side_trip),
        "own host": sum(stage.minutes for stage in STAGES.values() if stage.project == project),
    }
    for part, minutes in parts.items():
        stated = re.search(rf"(\d+) for [a-z ]*{part}", opening)
        if part == "exercise" and not stated:  # they are optional
            continue
        rounded = 5 * round(minutes / 5)
        assert (int(stated[1]) if stated else 0) == rounded, f"{readme} should say {rounded} for the {part}"
    assert stated_minutes(readme) == sum(map(int, re.findall(r"(\d+) (?!more)", opening)))


@pytest.mark.parametrize("project", course.PROJECTS)
def test_a_readme_ends_with_questions_and_folded_answers(project):
    readme = (lesson_folder("projects") / project / "README.md").read_text(encoding="utf-8")
    before, *questions = re.split(r"(?m)^\*\*\d\.\*\* ", readme.partition("\n## Questions\n")[2])
    assert 3 <= len(questions) <= 5 and not before.strip()
    # Without the blank lines, what is inside is not read as Markdown.
    form = r".+\?.*\n\n<details><summary>Answer</summary>\n\n.+\n\n</details>\s*"
    assert [question for question in questions if not re.fullmatch(form, question, re.DOTALL)] == []


def test_the_core_takes_at_most_six_hours():
    lessons = {lesson_folder("notebooks") / f"{stage.lesson}.ipynb" for stage in CORE}
    assert sum(map(stated_minutes, lessons)) + sum(stage.minutes for stage in CORE) <= 6 * 60


@pytest.mark.parametrize("project", [id for id in course.PROJECTS if id not in course.CORE_PROJECTS])
def test_a_later_project_takes_at_most_75_minutes(project):
    lesson = stated_minutes(lesson_folder("notebooks") / f"{project}.ipynb")
    assert lesson + sum(stage.minutes for stage in STAGES.values() if stage.project == project) <= 75


def stated_minutes(path):
    return int(re.search(r"About (\d+) minutes", path.read_text(encoding="utf-8"))[1])
