import sys
from pathlib import Path

import pytest

from shelf.workbook.stages import STAGES, TRACK, select_stages, solution_lines, stages_up_to
from shelf.workbook.stages.grading import grade

HOSTS = {"plain": TRACK / "plain_host.py", "bare": Path(__file__).with_name("bare_host.py")}


@pytest.fixture
def solution():
    """The text of the host for a stage and those that it builds on, or for just a list of stages."""

    def solution(which):
        stages = stages_up_to(STAGES[which]) if isinstance(which, str) else [STAGES[id] for id in which]
        return "".join(line + "\n" for line, _ in solution_lines(stages))

    return solution


@pytest.fixture
def host(tmp_path, solution):
    """Save a program, and give its command. It is one of HOSTS, a stage's solution or code, with patches."""

    def host(source, patches=()):
        code = HOSTS[source].read_text(encoding="utf-8") if source in HOSTS else source
        code = solution(source) if source in STAGES else code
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
