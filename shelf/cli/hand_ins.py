"""`shelf check --folder` on a class's folders."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from shelf.cli.grade import unwind_on_signals
from shelf.cli.output import columns, err, out, out_json, write_exactly
from shelf.text import counted
from shelf.workbook.course import Exercise, project_called, select
from shelf.workbook.hand_ins import tables
from shelf.workbook.hand_ins.checking import check_class, unread_work
from shelf.workbook.hand_ins.finding import find_hand_ins
from shelf.workbook.stages import STAGES, Stage


def check_hand_ins(folder: Path, which: Sequence[str], *, core: bool, as_json: bool, as_csv: bool) -> int:
    hand_ins = find_hand_ins(folder)
    exercises, stages = chosen(which, core)
    unwind_on_signals()
    err(f"Checking {counted(len(hand_ins), 'hand-in')}. This runs the learners' code. Ctrl-C stops.", "dim")
    rows = []
    with closing(check_class(hand_ins, exercises, stages)) as finished:
        for row in finished:
            rows.append(row)
            err(f"{len(rows)} of {len(hand_ins)}: {tables.short_name(row.hand_in.name)}", "dim")
    rows.sort(key=lambda row: (row.hand_in.name.casefold(), row.hand_in.name))
    if as_json:
        out_json(tables.as_json(rows))
    elif as_csv:
        write_exactly(sys.stdout.buffer, tables.as_csv(rows))
        err(tables.summary(rows))
    else:
        out(f"{columns(tables.terminal_table(rows))}\n\n{tables.LEGEND}\n{tables.summary(rows)}".rstrip())
    return 0 if all(cell.state == "passed" for row in rows for cell in row.cells) else 1


def warn_of_unread_work(folder: Path, exercises: Sequence[Exercise]) -> None:
    """For one learner's folder, which gets a list and not a table."""
    [hand_in] = find_hand_ins(folder)
    unread = (unread_work(hand_in, exercise, reads_loose=False) for exercise in exercises)
    for problem in filter(None, [hand_in.problem, *unread]):
        err(problem, "yellow")


def chosen(which: Sequence[str], core: bool) -> tuple[list[Exercise], list[Stage]]:
    """The exercises and stages that were named. A project brings both."""
    others = tuple(name for name in which if name not in STAGES)
    exercises = select(others, core=core) if others or not which else []
    projects = set(map(project_called, others)) if which else {exercise.project for exercise in exercises}
    return exercises, [stage for stage in STAGES.values() if stage.id in which or stage.project in projects]
