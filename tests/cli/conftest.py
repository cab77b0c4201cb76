import io
import json
import shlex
import sys

import pytest

from shelf.cli.main import run_command


@pytest.fixture
def shelf(servers, tmp_path, capsys, monkeypatch):
    """Runs a command in this process, on the test file's `servers`. Gives its status, stdout and stderr."""
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    monkeypatch.chdir(tmp_path)

    def run(line, *more, typed="", terminal=False):
        keyboard = io.StringIO(typed)
        keyboard.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdin", keyboard)
        words = [*shlex.split(line), *more]
        chosen = {"--config", "--server"} & set(words)
        return run_command(words if chosen else [*words, "--config", "mcp.json"]), *capsys.readouterr()

    return run
