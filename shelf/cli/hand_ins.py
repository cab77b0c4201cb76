"""`shelf check --folder`: a class's results, for a terminal, a spreadsheet or a program."""

import csv
import io
import re
import sys
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from shelf.cli.grade import unwind_on_signals
from shelf.cli.output import columns, err, out, out_json, write_exactly
from shelf.text import counted, printable, shown_name
from shelf.workbook.course import Exercise, project_called, select
from shelf.workbook.hand_ins import Cell, Row, check_class, find_hand_ins, unread_work
from shelf.workbook.stages import CORE, STAGES, Stage

MARKS = {"passed": "#", "failed": "x", "to do": ".", "not run": "-"}
LEGEND = "Under each project's number, in the course's order: " + ", ".join(
    f"{mark} {state}" for state, mark in MARKS.items()
)
SHOWN_MISTAKES = 5
SHOWN_NAMES = 6
# What a spreadsheet would run as a formula, or turn into a number or a date.
NOT_TEXT = re.compile(r"\s*[=+@-]|[\d\W]*\d([eE]\W?\d+)?\W*$|(?i:true|false)$")


def check_hand_ins(folder: Path, which: Sequence[str], *, core: bool, as_json: bool, as_csv: bool) -> int:
    hand_ins = find_hand_ins(folder)
    exercises, stages = select_tasks(which, core)
    unwind_on_signals()
    err(f"Checking {counted(len(hand_ins), 'hand-in')}. This runs the learners' code. Ctrl-C stops.", "dim")
    rows = []
    with closing(check_class(hand_ins, exercises, stages)) as finished:
        for row in finished:
            rows.append(row)
            err(f"{len(rows)} of {len(hand_ins)}: {short_name(row.hand_in.name)}", "dim")
    rows.sort(key=lambda row: (row.hand_in.name.casefold(), row.hand_in.name))
    if as_json:
        out_json(json_table(rows))
    elif as_csv:
        write_exactly(sys.stdout.buffer, csv_table(rows))
        err(summary(rows))
    else:
        out(f"{columns(terminal_table(rows))}\n\n{LEGEND}\n{summary(rows)}".rstrip())
    return 0 if all(cell.state == "passed" for row in rows for cell in row.cells) else 1


def warn_of_unread_work(folder: Path, exercises: Sequence[Exercise]) -> None:
    """Name the unread files of one learner's folder, which gets a list and not a table."""
    [hand_in] = find_hand_ins(folder)
    unread = (unread_work(hand_in, exercise, reads_loose=False) for exercise in exercises)
    for problem in filter(None, [hand_in.problem, *unread]):
        err(problem, "yellow")


def select_tasks(which: Sequence[str], core: bool) -> tuple[list[Exercise], list[Stage]]:
    """The exercises and stages that were named. A project brings both."""
    others = tuple(name for name in which if name not in STAGES)
    exercises = select(others, core=core) if others or not which else []
    projects = set(map(project_called, others)) if which else {exercise.project for exercise in exercises}
    return exercises, [stage for stage in STAGES.values() if stage.id in which or stage.project in projects]


def commonest_mistakes(rows: Sequence[Row]) -> list[dict[str, Any]]:
    learners = defaultdict(list)
    for row in rows:
        for cell in row.mistakes:
            learners[cell.task.id, cell.mistake].append(row.hand_in.name)
    return [
        {"id": id, "mistake": mistake, "count": len(names), "learners": names}
        for (id, mistake), names in sorted(learners.items(), key=lambda item: -len(item[1]))
    ]


def short_name(name: str) -> str:
    return shown_name(unicodedata.normalize("NFC", name), 40)  # macOS keeps an accent apart from its letter


def terminal_table(rows: Sequence[Row]) -> list[list[str]]:
    """For exercises, core stages and later stages: how many passed, and a mark for each, by project."""
    heading, lines = ["Learner"], [[short_name(row.hand_in.name)] for row in rows]
    core = [[cell for cell in row.stages if cell.task in CORE] for row in rows]
    later = [[cell for cell in row.stages if cell.task not in CORE] for row in rows]
    for title, column in ("Exercises", [row.exercises for row in rows]), ("Stages", core), ("Later", later):
        if column[0]:
            heading += [title, *_marks(column[0])]
            for line, cells in zip(lines, column, strict=True):
                line += [f"{_passed(cells)} of {len(cells)}", *_marks(cells).values()]
    return [heading, *lines]


def summary(rows: Sequence[Row]) -> str:
    """The hand-ins that need the instructor's attention, and then the commonest mistakes."""
    lines = []
    if unchecked := [row.hand_in for row in rows if row.hand_in.problem]:
        lines += ["", "Not checked:"]
        lines += [f"  {short_name(each.name)}: {shown_name(each.problem, 400)}" for each in unchecked]
    if mistakes := commonest_mistakes(rows):
        lines += ["", "The commonest mistakes:"]
    for each in mistakes[:SHOWN_MISTAKES]:
        names = [*map(short_name, each["learners"][:SHOWN_NAMES]), *["..."] * (each["count"] > SHOWN_NAMES)]
        lines.append(f"  {each['id']}, {counted(each['count'], 'learner')}: {'; '.join(names)}")
        lines.append(textwrap.indent(textwrap.fill(each["mistake"], 100), "    "))
    if len(mistakes) > SHOWN_MISTAKES:
        lines.append(f"  And {len(mistakes) - SHOWN_MISTAKES:,} more, which --json and --csv show.")
    return "\n".join(lines)


def json_table(rows: Sequence[Row]) -> dict[str, Any]:
    def entry(cell: Cell) -> dict[str, Any]:
        verdict = {"passed": cell.state == "passed", "state": cell.state, "message": cell.message}
        return {"id": cell.task.id, "project": cell.task.project} | verdict

    learners = [
        {
            "name": row.hand_in.name,
            "folder": row.hand_in.folder and str(row.hand_in.folder),
            "problem": row.hand_in.problem or None,
            "exercises": list(map(entry, row.exercises)),
            "stages": list(map(entry, row.stages)),
        }
        for row in rows
    ]
    return {"learners": learners, "mistakes": commonest_mistakes(rows)}


def csv_table(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    ids = [cell.task.id for cell in rows[0].exercises] + [f"stage {cell.task.id}" for cell in rows[0].stages]
    writer.writerow(["learner", "exercises passed", "stages passed", *ids, "mistakes", "problem"])
    for row in rows:
        mistakes = " | ".join(f"{cell.task.id}: {cell.mistake}" for cell in row.mistakes)
        name, *notes = map(_as_text, (row.hand_in.name, mistakes, row.hand_in.problem))
        states = [cell.state for cell in row.cells]
        writer.writerow([name, _passed(row.exercises), _passed(row.stages), *states, *notes])
    return text.getvalue().encode("utf-8-sig")  # without the byte order mark, Excel garbles accents


def _as_text(text: str) -> str:
    return "'" * bool(NOT_TEXT.match(unicodedata.normalize("NFKC", text))) + printable(text)


def _passed(cells: Sequence[Cell]) -> int:
    return sum(cell.state == "passed" for cell in cells)


def _marks(cells: Sequence[Cell]) -> dict[str, str]:
    by_project = groupby(cells, key=lambda cell: cell.task.project[:2])
    return {number: "".join(MARKS[cell.state] for cell in own) for number, own in by_project}
