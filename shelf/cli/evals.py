"""The `shelf eval` command."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from cyclopts.validators import Number
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from shelf.agent.models import Model
from shelf.cli.options import BUNDLED, PRACTICE, AsJson, ModelOptions, Repeated, ShelfOptions
from shelf.cli.output import columns, console, err, indented, one_line, out, out_json
from shelf.cli.reports import report_troubles
from shelf.errors import ShelfError, UsageError
from shelf.host.host import Host
from shelf.paths import lesson_files
from shelf.text import counted, shelf_command
from shelf.workbook.evals import SHELVES, ToyHost, load_suite, run_suite
from shelf.workbook.evals.cases import CASE_SECONDS, Suite
from shelf.workbook.evals.judging import CaseRun, Score
from shelf.workbook.evals.running import check_settings, check_tools, forecast


@Parameter(name="*", group="How to score")
@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    shelf: Literal["flat", "namespaced", "curated", "useless"] = "curated"
    """How the toy servers' tools are offered. The useless shelf has useless descriptions."""

    compare: bool = False
    """Score all four shelves side by side. The one that --shelf names sets the exit status."""

    case: Repeated = field(default_factory=list)
    """Run only the cases whose ids fit this glob. Repeatable."""

    repeats: Annotated[int, Parameter(validator=Number(gte=1, lte=1_000))] = 1
    """How many times to run each case."""

    threshold: float | None = None
    """The pass rate, from 0 to 1, below which the exit status is 1. By default the file's, or else 1."""

    concurrency: Annotated[int | None, Parameter(validator=Number(gte=1))] = None
    """How many cases run at once. By default 8, but 1 on your own servers or a local model."""

    max_seconds: Annotated[float, Parameter(validator=Number(gt=0))] = CASE_SECONDS
    """How long a case may take, unless its file says."""

    allow: Repeated = field(default_factory=list)
    """Let the model call your servers' tools whose names fit this glob, such as 'time__*'. Repeatable."""


DEFAULTS = EvalOptions()


async def evaluate(
    file: Annotated[
        Path | None, Parameter(help="A TOML file of cases, or a project's number. By default, 01 to 04.")
    ] = None,
    /,
    *,
    as_json: AsJson = False,
    options: EvalOptions = DEFAULTS,
    servers: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
) -> int:
    """Score a model on a shelf, by the calls that it makes."""
    if options.threshold is not None and not 0 <= options.threshold <= 1:
        raise UsageError("--threshold takes a pass rate from 0 to 1, such as 0.9 for 90%.")
    if file is None and not servers.is_bundled:
        example = "" if servers.server else f": {shelf_command('eval', 'my-cases.toml', *servers.words)}"
        raise UsageError(
            f"The course's cases are for the toy servers. Name a file of your own{example or '.'}"
        )
    suite = load_suite(course_cases(file)).only(*options.case or ["*"])
    host = ToyHost(suite, wait=False, log=servers.log) if servers.is_bundled else servers.host(wait=False)
    shelves = SHELVES if options.compare else (options.shelf,)
    for shelf in shelves:
        check_settings(suite, host, shelf)

    async with host, await model.open() as opened:
        err(f"Model: {opened.label}", "dim")
        await host.settled()
        report_troubles(host, servers)
        check_tools(suite, host)
        if not opened.is_practice:
            tell_forecast(suite, options.repeats * len(shelves))
        scores = await run_shelves(suite, host, opened, shelves, options)

    judged = scores[shelves.index(options.shelf)]
    threshold = suite.threshold if options.threshold is None else options.threshold
    if as_json:
        compared = {"shelves": list(map(score_as_json, scores))} if options.compare else {}
        about = {"model": opened.id, "threshold": threshold, "repeats": options.repeats}
        out_json(host.secrets.mask_error(about | score_as_json(judged) | compared))
    else:
        show_failures(judged, options.repeats)
        show_scores(scores, suite, opened, options.repeats)
    verdict = "meets" if judged.rate >= threshold else "is below"
    line = f"The {judged.shelf} shelf {verdict} the threshold of {threshold * 100:.10g}%."
    (err if as_json else out)(line, "green" if judged.rate >= threshold else "red")
    return 0 if judged.rate >= threshold else 1


def course_cases(file: Path | None) -> Path | None:
    """`shelf eval 5` means project 05's file. Projects 01 to 04 share the default one."""
    if file is None or not re.fullmatch("0?[1-7]", str(file)) or file.exists():
        return file
    return next(iter(lesson_files(f"evals/0{str(file)[-1]}_*.toml")), None)


def tell_forecast(suite: Suite, passes: int) -> None:
    likely, most = forecast(suite)
    err(
        f"Expect about {counted(likely * passes, 'request')} to the model, and at most {most * passes:,},"
        " not counting retries of one that fails. Ctrl-C stops the run.",
        "yellow",
    )


async def run_shelves(
    suite: Suite, host: Host, model: Model, shelves: Sequence[str], options: EvalOptions
) -> list[Score]:
    total = len(suite.cases) * options.repeats * len(shelves)
    with progress_bar() as bar:
        run = partial(
            run_suite,
            repeats=options.repeats,
            concurrency=options.concurrency,
            allow=options.allow,
            seconds=options.max_seconds,
            on_wait=lambda line: err(one_line(line, 300), "yellow"),
        )
        task = bar.add_task("", total=total)
        try:
            return [
                await run(suite, host, model, shelf=s, on_run=lambda _: bar.advance(task)) for s in shelves
            ]
        except ShelfError as error:
            done = f"{bar.tasks[task].completed:,} of {counted(total, 'run')}"
            raise ShelfError(f"{error}\nThe eval stopped after {done}, so there is no score.") from None


def progress_bar() -> Progress:
    parts = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    hidden = not sys.stderr.isatty()
    return Progress(
        *parts, console=console(sys.stderr), transient=True, redirect_stdout=False, disable=hidden
    )


def show_failures(score: Score, repeats: int) -> None:
    for case_id, runs in score.failures.items():
        how_often = f" ({len(runs):,} of {repeats:,} runs)" if repeats > 1 else ""
        out(f"FAILED {one_line(case_id, 80)}{how_often}: {one_line(runs[0].case.ask, 200)}", "red")
        for problem in dict.fromkeys(problem for run in runs for problem in run.problems):
            out(indented(problem))
    if score.failures:
        out()


def show_scores(scores: Sequence[Score], suite: Suite, model: Model, repeats: int) -> None:
    rows = [("shelf", "passed", "rate", "95% interval", "requests", "tokens")]
    for score in scores:
        interval = "{:.0%} to {:.0%}".format(*score.interval)
        passed = f"{score.passed:,} of {score.total:,}"
        rows.append(
            (score.shelf, passed, f"{score.rate:.0%}", interval, f"{score.requests:,}", f"{score.tokens:,}")
        )
    out(columns(rows) + "\n")
    if repeats > 1:
        size = counted(len(suite.cases), "case")
        out(f"The interval rests on {size}, since repeats of one case are not independent.", "dim")
    if model.is_practice:
        out(
            "This is the practice model: its score says nothing about Claude, and its tokens are estimates.",
            "dim",
        )
    else:
        out(f"The model was {model.label}.", "dim")


def score_as_json(score: Score) -> dict[str, Any]:
    return {
        "shelf": score.shelf,
        "passed": score.passed,
        "total": score.total,
        "rate": score.rate,
        "interval": score.interval,
        "requests": score.requests,
        "tokens": score.tokens,
        "cases": [run_as_json(run) for run in score.runs],
    }


def run_as_json(run: CaseRun) -> dict[str, Any]:
    return {
        "id": run.case.id,
        "ask": run.case.ask,
        "repeat": run.repeat,
        "passed": run.passed,
        "problems": run.problems,
        "calls": list(map(vars, run.calls)),
        "answer": run.answer.text,
        "notices": list(run.notices),
        "tokens": run.spent("tokens"),
    }
