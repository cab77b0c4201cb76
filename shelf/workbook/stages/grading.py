"""Runs stages side by side, and words a failure."""

import json
import os
import re
import shlex
import sys
import textwrap
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shelf.host.tool import Json
from shelf.text import shelf_command
from shelf.workbook import crashes
from shelf.workbook.crashes import Crash
from shelf.workbook.stages import Stage, core, later, program, relay
from shelf.workbook.stages.trial import Failure, Trial

SCRIPTS: dict[str, Callable[[Trial], None]] = {
    name.removeprefix("play_").replace("_", "-"): script
    for name, script in (vars(core) | vars(later)).items()
    if name.startswith("play_")
}
WIDTH = 100
# No server or model causes these, so one that a program caught is still a slip of its own.
SLIPS = {"NameError", "UnboundLocalError", "AttributeError", "TypeError"}
MAYBE_SLIPS = {"KeyError", "IndexError", "ValueError", "ValidationError"}


@dataclass(frozen=True)
class StageVerdict:
    stage: Stage
    passed: bool
    message: str = ""  # a screenful, with the cause first
    mistake: str = ""  # the cause without its particulars, so that a class's can be counted
    details: str = ""  # all that the grader saw


@contextmanager
def workers() -> Iterator[tuple[ThreadPoolExecutor, threading.Event]]:
    """A pool, and the event that tells its trials to end when the block does."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    pool = ThreadPoolExecutor((cores or 1) + 1)  # one more, since some stages spend their time waiting
    cancelled = threading.Event()
    try:
        yield pool, cancelled
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def grade(
    command: Sequence[str], stages: Sequence[Stage], cwd: Path | None = None
) -> Generator[StageVerdict]:
    """A verdict for each stage, in order. Closing the generator ends the stages that are still running."""
    with workers() as (pool, cancelled):
        yield from pool.map(lambda stage: grade_stage(command, stage, cancelled, cwd), stages)


def grade_stage(
    command: Sequence[str], stage: Stage, cancelled: threading.Event, cwd: Path | None = None
) -> StageVerdict:
    with closing(Trial(command, cancelled, cwd)) as trial:
        try:
            SCRIPTS[stage.id](trial)
        except Failure as failure:
            trial.stop()
            return report(stage, trial, failure)
    return StageVerdict(stage, True)


def report(stage: Stage, trial: Trial, failure: Failure) -> StageVerdict:
    """A crash comes first, and takes the place of the step's own idea of the mistake."""
    stdout, stderr = trial.program.stdout.text, trial.program.stderr.text
    words = [word for word in trial.command[1:] if not word.startswith("-")]
    files = [os.path.join(trial.cwd or os.getcwd(), word) for word in words]
    if crash := find_crash(trial, failure, stderr, files):
        cause = crash.describe(short_path(crash.file, trial.cwd), stderr)
        mistake = re.sub(r"\d+", "N", crash.advice(stderr)) or f"It raises {crash.kind}."
        lead = [cause, failure.seen]
    elif mistake := "".join(crashes.missing_await(stderr, file) for file in files):
        lead = [mistake, failure.seen]
    else:
        lead = [f"{failure.seen}\n{failure.mistake}"]
        mistake = failure.mistake or f"Not yet: {stage.title}."
    task = " ".join((SCRIPTS[stage.id].__doc__ or "").split())
    has_traceback = crash and crash.error[:50] in stderr and '  File "' in stderr
    evidence = {
        "Its stderr ends": "" if has_traceback else tail(stderr, 4),
        "Its stdout ends": tail(stdout, 3),
        "The last messages": tail(messages(trial), 5),
    }
    details = {
        "The program was run as": shlex.join([*trial.command, "CONFIG", *trial.arguments]),
        "The servers in CONFIG": "\n".join(map(entry_line, trial.config["mcpServers"].items())),
        "Its rules": "\n".join(map(json.dumps, trial.config.get("rules", []))),
        "The messages": messages(trial),
        "Its stdout": tail(stdout, 200, 1000),
        "Its stderr": tail(stderr, 200, 1000),
    }
    advice = f"Next: {shelf_command('hint', stage.id)}. The lesson is {stage.lesson}."
    parts = [*map(wrapped, [*lead, f"This stage: {task}"]), sections(evidence), advice]
    return StageVerdict(stage, False, "\n\n".join(filter(None, parts)), mistake, sections(details))


def find_crash(trial: Trial, failure: Failure, stderr: str, files: list[str]) -> Crash | None:
    """The error that ended the program, or else a slip that it caught or that a task died of."""
    printed, noted = crashes.read_traceback(stderr, files), []
    with suppress(OSError):
        noted = (trial.folder / program.ERRORS).read_text(encoding="utf-8").split("\f")
    errors = [error for text in noted if (error := crashes.read_traceback(text, files)) and error.line]
    if trial.program.status and not trial.program.was_stopped:
        reported = (error for error in reversed(errors) if error.said and error.said in trial.program.output)
        if ending := printed or next(reported, None):
            return ending
    suspects = SLIPS | (set() if failure.mistake else MAYBE_SLIPS)
    for error in filter(None, [*errors, printed]):
        # To catch the end of input is no slip.
        if (error.kind in suspects or error.advice()) and not error.is_foreseen and error.kind != "EOFError":
            return error
    return None


def short_path(file: str, cwd: Path | None) -> str:
    path, start = Path(file).resolve(), (cwd or Path()).resolve()
    return path.relative_to(start).as_posix() if path.is_relative_to(start) else path.name


def wrapped(text: str) -> str:
    lines = text.strip().splitlines()
    return "\n".join(line if line[:1] == " " else textwrap.fill(line, WIDTH, max_lines=4) for line in lines)


def sections(texts: dict[str, str]) -> str:
    return "\n".join(f"{title}:\n{textwrap.indent(text, '  ')}" for title, text in texts.items() if text)


def entry_line(item: tuple[str, Json]) -> str:
    server_id, entry = item
    if relay.__file__ in entry.get("args", []):  # long, and the same every time
        entry = entry | {"command": "...", "args": ["..."]}
    return f"{json.dumps(server_id)}: {json.dumps(entry)}"


def messages(trial: Trial) -> str:
    log = list(trial.log)
    width = max((len(who) for who, _ in log), default=0) + 2
    lines = [who.ljust(width) + what.replace("\n", "\n" + " " * width).rstrip() for who, what in log]
    return "\n".join(lines)


def tail(text: str, count: int, width: int = WIDTH + 10) -> str:
    lines = [line for line in text.splitlines() if line.strip()][-count:]
    return "\n".join(line if len(line) <= width else line[: width - 3] + "..." for line in lines)
