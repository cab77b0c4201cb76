import runpy
from types import SimpleNamespace

import pytest

from shelf.toys import script


@pytest.fixture(scope="session")
def load():
    """A toy server's names, without serving."""
    return lambda server_id: SimpleNamespace(**runpy.run_path(str(script(server_id))))
