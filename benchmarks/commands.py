"""Each command, from its start to its end, or to the moment that it is ready."""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from measure import HERE, Row, in_turn, process_seconds, server

NO_JAR = [f"--case={kind}-*" for kind in ("caesar", "atbash", "both", "other", "none")]
LINES = {
    "--help": 0,
    "": 0,
    "init again": 0,
    "check split_name": 1,
    "check": 1,
    "check --solutions": 0,
    "hint split_name": 0,
    "solution split_name": 0,
    "reset split_name": 0,
    "tools": 0,
    "tools --config 5000.json": 0,
    "call toolbox__secret_code message=hi": 0,
    'ask "Add 3 cookies."': 0,
    'ask "Use made_7." --config 5000.json': 0,
    "chat": 0,
    "cost": 0,
    "doctor": 0,
    "eval": 0,
    **{f"run {project}": 0 for project in range(1, 9)},
}


@contextmanager
def running(line: str, folder: Path) -> Iterator[IO[bytes]]:
    command = [sys.executable, "-m", "shelf", *shlex.split(line)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield process.stdout
        finally:
            process.terminate()


def seconds_to_address(line: str, folder: Path) -> float:
    began = time.perf_counter()
    with running(line, folder) as output:
        if not output.readline().startswith(b"http"):
            raise RuntimeError(f"shelf {line} printed no address")
        return time.perf_counter() - began


def seconds_from_save_to_verdict(folder: Path) -> float:
    with running("check split_name --watch --json", folder) as verdicts:
        verdicts.readline()
        time.sleep(1)  # a learner types for a while
        began = time.perf_counter()
        # It fails only the last check, so all of them run.
        attempt = f"def split_name(name):\n    return name.partition('__')[::2]  # {began}\n"
        (folder / "mine" / "02_many_servers" / "split_name.py").write_text(attempt, encoding="utf-8")
        json.loads(verdicts.readline())
        return time.perf_counter() - began


def rows(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        shelf = partial(process_seconds, "-m", "shelf", folder=folder)
        shelf("init", ".")
        crowded = {"many": server(generated=5000) | {"autoApprove": ["*"]}}
        (folder / "5000.json").write_text(json.dumps(crowded), encoding="utf-8")

        demo, plain = in_turn(rounds, partial(shelf, "demo"), partial(process_seconds, HERE / "plain.py"))
        yield Row("`shelf demo`", demo, "the bare SDKs, step by step", plain, 0.5)
        importing = partial(process_seconds, "-c", "import mcp")
        verdict, imported = in_turn(rounds, partial(seconds_from_save_to_verdict, folder), importing)
        yield Row("`shelf check --watch`, save to verdict", verdict, "`import mcp`", imported, 0.5)
        evaluate = partial(shelf, "eval", "--threshold=0")
        thirty, one = in_turn(rounds, partial(evaluate, *NO_JAR), partial(evaluate, "--case=caesar-plain"))
        yield Row("`shelf eval`, 30 cases with no jar", thirty, "one case", one, 2)

        for line, status in LINES.items():
            [seconds] = in_turn(
                rounds, partial(shelf, *shlex.split(line), typed="Encode 'hi'.\n", status=status)
            )
            yield Row(f"`{f'shelf {line}'.strip()}`", seconds)
        for line in ("lab --no-browser", "serve --http 0"):
            [seconds] = in_turn(rounds, partial(seconds_to_address, line, folder))
            yield Row(f"`shelf {line}`, to its address", seconds)
