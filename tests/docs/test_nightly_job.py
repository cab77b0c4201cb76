"""The library page's first program, on the config that it borrows from the page on approvals."""

import json
import re
import subprocess
import sys

import pytest

from shelf.paths import PACKAGE


def file_on(page, name):
    text = (PACKAGE.parent / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"<!-- file: {name} -->\n```\w+\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)[1]


@pytest.mark.parametrize(
    ("entry", "rules", "complaint"),
    [
        ({}, [], ""),
        ({"args": ["-m", "no_such_server"]}, [], "time did not start"),
        ({}, [{"tool": "get_current_time", "when": {"timezone": "Asia/Tokyo"}, "then": "deny"}], "denied"),
    ],
)
def test_it_fails_only_if_its_work_was_not_done(tmp_path, entry, rules, complaint):
    config = json.loads(file_on("approvals.md", "mcp.json"))
    config["mcpServers"]["time"] |= {"command": sys.executable} | entry
    config["rules"] += rules
    (tmp_path / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
    (tmp_path / "nightly.py").write_text(file_on("library.md", "nightly.py"), encoding="utf-8")

    done = subprocess.run([sys.executable, tmp_path / "nightly.py"], capture_output=True, encoding="utf-8")

    assert done.returncode == bool(complaint) and complaint in done.stderr
    assert "Traceback" not in done.stderr
    assert ("Asia/Tokyo" in done.stdout) == (not complaint)
