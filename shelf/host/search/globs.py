"""Many globs against many names, without trying every pair."""

import re
from collections import defaultdict
from collections.abc import Iterable


class GlobIndex:
    """A name can fit a glob only if it has the glob's plain start and its plain end."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = list(globs)
        self._by_ends: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for glob in self._globs:
            start, *rest = re.split(r"[*?\[\]]", glob)
            self._by_ends[start, rest[-1] if rest else ""].append(glob)
        self._lengths = {(len(start), len(end)) for start, end in self._by_ends}

    def near(self, name: str) -> list[str]:
        """The globs that might fit this name."""
        ends = {(name[:start], name[len(name) - end :]) for start, end in self._lengths}
        return [glob for pair in ends for glob in self._by_ends.get(pair, ())]

    def names_near_each(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Each glob, with the names that might fit it."""
        near: dict[str, list[str]] = {glob: [] for glob in self._globs}
        for name in names if near else ():
            for glob in self.near(name):
                near[glob].append(name)
        return near
