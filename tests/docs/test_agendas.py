"""The agendas in docs/instructors.md follow the route, by the course's own minutes."""

import ast
import re

import pytest

from shelf.paths import PACKAGE
from shelf.workbook.course import CORE_LESSONS
from shelf.workbook.notebooks import visible_cells
from shelf.workbook.stages import CORE, STAGES, STARTER, solution_lines, stages_up_to

ROOT = PACKAGE.parent
GUIDE = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
AGENDA = re.compile(r"^### [^\n]*\((\d+) minutes\)\n(.*?)(?=^#)", re.MULTILINE | re.DOTALL)
ROW = re.compile(r"^\| (\d+:\d\d) \| (\d+) \| (.*?) \|(?: `(.+)`)? \|$", re.MULTILINE)
AGENDAS = {int(total): ROW.findall(text) for total, text in AGENDA.findall(GUIDE)}
PLAIN_PYTHON = {"Any", "suppress"}  # for annotations, and short for a try and an except
each_agenda = pytest.mark.parametrize("total", [90, 180, 480])


def lesson_text(lesson):
    return "\n".join(cell["source"] for cell in visible_cells(ROOT / f"notebooks/{lesson}.ipynb"))


def taught_in(what):
    """A row's lesson, if it has one, and its stages."""
    if not what.startswith("`"):
        return None, []
    lesson, *ends = re.findall(r"`(.+?)`", what)
    return lesson, CORE[CORE.index(STAGES[ends[0]]) : CORE.index(STAGES[ends[-1]]) + 1] if ends else []


def library_names(source):
    """What a program's statements use from modules, such as TaskGroup. Annotations don't count."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
    nodes = list(ast.walk(tree))
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    names = {node.id for node in nodes if isinstance(node, ast.Name)} & imported
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    return names | {node.attr for node in attributes if ast.unparse(node.value) in imported - {"types"}}


@each_agenda
def test_the_minutes_are_the_courses_own_and_add_up_with_a_fifth_to_spare(total):
    elapsed = work = spare = 0
    for start, minutes, what, _ in AGENDAS[total]:
        assert start == f"{elapsed // 60}:{elapsed % 60:02}"
        elapsed += int(minutes)
        spare += int(minutes) * (what == "Spare")
        lesson, stages = taught_in(what)
        if lesson:
            reading = int(re.search(r"About (\d+) minutes", lesson_text(lesson))[1])
            assert int(minutes) == reading + sum(stage.minutes for stage in stages), what
            work += int(minutes)
    assert elapsed == total and spare >= work / 5 > 0


@each_agenda
def test_each_catch_up_host_uses_only_what_has_been_taught(total):
    lessons, stages = [], []
    known = library_names(STARTER.read_text(encoding="utf-8")) | PLAIN_PYTHON
    for _, _, what, catch_up in AGENDAS[total]:
        lesson, added = taught_in(what)
        if lesson:
            lessons.append(lesson)
            stages += added
            known |= set(re.findall(r"\w+", lesson_text(lesson)))
            assert {stage.lesson for stage in added} <= {lesson}, what
            assert stages_up_to(STAGES[catch_up]) == stages, what
            assert library_names("\n".join(line for line, _ in solution_lines(stages))) - known == set(), what
    assert lessons and lessons == CORE_LESSONS[: len(lessons)]
