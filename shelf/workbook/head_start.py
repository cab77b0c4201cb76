"""An IPython extension for `shelf lab`: it imports the SDKs while the learner reads a lesson's opening."""

import importlib
import threading
from typing import Any


def import_sdks() -> None:
    for name in ("mcp", "anthropic"):
        importlib.import_module(name)


def load_ipython_extension(shell: Any) -> None:
    importing = threading.Thread(target=import_sdks, daemon=True)
    importing.start()
    # Two threads that import one package at once can each see it half made.
    shell.events.register("pre_run_cell", lambda _cell: importing.join())
