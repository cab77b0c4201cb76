import sys
from pathlib import Path

import pytest

from shelf.workbook.stages import TRACK, select_stages
from shelf.workbook.stages.grading import grade

HOSTS = {"plain": TRACK / "plain_host.py", "bare": Path(__file__).with_name("bare_host.py")}


@pytest.fixture
def host(tmp_path):
    """Save a program, and give the command that runs it. It is one of HOSTS or code, with any patches."""

    def host(source, patches=()):
        code = HOSTS[source].read_text(encoding="utf-8") if source in HOSTS else source
        for old, new in dict(patches).items():
            assert code.count(old) == 1, old
            code = code.replace(old, new)
        path = tmp_path / "my host é.py"
        path.write_text(code, encoding="utf-8")
        return [sys.executable, str(path)]

    return host


@pytest.fixture
def failures():
    """Grade a command. Gives the report of each stage that failed, on one line."""

    def failures(command, *stages):
        verdicts = grade(command, select_stages(stages))
        return {v.stage.id: " ".join(v.message.split()) for v in verdicts if not v.passed}

    return failures
