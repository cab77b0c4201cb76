"""The course, as course.toml lists it: projects, their notebooks, and exercises."""

import ast
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from shelf.errors import ShelfError, UsageError
from shelf.paths import LESSONS, PACKAGE, lesson_folder
from shelf.text import did_you_mean

COURSE_FILE = Path(__file__).with_name("course.toml")


def number_of(project: str) -> int:
    return int(project[:2])


@dataclass(frozen=True)
class Exercise:
    """An entry of course.toml, which says what the fields mean."""

    project: str
    notebook: str
    id: str
    home: str
    minutes: int
    core: bool = False
    side_trip: bool = False
    raises: list[str] = field(default_factory=list, hash=False)

    @property
    def in_server(self) -> bool:
        return self.home.startswith("servers/")

    @property
    def part_of(self) -> str:
        """What holds the finished function, in words for a learner."""
        if self.in_server:
            return "a toy server"
        return "the workbook only" if self.home.startswith("shelf/workbook/") else "the finished host"

    @property
    def home_file(self) -> Path:
        return (LESSONS if self.in_server else PACKAGE.parent) / self.home

    @property
    def starter(self) -> Path:
        return lesson_folder("projects") / self.project / "exercises" / f"{self.id}.py"

    @property
    def checks(self) -> Path:
        return self.starter.with_name(f"check_{self.id}.py")

    @property
    def hints(self) -> list[str]:
        """The paragraphs of HINTS in its checks. They are read, not run, since some checks import an SDK."""
        for node in ast.parse(self.checks.read_bytes()).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "HINTS":
                return str(ast.literal_eval(node.value)).strip().split("\n\n")
        raise ShelfError(f"{self.checks} has no HINTS.")

    def copy_in(self, folder: Path) -> Path:
        """Where a learner's folder keeps this exercise."""
        return folder / self.project / f"{self.id}.py"


COURSE = tomllib.loads(COURSE_FILE.read_text(encoding="utf-8"))
PROJECTS: dict[str, str] = {project["id"]: project["title"] for project in COURSE["project"]}
CORE_PROJECTS: list[str] = [project["id"] for project in COURSE["project"] if project.get("core")]
_ENTRIES = [(project, notebook) for project in COURSE["project"] for notebook in project["notebook"]]
NOTEBOOKS: list[str] = [notebook["id"] for _, notebook in _ENTRIES]
CORE_LESSONS: list[str] = [  # the route through the core, which leaves out its side trips
    notebook["id"] for project, notebook in _ENTRIES if project.get("core") and not notebook.get("side_trip")
]
EXERCISES = [
    Exercise(project["id"], notebook["id"], **exercise)
    for project, notebook in _ENTRIES
    for exercise in notebook.get("exercises", [])
]
BY_ID = {exercise.id: exercise for exercise in EXERCISES}


def project_called(name: str, among: Iterable[str] = PROJECTS) -> str | None:
    name = Path(name).name  # a shell completes a folder to projects/02_many_servers/
    return next((id for id in among if name in (id, id[:2], id[:2].lstrip("0"))), None)


def find_project(name: str) -> str:
    """The project meant by 2, 02 or 02_many_servers."""
    if project := project_called(name):
        return project
    folders = [main.parent.name for main in lesson_folder("projects").glob("*/main.py")]
    if unlisted := project_called(name, folders):
        raise UsageError(f"projects/{unlisted} is not in the course. Add a [[project]] to {COURSE_FILE}.")
    advice = did_you_mean(name, PROJECTS) or f" They are numbered 1 to {len(PROJECTS)}."
    raise UsageError(f"There is no project '{name}'.{advice}")


def find_exercise(name: str) -> Exercise:
    """The exercise meant by its id or its file."""
    if exercise := BY_ID.get(Path(name).stem):
        return exercise
    if project := project_called(name):
        ids = ", ".join(exercise.id for exercise in EXERCISES if exercise.project == project)
        raise UsageError(f"'{name}' is a project. Name one of its exercises: {ids}.")
    advice = did_you_mean(name, BY_ID) or f" The exercises are: {', '.join(BY_ID)}."
    raise UsageError(f"There is no exercise '{name}'.{advice}")


def select(names: tuple[str, ...] = (), *, core: bool = False) -> list[Exercise]:
    """The exercises meant by some projects, notebooks and ids, in the course's order. No names means all."""
    chosen = {exercise for name in names for exercise in _exercises_called(name)} if names else EXERCISES
    if selected := [e for e in EXERCISES if e in chosen and (e.core or not core)]:
        return selected
    ids = ", ".join(exercise.id for exercise in EXERCISES if exercise.core)
    raise UsageError(f"None of those is in the core, which is: {ids}.")


def _exercises_called(name: str) -> list[Exercise]:
    if notebooks := [notebook for notebook in NOTEBOOKS if name in (notebook, notebook[:3])]:
        found = [exercise for exercise in EXERCISES if exercise.notebook in notebooks]
    elif Path(name).name[:1].isdigit():
        project = find_project(name)
        found = [exercise for exercise in EXERCISES if exercise.project == project]
    else:
        return [find_exercise(name)]
    if not found:
        raise UsageError(f"{name} has no exercises.")
    return found
