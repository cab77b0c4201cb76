"""What the learner reads about their progress and their exercises, on a terminal or in a notebook."""

import os
import textwrap
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from shelf.text import shelf_command
from shelf.workbook.course import CORE_LESSONS, CORE_PROJECTS, EXERCISES, PROJECTS, Exercise, number_of
from shelf.workbook.exercises.checking import NOT_BEGUN, ExerciseVerdict
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.stages import CORE, STAGES, Stage

OWN_CHAT = "python", "mine/host.py", "mine/mcp.json"


def short_path(path: Path, start: Path | None = None) -> str:
    """With forward slashes, which work on Windows too, so that a lesson prints the same everywhere."""
    shortest = str(path)
    with suppress(ValueError):  # on another Windows drive
        shortest = min(os.path.relpath(path, start), shortest, key=len)
    return shortest.replace(os.sep, "/")


def explanation(verdict: ExerciseVerdict) -> str:
    printed = f"Your file printed: {verdict.printed!r}" if verdict.printed else ""
    return "\n".join(filter(None, [verdict.message, printed]))


def verdict_lines(verdict: ExerciseVerdict) -> str:
    heading = f"{verdict.state:<7} {verdict.exercise.id}"
    if verdict.exercise.side_trip and not verdict.passed:
        heading += " (optional)"
    if verdict.message in NOT_BEGUN or not explanation(verdict):
        return heading
    return f"{heading}\n{textwrap.indent(explanation(verdict), ' ' * 8)}"


def listing(verdicts: Sequence[ExerciseVerdict]) -> str:
    if len(verdicts) == 1:
        return verdict_lines(verdicts[0])
    lines = []
    for project in dict.fromkeys(verdict.exercise.project for verdict in verdicts):
        own = [verdict_lines(verdict) for verdict in verdicts if verdict.exercise.project == project]
        lines += [project, textwrap.indent("\n".join(own), "  ")]
    return "\n".join([*lines, "", f"{sum(v.passed for v in verdicts)} of {len(verdicts)} passed."])


def what_to_edit(verdict: ExerciseVerdict, relative_to: Path | None = None) -> str:
    assert verdict.file
    exercise, path = verdict.exercise, short_path(verdict.file, relative_to)
    lines = [f"Edit {path} and save it."]
    if verdict.state == "to do":
        when = f"about {exercise.minutes} minutes, after the notebook {exercise.notebook}"
        lines += [f"The task is at the top: {when}."]
    if exercise.side_trip:
        lines += [f"This is an optional side trip. For the next step without it: {shelf_command()}"]
    return "\n".join([*lines, f"For a hint: {shelf_command('hint', exercise.id)}"])


def report(
    verdicts: Sequence[ExerciseVerdict],
    progress: Progress,
    route: Sequence[Exercise] = EXERCISES,
    relative_to: Path | None = None,
) -> str:
    """The verdicts, and the one thing to do next: among them, or else further along `route`."""
    by_exercise = {verdict.exercise: verdict for verdict in verdicts}
    focus, upcoming = progress.upcoming(list(by_exercise)), progress.upcoming(route)
    # With the rest passed, a side trip that the learner has not begun must not hold them up.
    is_skipped = focus and focus.side_trip and by_exercise[focus].state == "to do" and focus != upcoming
    if focus and not (is_skipped and any(verdict.passed for verdict in verdicts)):
        return f"{listing(verdicts)}\n\n{what_to_edit(by_exercise[focus], relative_to)}"
    return f"{listing(verdicts)}\n\n{after_passing(verdicts[-1].exercise, upcoming)}"


def after_passing(last: Exercise, upcoming: Exercise | None) -> str:
    project = number_of(last.project)
    lines = [f"Run project {project} on your code: {shelf_command('run', str(project), '--mine')}"]
    if upcoming is None or upcoming.side_trip or upcoming.project != last.project:
        lines.append(f"Add to your own host: {shelf_command('grade', '--stage', str(project))}")
    if upcoming:
        reading = "" if upcoming.notebook == last.notebook else f", after the notebook {upcoming.notebook}"
        optional = " (optional)" if upcoming.side_trip else ""
        lines.append(f"Next{optional}{reading}: {shelf_command('check', upcoming.id)}")
    return "\n".join(lines)


def overview(progress: Progress) -> str:
    """The route so far and the one next step. The exercises come last, as an aside."""
    passed = sum(map(progress.has_passed, CORE))
    route = list(STAGES.values()) if passed == len(CORE) else progress.route()  # now there is a choice
    lines = [f"One Shelf: build your own MCP host. {passed} of the core's {len(CORE)} stages passed.", ""]
    for number, project in enumerate(dict.fromkeys(stage.project for stage in route)):
        if number == len(CORE_PROJECTS):
            lines += ["", "Later projects, in any order:"]
        marks = "".join(".#"[progress.has_passed(stage)] for stage in route if stage.project == project)
        title = f"{number_of(project):>3}  {PROJECTS[project]}"
        lines.append(f"{title:<25} {marks:<12} {marks.count('#')} of {len(marks)}")
    solved, upcoming = sum(map(progress.is_solved, EXERCISES)), progress.upcoming()
    aside = f"Optional, beside the route: small exercises. {solved} of {len(EXERCISES)} solved."
    aside += f" To try one: {shelf_command('check', upcoming.id)}" if upcoming else ""
    return "\n".join([*lines, "", next_step(progress), "", aside])


def next_step(progress: Progress) -> str:
    if stage := progress.next_stage():
        return (
            f"Next, the stage {stage.id}: {stage.title[0].lower()}{stage.title[1:]}.\n"
            f"  1. Learn it in the lesson {stage.lesson}: {shelf_command('lab')}\n"
            f"  2. Add it to mine/host.py, in about {stage.minutes} minutes: {shelf_command('grade')}"
        )
    route = progress.route()
    if stage := next((stage for stage in STAGES.values() if stage not in route), None):
        number = number_of(stage.project)
        ending = f"Take your host to real servers, in the lesson {CORE_LESSONS[-1]}: {shelf_command('lab')}\n"
        return (
            f"The core is done. {ending if route == CORE else ''}"
            f"Next, choose a later project, such as {number}, {PROJECTS[stage.project]}.\n"
            f"  1. Read projects/{stage.project}/README.md, and its lesson: {shelf_command('lab')}\n"
            f"  2. Begin its stages: {shelf_command('grade', '--stage', str(number))}"
        )
    return f"Every stage passes. Talk to your host: {shelf_command('model', '--', *OWN_CHAT)}"


def next_hint(exercise: Exercise | Stage, progress: Progress) -> str:
    """The hints that the learner has had, and one more."""
    hints = exercise.hints
    count = min(progress.hints_seen(exercise) + 1, len(hints))
    progress.set_hints_seen(exercise, count)
    given = [f"Hint {n + 1} of {len(hints)} for {exercise.id}:\n{hints[n]}" for n in range(count)]
    if count < len(hints):
        return "\n\n".join([*given, f"For another: {shelf_command('hint', exercise.id)}"])
    return "\n\n".join([*given, f"For an answer: {shelf_command('solution', exercise.id)}"])


def who_ran(project: str, solved: Sequence[Exercise], ran: Collection[str]) -> str:
    """Which functions of a `run --mine` were the learner's, going by the calls that really happened."""
    so_far = [exercise for exercise in EXERCISES if exercise.project <= project]
    groups = {
        "Your code ran": [exercise.id for exercise in solved if exercise.id in ran] or ["none of it"],
        "Yours, but not called in this run": [e.id for e in so_far if e in solved and e.id not in ran],
        "Finished code, until yours passes": [e.id for e in so_far if e not in solved],
    }
    lines = [f"{title}: {', '.join(ids)}" for title, ids in groups.items() if ids]
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
