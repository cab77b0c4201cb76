"""The grader takes a host in another language, on either era's client."""

from pathlib import Path

import pytest

from shelf.workbook.stages import select_stages
from shelf.workbook.stages.grading import grade


@pytest.mark.parametrize("library", ["sdk", "client"])
def test_it_passes_the_stages_of_project_01(library, node, npm_folder, monkeypatch):
    monkeypatch.setenv("NODE_PATH", str(npm_folder / "node_modules"))
    command = [node, str(Path(__file__).with_name("host.cjs")), library]
    verdicts = list(grade(command, select_stages(["01"])))
    assert [verdict.message for verdict in verdicts if not verdict.passed] == []
    assert len(verdicts) == 7
