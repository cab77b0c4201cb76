import re
import subprocess
import sys
from pathlib import Path

import shelf

LIBRARY_PAGE = Path(__file__).parents[2] / "docs" / "library.md"


def test_every_class_that_the_library_page_names_comes_from_shelf():
    named = set(re.findall(r"`([A-Z][a-z]+(?:[A-Z][a-z]+)*)[`(]", LIBRARY_PAGE.read_text(encoding="utf-8")))
    assert {"Gate", "Approval", "Question", "ModelError"} <= named
    assert named - {"None", "True", "False", "Path"} <= set(shelf.__all__)


def test_every_public_name_can_be_loaded():
    assert [getattr(shelf, name).__name__ for name in shelf.__all__] == shelf.__all__


def test_importing_the_package_loads_nothing_else_of_ours():
    program = "import sys, shelf; print([name for name in sys.modules if name.startswith(('shelf', 'mcp'))])"
    assert subprocess.check_output([sys.executable, "-c", program], encoding="utf-8").strip() == "['shelf']"
