"""A sub-agent gets a part of its parent's shelf. The model says which part, and asking can never add to it.

`tools` is the parent's shelf: offered name -> Tool. `wanted` is a list of offered names or globs.
Return a new dict of the entries whose offered name fits, in the shelf's order. Leave `tools` as it is.
`matches(name, globs)` is given: it says whether the name fits any of the globs.

    with the shelf jar__eat, jar__count and oven__bake:
    narrow(tools, ["jar__*"])                  -> jar__eat and jar__count
    narrow(tools, ["oven__bake", "bank__pay"]) -> oven__bake
    narrow(tools, [])                          -> {}
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Mapping, Sequence

from shelf.host.curation import matches
from shelf.host.tool import Tool


def narrow(tools: Mapping[str, Tool], wanted: Sequence[str]) -> dict[str, Tool]:
    return dict(filter(lambda entry: matches(entry[0], wanted), tools.items()))
