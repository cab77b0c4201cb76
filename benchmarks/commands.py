"""The commands that a person waits for, each beside another way to do the same."""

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

from measure import HERE, Row, in_turn, process_seconds

from shelf import toys


@contextmanager
def running(line: str, folder: Path) -> Iterator[IO[bytes]]:
    command = [sys.executable, "-m", "shelf", *shlex.split(line)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield process.stdout
        finally:
            process.terminate()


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


def call_among_eight(rounds: int, folder: Path) -> Row:
    """Both get the same config of ordinary fastmcp servers, and a name that says which one is meant."""
    entry = {"command": sys.executable, "args": [str(toys.script("toolbox"))], "env": toys.ENVIRONMENT}
    config = {"mcpServers": {f"s{n}": entry for n in range(8)}}
    (folder / "eight.json").write_text(json.dumps(config), encoding="utf-8")
    ours = ["-m", "shelf", "call", "s3__secret_code", "message=hi", "--config", "eight.json"]
    theirs = ["-m", "fastmcp.cli", "call", "eight.json", "s3_secret_code", "message=hi"]
    shelf, fastmcp = in_turn(
        rounds, *(partial(process_seconds, *line, folder=folder) for line in (ours, theirs))
    )
    return Row("`shelf call`, on a config of eight servers", shelf, "`fastmcp call`", fastmcp, 0.2)


def rows(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        shelf = partial(process_seconds, "-m", "shelf", folder=folder)
        shelf("init", ".")

        demo, plain = in_turn(rounds, partial(shelf, "demo"), partial(process_seconds, HERE / "plain.py"))
        yield Row("`shelf demo`", demo, "the bare SDKs, step by step", plain, 0.5)
        importing = partial(process_seconds, "-c", "import mcp")
        verdict, imported = in_turn(rounds, partial(seconds_from_save_to_verdict, folder), importing)
        yield Row("`shelf check --watch`, save to verdict", verdict, "`import mcp`", imported, 0.5)
        yield call_among_eight(rounds, folder)
