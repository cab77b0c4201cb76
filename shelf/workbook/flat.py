"""A lesson prop: the obvious way to put many servers on one shelf, and the bug that comes with it."""

from collections.abc import Iterable

from shelf.host.tool import Tool


def flat_shelf(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Every tool under its bare name. A later server's tool silently replaces an earlier one's."""
    return {tool.name: tool for tool in tools}
