"""The config says which of a server's tools go on the shelf, with includeTools and excludeTools.

Both are lists of globs: patterns in which * stands for any text. `matches(name, globs)` is given, and
says whether any of them fits. Return True if the tool is hidden, and False if not.

- A tool that `exclude` fits is hidden, whatever `include` says.
- If `include` is None, there is no such list, and every other tool is shown.
- If it is a list, even an empty one, only the tools that it fits are shown.

    is_hidden("cookie_jar", None, ["cookie_*"])   -> True
    is_hidden("read_file", ["read_*"], [])        -> False
    is_hidden("write_file", ["read_*"], [])       -> True
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Sequence

from shelf.host.curation import matches


def is_hidden(name: str, include: Sequence[str] | None, exclude: Sequence[str]) -> bool:
    return matches(name, exclude) or not matches(name, ["*"] if include is None else include)
