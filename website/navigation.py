"""The order of the pages, and the course map. Both come from course.toml and the README."""

import re
from collections.abc import Iterator
from pathlib import Path

from shelf.workbook.course import COURSE, EXERCISES, PROJECTS
from shelf.workbook.notebooks import visible_cells
from website import ROOT

MAP = ROOT / "map.md"  # there is no such file: `course_map` gives its text
OWN_HOST = ROOT / "projects/your_own_host/README.md"
CORE = [id for id in PROJECTS if any(exercise.core for exercise in EXERCISES if exercise.project == id)]
PARTS = {"The core": CORE, "Going further": [id for id in PROJECTS if id not in CORE]}


def readme(project: str) -> Path:
    return ROOT / "projects" / project / "README.md"


def notebooks(project: str) -> list[Path]:
    [entry] = (entry for entry in COURSE["project"] if entry["id"] == project)
    return [ROOT / "notebooks" / f"{notebook['id']}.ipynb" for notebook in entry["notebook"]]


def core_notebooks() -> list[Path]:
    return [notebook for project in CORE for notebook in notebooks(project)]


def manual() -> list[Path]:
    """The pages in the README's table, and then any that it leaves out."""
    text = (ROOT / "README.md").read_text(encoding="utf-8-sig")
    listed = [ROOT / name for name in re.findall(r"^\| \[.+?\]\(([^)#]+\.md)\)", text, re.MULTILINE)]
    pages = dict.fromkeys([*listed, *sorted(ROOT.glob("docs/*.md"))])
    return [page for page in pages if not page.is_relative_to(ROOT / "projects")]


def contents(page: Path) -> dict[str, list[Path]]:
    """The pages below this one in the sidebar, by caption. "Next" and "Previous" follow the same order."""
    if page == ROOT / "README.md":
        parts = {caption: [readme(id) for id in projects] for caption, projects in PARTS.items()}
        return {"": [MAP, OWN_HOST], **parts, "The manual": manual()}
    return {"": notebooks(page.parent.name)} if page in map(readme, PROJECTS) else {}


def course_map() -> str:
    lines = ["# Course map", "", 'The core fits on a <a href="handout.html">one-page handout</a>.', ""]
    for caption, projects in PARTS.items():
        lines.append(f"## {caption}")
        for project in projects:
            lines += _project_lines(project)
    return "\n".join(lines)


def _project_lines(project: str) -> Iterator[str]:
    yield f"### {_link(f'{project[:2]} · {PROJECTS[project]}', readme(project))}"
    yield "| Lesson | Minutes | Exercises |\n|---|---|---|"
    for notebook in notebooks(project):
        title, _, opening = visible_cells(notebook)[0]["source"].partition("\n")
        lesson = _link(title.removeprefix("# "), notebook)
        if project in CORE:
            lesson += f' <a class="slides" href="slides/{notebook.stem}.html">Slides</a>'
        minutes = re.search(r"About (\d+) minutes", opening)
        exercises = (_link(f"`{e.id}`", e.starter) for e in EXERCISES if e.notebook == notebook.stem)
        yield f"| {lesson} | {minutes[1] if minutes else ''} | {' '.join(exercises)} |"
    if stages := [f"`{stage['id']}`" for stage in COURSE["stage"] if stage["project"] == project]:
        yield f"\nThen, in {_link('your own host', OWN_HOST)}: {', '.join(stages)}."
    yield ""


def _link(text: str, path: Path) -> str:
    return f"[{text}]({path.relative_to(ROOT).as_posix()})"
