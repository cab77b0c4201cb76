"""The one list of the course: its projects, and its exercises in order."""

from dataclasses import dataclass
from pathlib import Path

from shelf.errors import UsageError
from shelf.paths import lesson_folder
from shelf.text import did_you_mean

PROJECTS = {
    "01_one_client": "One client",
    "02_many_servers": "Many servers",
    "03_curated_shelf": "A curated shelf",
    "04_which_server": "Which server?",
    "05_ask_first": "Ask first",
    "06_on_a_leash": "On a leash",
    "07_crowded_shelf": "A crowded shelf",
    "08_your_own_shelf": "Your own shelf",
}


def number_of(project: str) -> int:
    return int(project[:2])


@dataclass(frozen=True)
class Exercise:
    id: str  # the name of the function that answers it
    notebook: str
    home: str  # the file that holds that function
    minutes: int
    core: bool = False  # part of the three-hour workshop
    raises: tuple[str, ...] = ()  # exceptions, besides ShelfError, that are part of its job

    @property
    def project(self) -> str:
        return next(project for project in PROJECTS if project[:2] == self.notebook[:2])

    @property
    def in_server(self) -> bool:
        return self.home.startswith("servers/")

    @property
    def starter(self) -> Path:
        return lesson_folder("projects") / self.project / "exercises" / f"{self.id}.py"

    @property
    def checks(self) -> Path:
        return self.starter.with_name(f"check_{self.id}.py")

    @property
    def hints(self) -> Path:
        return self.starter.with_name(f"hints_{self.id}.txt")

    def copy_in(self, folder: Path) -> Path:
        """Where a learner's folder keeps this exercise."""
        return folder / self.project / f"{self.id}.py"


EXERCISES = [
    Exercise("caesar", "01_one_client", "servers/cookie_jar.py", 10),
    Exercise("secret_code", "01_one_client", "servers/cookie_jar.py", 10, core=True),
    Exercise("api_tool", "01_one_client", "shelf/host/tool.py", 5),
    Exercise("answer_calls", "01_one_client", "shelf/agent/loop.py", 15, core=True),
    Exercise("run_loop", "01_one_client", "shelf/agent/loop.py", 15),
    Exercise("join_name", "02a_collision", "shelf/host/names.py", 5),
    Exercise("split_name", "02b_namespacing", "shelf/host/names.py", 5, core=True, raises=("ValueError",)),
    Exercise("cleaned", "02b_namespacing", "shelf/host/names.py", 15),
    Exercise("server_half", "02b_namespacing", "shelf/host/names.py", 10),
    Exercise("settle_all", "02c_settle_all", "shelf/host/settle.py", 15, core=True),
    Exercise("change_jar", "03a_curation", "servers/durable_jar.py", 15, raises=("ValueError",)),
    Exercise("is_hidden", "03a_curation", "shelf/host/curation.py", 10, core=True),
    Exercise("route", "03a_curation", "shelf/host/routing.py", 10, core=True),
    Exercise("unmatched", "03b_evals", "shelf/host/curation.py", 5),
    Exercise("registry_key", "04_server_id", "shelf/host/tool.py", 5),
    Exercise("resolve", "04_server_id", "shelf/host/routing.py", 15, core=True),
    Exercise("merge_parameters", "04_server_id", "shelf/host/merged.py", 15),
    Exercise("merge_tools", "04_server_id", "shelf/host/merged.py", 10),
    Exercise("holds", "05_ask_first", "shelf/host/rules.py", 15, raises=("CannotTell",)),
    Exercise("decide", "05_ask_first", "shelf/host/rules.py", 15),
    Exercise("fingerprint", "05_ask_first", "shelf/agent/pins.py", 10),
    Exercise("exhausted", "06_on_a_leash", "shelf/agent/budgets.py", 5),
    Exercise("narrow", "06_on_a_leash", "shelf/agent/delegation.py", 5),
    Exercise("reply_to", "06_on_a_leash", "shelf/host/questions.py", 10),
    Exercise("words", "07_crowded_shelf", "shelf/host/words.py", 10),
    Exercise("deferred", "07_crowded_shelf", "shelf/agent/finding.py", 5),
    Exercise("references", "07_crowded_shelf", "shelf/agent/finding.py", 10),
    Exercise("is_allowed", "08_your_own_shelf", "shelf/agent/approvals.py", 15),
    Exercise("restore_names", "08_your_own_shelf", "shelf/host/schemas.py", 10),
]
BY_ID = {exercise.id: exercise for exercise in EXERCISES}


def _project_called(name: str) -> str | None:
    name = Path(name).name  # a shell completes a folder to projects/02_many_servers/
    return next((p for p in PROJECTS if name in (p, p[:2], str(number_of(p)))), None)


def find_project(name: str) -> str:
    """The project meant by 2, 02 or 02_many_servers."""
    if project := _project_called(name):
        return project
    advice = did_you_mean(name, PROJECTS) or f" They are numbered 1 to {len(PROJECTS)}."
    raise UsageError(f"There is no project '{name}'.{advice}")


def find_exercise(name: str) -> Exercise:
    """The exercise meant by its id or its file."""
    if exercise := BY_ID.get(Path(name).stem):
        return exercise
    if project := _project_called(name):
        ids = ", ".join(exercise.id for exercise in EXERCISES if exercise.project == project)
        raise UsageError(f"'{name}' is a project. Name one of its exercises: {ids}.")
    advice = did_you_mean(name, BY_ID) or f" The exercises are: {', '.join(BY_ID)}."
    raise UsageError(f"There is no exercise '{name}'.{advice}")


def select(names: tuple[str, ...] = (), *, core: bool = False) -> list[Exercise]:
    """The exercises meant by some projects, notebooks and ids, in the course's order. No names means all."""
    chosen: set[Exercise] = set() if names else set(EXERCISES)
    for name in names:
        project = _project_called(name)
        found = [e for e in EXERCISES if e.project == project or name in (e.notebook, e.notebook[:3])]
        if not found and name[:1].isdigit() and Path(name).stem not in BY_ID:
            find_project(name)
        chosen.update(found or [find_exercise(name)])
    if selected := [e for e in EXERCISES if e in chosen and (e.core or not core)]:
        return selected
    ids = ", ".join(exercise.id for exercise in EXERCISES if exercise.core)
    raise UsageError(f"None of those is in the core, which is: {ids}.")
