"""Makes nbval's check of the lessons able to fail, and keeps it away from the user's keys and data."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from nbval.plugin import IPyNbCell

from shelf.workbook.kernel import EXTENSION, private_environment


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if not isinstance(item, IPyNbCell) or (item.parent.kernel and item.parent.kernel.is_alive()):
        return (yield)

    notebook = item.parent
    home = tempfile.TemporaryDirectory(prefix="shelf-home-", ignore_cleanup_errors=True)
    item.config.add_cleanup(home.cleanup)
    with mock.patch.dict(os.environ, private_environment(Path(home.name)), clear=True):
        result = yield  # nbval starts the notebook's kernel

    load = f"get_ipython().extension_manager.load_extension({EXTENSION!r})"
    reply = notebook.kernel.kc.execute(load, silent=True, reply=True, timeout=60)["content"]
    assert reply["status"] == "ok", f"{EXTENSION} did not load: {reply}"
    # A timeline is never drawn the same twice. What a display shows is compared in its text form.
    notebook.skip_compare += ("image/svg+xml", "text/html")
    return result
