"""Bare `shelf`, and the commands `check`, `hint`, `solution` and `reset`."""

from collections.abc import Sequence
from pathlib import Path

from shelf.cli.options import AsJson
from shelf.cli.output import err, out, out_json
from shelf.errors import UsageError
from shelf.text import did_you_mean, shelf_command
from shelf.workbook.course import BY_ID, EXERCISES, Exercise, find_exercise, select
from shelf.workbook.exercises import loading, wording
from shelf.workbook.exercises.checking import ExerciseVerdict, check_folder, check_solutions
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.folder import mine
from shelf.workbook.stages import STAGES, Stage, solution_lines, stages_up_to

STYLES = {"passed": "green", "failed": "red"}


def progress() -> None:
    """Where you are in the course, and what to do next."""
    try:
        folder = mine()
    except UsageError:
        out("One Shelf teaches you to build an MCP host. This folder is not a workbook.")
        out(f"See what it is about: {shelf_command('demo')}")
        out(f"Lay out a workbook:   {shelf_command('init', 'my-shelf')}")
        return
    learner = Progress(folder)
    learner.catch_up()
    out(wording.overview(learner))


def check(
    *which: str,
    watch: bool = False,
    core: bool = False,
    solutions: bool = False,
    folder: Path | None = None,
    as_json: AsJson = False,
    csv: bool = False,
) -> int:
    """Check your exercises. The first check of one copies its starter to mine/.

    Parameters
    ----------
    which
        Projects, notebooks or exercises, such as 2, 02b or split_name. By default, all.
    watch
        Check again at each save, until they all pass.
    core
        Only the exercises that matter most, from projects 1 to 4.
    solutions
        Check the finished functions, not yours.
    folder
        Grade a handed-in mine/ folder, or a class's folders with their hosts. It runs their code.
    csv
        With --folder, print the table for a spreadsheet.
    """
    if watch + solutions + (folder is not None) > 1:
        raise UsageError("Choose one of --watch, --solutions and --folder.")
    if csv and (as_json or not folder):
        raise UsageError("--csv goes with --folder, and not with --json.")
    work = None
    if folder:
        from shelf.cli.hand_ins import check_hand_ins, warn_of_unread_work
        from shelf.workbook.hand_ins import holds_exercises, one_learners_work

        work = one_learners_work(folder)
        if csv or not work or not holds_exercises(work):
            return check_hand_ins(folder, which, core=core, as_json=as_json, as_csv=csv)
    exercises = select(which, core=core)
    if watch:
        return keep_checking(exercises, core, as_json)
    if solutions or work:
        verdicts = check_folder(exercises, work) if work else check_solutions(exercises)
        text = wording.listing(verdicts)
    else:
        learner = Progress(mine())
        verdicts = learner.check(exercises)
        text = wording.report(verdicts, learner, select(core=core))
    show_verdicts(verdicts, text, as_json)
    if folder:
        warn_of_unread_work(folder, exercises)
    return 0 if all(verdict.passed for verdict in verdicts) else 1


def keep_checking(exercises: Sequence[Exercise], core: bool, as_json: bool) -> int:
    learner = Progress(mine())
    err("Each save is checked. Ctrl-C stops.", "dim")
    for verdict in learner.watch(exercises):
        advice = "" if verdict.passed else f"\n{wording.what_to_edit(verdict)}"
        show_verdicts([verdict], f"\n{wording.verdict_lines(verdict)}{advice}", as_json)
    err(f"\n{wording.after_passing(exercises[-1], learner.upcoming(select(core=core)))}")
    return 0


def show_verdicts(verdicts: Sequence[ExerciseVerdict], text: str, as_json: bool) -> None:
    if not as_json:
        for line in text.split("\n"):
            out(line, STYLES.get(line.lstrip().partition(" ")[0]))
        return
    rows = [
        {
            "id": v.exercise.id,
            "project": v.exercise.project,
            "passed": v.passed,
            "message": wording.explanation(v),
        }
        for v in verdicts
    ]
    out_json({"exercises": rows})


def hint(name: str | None = None, /) -> None:
    """Get a nudge on a stage or an exercise; ask again for more.

    Parameters
    ----------
    name
        Its id, such as tool-error or split_name. By default, the one that you are on, or else the next stage.
    """
    learner = Progress(mine())
    learner.catch_up()
    chosen = called(name) if name else learner.in_hand() or learner.next_stage()
    if chosen is None:
        raise UsageError(
            f"All your stages pass, so name one, or an exercise. For what is next: {shelf_command()}"
        )
    out(wording.next_hint(chosen, learner))


def solution(name: str | None = None, /) -> None:
    """Show a host that passes a stage, or the finished function of an exercise.

    Parameters
    ----------
    name
        Its id, such as tool-error or split_name. By default, the one that you are on, if you have had a go.
    """
    chosen = called(name) if name else attempted("solution")
    if isinstance(chosen, Stage):
        for line, stage in solution_lines(stages_up_to(chosen)):
            out(line, "bold green" if stage is chosen else None)
    else:
        out(f"# From {chosen.home}, which is part of {chosen.part_of}", "dim")
        out(loading.solution(chosen))


def reset(exercise: str | None = None, /) -> None:
    """Start an exercise afresh, keeping a copy of your work.

    Parameters
    ----------
    exercise
        Its id, such as split_name. By default, the one that you are on, if you have had a go at it.
    """
    chosen, learner = called(exercise) if exercise else attempted("reset"), Progress(mine())
    if isinstance(chosen, Stage):
        raise UsageError(
            "Only an exercise can be reset, so name one. To begin your host again, rename its file."
        )
    if kept := loading.reset(chosen, learner.folder):
        out(f"Your work is kept in {wording.short_path(kept)}")
    learner.set_hints_seen(chosen, 0)
    learner.move_to(chosen)
    out(f"{wording.short_path(chosen.copy_in(learner.folder))} is a fresh starter.")


def called(name: str) -> Stage | Exercise:
    if (
        name not in STAGES
        and Path(name).stem not in BY_ID
        and (meant := did_you_mean(name, [*STAGES, *BY_ID]))
    ):
        raise UsageError(f"There is no stage or exercise '{name}'.{meant}")
    return STAGES.get(name) or find_exercise(name)


def attempted(command: str) -> Stage | Exercise:
    """What the learner is on. Before they have had a go at it, its solution would be a spoiler."""
    learner = Progress(mine())
    learner.catch_up()
    current = learner.in_hand() or learner.current()
    if isinstance(current, Stage) or (current and loading.is_started(current, learner.folder)):
        return current
    example = shelf_command(command, (current or EXERCISES[0]).id)
    raise UsageError(f"You are not in the middle of anything, so name one. For example: {example}")
