"""`"excludeTools": ["cokie_jar"]` hides nothing, and nothing fails. The host should point out the typo.

Return a list of the globs that fit none of the names, in the order that they were given.
`matches(name, globs)` is given. It takes one name and a list of globs.

    unmatched(["cokie_jar", "secret_*"], ["cookie_jar", "secret_code"])  -> ["cokie_jar"]
    unmatched(["*"], ["cookie_jar"])                                     -> []
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Iterable, Sequence

from shelf.host.curation import matches


def unmatched(globs: Iterable[str], names: Sequence[str]) -> list[str]:
    left = list(globs)
    for name in names:
        left = [glob for glob in left if not matches(name, [glob])]
    return left
