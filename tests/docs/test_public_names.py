import ast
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


def test_type_checkers_are_told_of_the_same_names():
    stub = ast.parse(Path(shelf.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    told = {line.names[0].name: line.module for line in imports}
    assert sorted(told) == shelf.__all__
    for name, module in told.items():
        assert getattr(shelf, name) is getattr(sys.modules[module], name)


def test_importing_the_package_loads_nothing_else_of_ours():
    program = "import sys, shelf; print([name for name in sys.modules if name.startswith(('shelf', 'mcp'))])"
    assert subprocess.check_output([sys.executable, "-c", program], encoding="utf-8").strip() == "['shelf']"
