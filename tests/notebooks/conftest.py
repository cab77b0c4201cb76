import runpy
from types import SimpleNamespace

import pytest

from shelf.paths import PACKAGE


@pytest.fixture(scope="session")
def refresher():
    """The names in the script that refreshes the notebooks."""
    return SimpleNamespace(**runpy.run_path(str(PACKAGE.parent / "scripts" / "refresh_notebooks.py")))
