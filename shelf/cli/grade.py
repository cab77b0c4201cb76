"""The `shelf grade` command."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shelf.cli.options import AsJson, Repeated
from shelf.cli.output import err, indented, out, out_json
from shelf.errors import UsageError
from shelf.paths import find_workbook
from shelf.text import counted
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.exercises.wording import next_step, short_path
from shelf.workbook.folder import mine
from shelf.workbook.stages import CORE, STAGES, Stage, grading, select_stages, start_host
from shelf.workbook.stages.grading import StageVerdict


def grade(
    *command: str,
    stage: Repeated | None = None,
    every: Annotated[bool, Parameter(name="--all")] = False,
    watch: bool = False,
    verbose: bool = False,
    as_json: AsJson = False,
) -> int:
    """Test your own host from the outside: the core, and each later project that you have begun.

    Parameters
    ----------
    command
        After --, a program to grade in place of mine/host.py, such as: -- node host.mjs
    stage
        Only this stage, such as tool-error, or this project's, such as 2. Repeatable. It begins a project.
    every
        Every stage of every project.
    watch
        Grade again at each save, until they all pass.
    verbose
        After a failure, show the config, every message and all that the program printed.
    """
    if stage and every:
        raise UsageError("Choose one of --stage and --all.")
    stages = select_stages(stage) if stage else list(STAGES.values()) if every else CORE
    folder = None if command else mine()
    if folder:
        host, progress = folder / "host.py", Progress(folder)
        if start_host(host):
            err(f"Made {short_path(host)}. The guide to it is projects/your_own_host/README.md")
        if stage:
            progress.begin(stages)
        elif not every:
            stages = progress.route()
        command = sys.executable, str(host)
    elif program := shutil.which(command[0]):  # on Windows this finds npx.cmd, which Popen would not
        command = program, *command[1:]
    else:
        raise UsageError(f"There is no program '{command[0]}' to grade. To choose a stage, use --stage.")
    unwind_on_signals()
    grader = Grader(command, folder, verbose, as_json)
    if watch:
        grader.watch(stages)
    elif grader.first_failure(stages):
        return 1
    if folder and not as_json:
        out(next_step(Progress(folder)))
    return 0


def unwind_on_signals() -> None:
    """The programs are in sessions of their own, so being told to stop must unwind, as Ctrl-C does."""
    if sys.platform != "win32":
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.default_int_handler)


@dataclass(frozen=True)
class Grader:
    command: Sequence[str]
    folder: Path | None  # where progress is kept
    verbose: bool
    as_json: bool

    def first_failure(self, stages: Sequence[Stage]) -> Stage | None:
        """Grade, and show the verdicts. None if every stage passed."""
        verdicts: list[StageVerdict] = []
        with closing(grading.grade(self.command, stages, self.folder and find_workbook())) as running:
            for verdict in running:
                verdicts.append(verdict)
                if not self.as_json:
                    self.show(verdict)
                    if not verdict.passed:
                        break
        if self.folder:
            Progress(self.folder).remember_stages({verdict.stage: verdict.passed for verdict in verdicts})
        failed = next((verdict.stage for verdict in verdicts if not verdict.passed), None)
        if self.as_json:
            rows = [{"id": v.stage.id, "passed": v.passed, "message": self.report(v)} for v in verdicts]
            out_json({"stages": rows})
        else:
            more = " For every message, add --verbose." if failed and not self.verbose else ""
            out(f"\n{sum(v.passed for v in verdicts)} of {counted(len(stages), 'stage')} passed.{more}")
        return failed

    def report(self, verdict: StageVerdict) -> str:
        return f"{verdict.message}\n\n{verdict.details}".strip() if self.verbose else verdict.message

    def show(self, verdict: StageVerdict) -> None:
        state, style = ("passed", "green") if verdict.passed else ("failed", "red")
        out(f"{state}  {verdict.stage.id:<14} {verdict.stage.title}", style)
        if verdict.message:
            out("\n" + indented(self.report(verdict)))

    def watch(self, stages: Sequence[Stage]) -> None:
        files = [Path(word) for word in self.command if os.path.isfile(word)]  # a compiled host comes first
        err("Each save is graded. Ctrl-C stops.", "dim")
        failed: Stage | None = None
        while True:
            graded = stamps(files)  # before grading, since a save may come meanwhile
            # The stage in hand goes first, since it is the likeliest to fail. JSON always holds them all.
            failed = self.first_failure([failed]) if failed and not self.as_json else None
            failed = failed or self.first_failure(stages)
            if not failed:
                return
            while stamps(files) in (graded, None):
                time.sleep(0.1)
            err("\nSaved. Grading again.", "dim")


def stamps(files: Sequence[Path]) -> list[int] | None:
    """None while an editor has a file out of place."""
    with suppress(OSError):
        return [file.stat().st_mtime_ns for file in files]
    return None
