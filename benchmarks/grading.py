"""What the grader adds to a program's own run, and whether all the stages keep every core busy."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turn, process_seconds

from shelf.workbook.stages import TRACK

HOST, WHOLE_HOST = TRACK / "plain_host.py", TRACK / "whole_host.py"
# None of these has a deliberate wait. In sign-in and refresh, the grader's browser has one,
# and `crash` kills the timer along with the host.
CORE_STAGES = "ask chain content follow-up together include which-server"
LATER_STAGES = "approval rules changed-tool budget question search unknown-key link twins window"
# Runs the host, and notes how long it took and how much CPU it used. Its own start counts against the grader.
TIMER = """
import os, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[2:])
with open(sys.argv[1], "a") as notes:
    print(time.perf_counter() - began, sum(os.times()[2:4]), file=notes)
sys.exit(status)
"""


def graded(host: Path, *options: str) -> tuple[float, float, float]:
    """The seconds that `shelf grade` took, and the seconds and CPU seconds of the host's runs within it."""
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder) / "notes"
        command = [sys.executable, "-S", "-c", TIMER, notes, sys.executable, host]
        whole = process_seconds("-m", "shelf", "grade", *options, "--", *command)
        runs = [[*map(float, line.split())] for line in notes.read_text(encoding="utf-8").splitlines()]
    return whole, sum(run[0] for run in runs), sum(run[1] for run in runs)


def rows(rounds: int) -> Iterator[Row]:
    for host, stages in (HOST, CORE_STAGES), (WHOLE_HOST, LATER_STAGES):
        for stage in stages.split():
            laps = [graded(host, "--stage", stage) for _ in range(rounds)]
            whole, own, _ = map(statistics.median, zip(*laps, strict=True))
            yield Row(f"`shelf grade --stage {stage}`", whole, "the program's own run", own, 1.25)
    whole, _, cpu = graded(HOST)
    cores = os.cpu_count() or 1
    if cpu:  # Windows does not report a child's CPU time
        yield Row(
            "`shelf grade`, the whole core",
            whole,
            f"their CPU time, shared by {cores} cores",
            cpu / cores,
            1.25,
        )

    # With -E, Python ignores the grader's PYTHONPATH.
    for what, options in ("`shelf grade --stage call`", ["--stage", "call"]), ("`shelf grade`", []):
        ours, usual = in_turn(
            rounds if options else 1,
            partial(process_seconds, "-m", "shelf", "grade", *options, "--", sys.executable, HOST),
            partial(process_seconds, "-m", "shelf", "grade", *options, "--", sys.executable, "-E", HOST),
        )
        yield Row(what, ours, "with Python's usual garbage collection", usual)
