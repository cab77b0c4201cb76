"""The list that people see has one entry for each bare name, however many servers offer it.

Group the tools by `.name`. Return a list with one `MergedTool(name, twins, parameters)` for each name, in the
order that the names first appear. `twins` is the list of the tools with that name, in their order, and
`parameters` is `merge_parameters(twins)`, which is given. You can go through `tools` only once.

    merge_tools([a_search, a_bake, b_search])
        -> [MergedTool("search", [a_search, b_search], ...), MergedTool("bake", [a_bake], ...)]
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Iterable

from shelf.host.merged import MergedTool, merge_parameters
from shelf.host.tool import Tool


def merge_tools(tools: Iterable[Tool]) -> list[MergedTool]:
    tools = list(tools)
    groups = {tool.name: [twin for twin in tools if twin.name == tool.name] for tool in tools}
    return [MergedTool(name, twins, merge_parameters(twins)) for name, twins in groups.items()]
