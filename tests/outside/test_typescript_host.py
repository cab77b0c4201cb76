"""The grader takes a host in another language, on either era's client."""

from pathlib import Path

import pytest

from shelf.workbook.stages import STAGES, stages_up_to
from shelf.workbook.stages.grading import grade


@pytest.mark.parametrize("library", ["sdk", "client"])
def test_it_passes_the_stages_up_to_thinking(library, node, npm_folder, monkeypatch):
    monkeypatch.setenv("NODE_PATH", str(npm_folder / "node_modules"))
    command = [node, str(Path(__file__).with_name("host.cjs")), library]
    verdicts = list(grade(command, stages_up_to(STAGES["thinking"])))
    assert [verdict.message for verdict in verdicts if not verdict.passed] == []
    assert len(verdicts) == 8
