"""The order of the pages, and the course map. Both come from course.toml."""

import re
from collections.abc import Iterator
from pathlib import Path

from shelf.workbook.course import CORE_LESSONS, CORE_PROJECTS, COURSE, EXERCISES, PROJECTS
from shelf.workbook.notebooks import visible_cells
from shelf.workbook.stages import STAGES
from website import ROOT

MAP = ROOT / "map.md"  # there is no such file: `course_map` gives its text
OWN_HOST = ROOT / "projects/your_own_host/README.md"
WHOLE_HOST = OWN_HOST.with_name("whole_host.py")
PARTS = {"The core": CORE_PROJECTS, "Going further": [id for id in PROJECTS if id not in CORE_PROJECTS]}


def readme(project: str) -> Path:
    return ROOT / "projects" / project / "README.md"


def notebooks(project: str) -> list[Path]:
    [entry] = (entry for entry in COURSE["project"] if entry["id"] == project)
    return [ROOT / "notebooks" / f"{notebook['id']}.ipynb" for notebook in entry["notebook"]]


def core_notebooks() -> list[Path]:
    return [notebook for project in CORE_PROJECTS for notebook in notebooks(project)]


def manual() -> list[Path]:
    """Every page of docs/: its README, the pages in the order that this names them, and then the rest."""
    index = ROOT / "docs/README.md"
    text = index.read_text(encoding="utf-8-sig") if index.exists() else ""
    named = [index.name, *re.findall(r"\]\(([\w-]+\.md)", text)]
    pages = sorted(ROOT.glob("docs/*.md"))
    return sorted(pages, key=lambda page: named.index(page.name) if page.name in named else len(named))


def contents(page: Path) -> dict[str, list[Path]]:
    """The pages below this one in the sidebar, by caption. "Next" and "Previous" follow the same order."""
    if page == ROOT / "README.md":
        parts = {caption: [readme(id) for id in projects] for caption, projects in PARTS.items()}
        return {"": [MAP, OWN_HOST, WHOLE_HOST], **parts, "The manual": manual()}
    return {"": notebooks(page.parent.name)} if page in map(readme, PROJECTS) else {}


def course_map() -> str:
    lines = [
        "# Course map\n",
        f"Each lesson teaches some stages, which you add to {_link('your own host', OWN_HOST)}.",
        "The minutes are estimates for both. Side trips and exercises are optional.",
        'The <a href="handout.html">handout</a> has the commands and the commonest errors on one page.\n',
    ]
    for caption, projects in PARTS.items():
        lines.append(f"## {caption}")
        for project in projects:
            lines += _project_lines(project)
    return "\n".join(lines)


def _project_lines(project: str) -> Iterator[str]:
    yield f"### {_link(f'{project[:2]} · {PROJECTS[project]}', readme(project))}"
    yield "| Lesson | Minutes | Stages |\n|---|---|---|"
    is_core = project in CORE_PROJECTS
    for notebook in notebooks(project):
        title, _, opening = visible_cells(notebook)[0]["source"].partition("\n")
        lesson = _link(title.removeprefix("# "), notebook)
        if is_core:
            lesson += f' <a class="slides" href="slides/{notebook.stem}.html">Slides</a>'
        stages = [stage for stage in STAGES.values() if stage.lesson == notebook.stem]
        reading = re.search(r"About (\d+) minutes", opening)
        minutes = int(reading[1]) + sum(stage.minutes for stage in stages) if reading else ""
        is_side_trip = is_core and notebook.stem not in CORE_LESSONS
        ids = "A side trip" if is_side_trip else " ".join(f"`{stage.id}`" for stage in stages)
        yield f"| {lesson} | {minutes} | {ids} |"
    if exercises := [_link(f"`{e.id}`", e.starter) for e in EXERCISES if e.project == project]:
        yield f"\nExercises: {', '.join(exercises)}."
    yield ""


def _link(text: str, path: Path) -> str:
    return f"[{text}]({path.relative_to(ROOT).as_posix()})"
