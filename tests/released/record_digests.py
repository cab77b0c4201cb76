"""Adds releases to shelf/released_digests.json: `uv run python tests/released/record_digests.py COMMIT...`

Each lays out a workbook and copies its notebooks with its own code, taken from the history.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from shelf.paths import PACKAGE, RELEASED_RECORD, digest
from shelf.workbook.lab import COPIES, cells_digest

RECORDS = (".shelf-init.json", ".copies.json")
INIT_AND_LAB = """
import shelf.workbook.lab
from shelf.cli.main import run_command
shelf.workbook.lab.run_lab = lambda *_, **__: None
assert run_command(["init", "."]) == run_command(["lab"]) == 0
"""


def check_out(commit, folder):
    command = ["git", "archive", "--format=zip", commit]
    archive = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, check=True).stdout
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder


def make_workbook(release, folder):
    """A workbook as the release in that folder makes it, with the learner's copies of the notebooks."""
    folder.mkdir()
    env = os.environ | {"PYTHONPATH": str(release)}
    subprocess.run([sys.executable, "-c", INIT_AND_LAB], cwd=folder, env=env, capture_output=True, check=True)
    return folder


def main(commits):
    record = json.loads(RELEASED_RECORD.read_bytes())
    for commit in commits:
        with tempfile.TemporaryDirectory() as scratch:
            workbook = make_workbook(check_out(commit, Path(scratch, "release")), Path(scratch, "workbook"))
            for path in workbook.rglob("*"):
                if path.is_file() and path.name not in RECORDS:
                    name = path.relative_to(workbook).as_posix()
                    found = (cells_digest if name.startswith(COPIES) else digest)(path.read_bytes())
                    record[name] = list(dict.fromkeys([*record.get(name, []), found]))
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in sorted(record.items())]
    RELEASED_RECORD.write_bytes(("{\n" + ",\n".join(lines) + "\n}\n").encode())


if __name__ == "__main__":
    main(sys.argv[1:])
