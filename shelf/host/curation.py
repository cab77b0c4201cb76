"""Choosing which of a server's tools go on the shelf."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def matches(name: str, globs: Iterable[str]) -> bool:
    """Whether any glob fits. A name always fits itself, even one with `[` in it."""
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


def is_hidden(name: str, include: Sequence[str] | None, exclude: Sequence[str]) -> bool:
    """Excluding wins. No include list means every tool; an empty one means none."""
    if matches(name, exclude):
        return True
    return include is not None and not matches(name, include)


def unmatched(globs: Iterable[str], names: Sequence[str]) -> list[str]:
    """The globs that fit no tool. Each is probably a typo, and a typo hides nothing."""
    return [glob for glob in globs if not any(matches(name, [glob]) for name in names)]
