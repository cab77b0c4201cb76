"""Four ways to offer the same servers to a model. All but the curated one are lesson props."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from shelf.errors import UsageError
from shelf.host.host import Host
from shelf.host.tool import Tool
from shelf.text import did_you_mean
from shelf.workbook.flat import flat_shelf

CURATED = "curated"
SHELVES = ("flat", "namespaced", CURATED, "useless")
USELESS = "A handy tool."


@contextmanager
def arranged(host: Host, shelf: str, descriptions: Mapping[str, str]) -> Iterator[dict[str, Tool]]:
    """The tools to offer, by name. `descriptions` gives new ones by key. The host is put back afterwards."""
    uncurated = [] if shelf == CURATED else list(host.specs.values())
    try:
        for spec in uncurated:
            host.curate(spec.id)
        tools = flat_shelf(host.offered.values()) if shelf == "flat" else host.offered
        keys = [tool.key for tool in tools.values()]
        for key in descriptions.keys() - keys:
            raise UsageError(f"The {shelf} shelf has no '{key}' to describe.{did_you_mean(key, keys)}")
        wording = (dict.fromkeys(keys, USELESS) if shelf == "useless" else {}) | dict(descriptions)
        yield {
            name: replace(tool, description=wording.get(tool.key, tool.description))
            for name, tool in tools.items()
        }
    finally:
        for spec in uncurated:
            host.curate(spec.id, include=spec.include_tools, exclude=spec.exclude_tools)
