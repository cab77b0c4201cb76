"""Leaving a tool off the list is not enough: a model can remember a name, or guess it.

Return the Tool that a model's call means. `split_name(name)` gives (server, tool name), or raises ValueError.
`shelves[server][tool_name]` is the Tool. `hidden` holds the keys of hidden tools; a tool's key is `tool.key`.

- If the name can't be split, or there is no such server or tool, raise UnknownTool.
- If the tool is hidden, raise HiddenTool.
- Both take a message. The model will read it, so put the name that it called in it.

    route("toolbox__secret_code", shelves, set())                      -> shelves["toolbox"]["secret_code"]
    route("toolbox__secret_code", shelves, {"toolbox::secret_code"})   -> raises HiddenTool
    route("secret_code", shelves, set())                               -> raises UnknownTool
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Container, Mapping

from shelf.errors import HiddenTool, UnknownTool
from shelf.host.names import split_name
from shelf.host.tool import Tool


def route(name: str, shelves: Mapping[str, Mapping[str, Tool]], hidden: Container[str]) -> Tool:
    raise NotImplementedError
