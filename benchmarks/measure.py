"""Taking turns, and a row of the results table."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SCRIPTED = HERE.parent / "tests" / "support" / "scripted.py"


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    against: str
    baseline: float
    goal: float | None = None  # the most that the ratio should be

    def __str__(self) -> str:
        ratio = self.value / self.baseline
        goal = f"{self.goal:g}" + (", MISSED" if ratio > self.goal else "") if self.goal else ""
        cells = [self.what, shown(self.value), self.against, shown(self.baseline), f"{ratio:.2f}", goal]
        return f"| {' | '.join(cells)} |"


def shown(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def in_turn(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each. Taking turns spreads the machine's moods over all of them."""
    laps = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*laps, strict=True)]


def process_seconds(*arguments: object, folder: Path | None = None) -> float:
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed, so its time means nothing:\n{done.stderr.decode()}")
    return time.perf_counter() - began


def server(**script: Any) -> dict[str, Any]:
    """A server that starts at once, so that what is timed is the host."""
    return {"command": sys.executable, "args": ["-S", str(SCRIPTED), json.dumps(script)]}
