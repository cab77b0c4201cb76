"""The stages of the learner's own host, and the host as it stands after each.

The grader tests a program from the outside. `grading` runs each stage's script (`core`, `later`), which is
made of `steps`, in a `trial`. That plays the model and the person, and holds the `program` and its `servers`.
Those live in the grader too: what the program starts is a `relay` to one. `oauth` puts a sign-in before one.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shelf.errors import UsageError
from shelf.files import create_file
from shelf.paths import lesson_folder
from shelf.text import did_you_mean
from shelf.workbook.course import CORE_PROJECTS, COURSE, find_project

TRACK = lesson_folder("projects") / "your_own_host"
STARTER = TRACK / "starter.py"
SOLUTIONS = Path(__file__).with_name("solutions.txt")
MARK = "#:"


@dataclass(frozen=True)
class Stage:
    """An entry of course.toml, which says what the fields mean."""

    id: str
    project: str
    title: str
    minutes: int
    lesson: str
    hints: list[str] = field(hash=False)
    needs: list[str] = field(default_factory=list, hash=False)


STAGES = {entry["id"]: Stage(**entry) for entry in COURSE["stage"]}
CORE = [stage for stage in STAGES.values() if stage.project in CORE_PROJECTS]


def select_stages(names: Sequence[str]) -> list[Stage]:
    """The stages meant by some ids and projects, in the course's order. No names means all."""
    chosen: set[Stage] = set()
    for name in names:
        project = find_project(name) if name[:1].isdigit() else None
        found = [stage for stage in STAGES.values() if stage.id == name or stage.project == project]
        if not found:
            advice = did_you_mean(name, STAGES) or f" The stages are: {', '.join(STAGES)}."
            raise UsageError(f"There is no stage {'in project ' if project else ''}'{name}'.{advice}")
        chosen.update(found)
    return [stage for stage in STAGES.values() if stage in chosen or not names]


def start_host(path: Path) -> bool:
    """Copy the starter there, with a config beside it. A file that is there already is left alone."""
    create_file(path.with_name("mcp.json"), (TRACK / "mcp.json").read_bytes())
    return create_file(path, STARTER.read_bytes())


def stages_up_to(last: Stage) -> list[Stage]:
    """A stage, the earlier ones of the core and of its own project, and those that they need."""
    order = list(STAGES.values())
    earlier = order[: order.index(last) + 1]
    return with_needs([stage for stage in earlier if stage in CORE or stage.project == last.project])


def with_needs(stages: Collection[Stage]) -> list[Stage]:
    """These stages, and those of other projects that they need, in the course's order."""
    needed = {id for stage in stages for id in stage.needs}
    return [stage for stage in STAGES.values() if stage in stages or stage.id in needed]


def solution_lines(stages: Collection[Stage]) -> list[tuple[str, Stage | None]]:
    """Each line of a host for these stages, with the stage that it is there for. None is the starter's.

    In solutions.txt, `#: dead -sleeping` starts lines for a host that has `dead` and not `sleeping`,
    and `#: link|question` for one that has either.
    """
    ids = [stage.id for stage in STAGES.values() if stage in stages]
    lines: list[tuple[str, Stage | None]] = []
    for line in SOLUTIONS.read_text(encoding="utf-8").splitlines():
        if line.startswith(MARK):
            terms = line.removeprefix(MARK).split()
            met = [next((id for id in ids if id in term.lstrip("-").split("|")), None) for term in terms]
            is_wanted = all(bool(id) != term.startswith("-") for id, term in zip(met, terms, strict=True))
            latest = next((STAGES[id] for id in reversed(ids) if id in met), None)
        elif is_wanted:
            lines.append((line, latest))
    return lines
