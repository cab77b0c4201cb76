"""`--allow` lets tools run without asking. On a shelf of strangers' servers, it must not allow too much.

Return True if any of these is so, and False otherwise.
`matches(name, globs)` is given: it says whether the name fits any of the globs.

- A glob fits the tool's offered name, which is `offered_name(tool.server_id, tool.name)`.
- A glob that has "::" in it fits `tool.key`, which is "server::tool".
- An entry is exactly the bare `tool.name`, and that name holds neither "__" nor "::". A server chooses
  its own tools' names, so it could pick one that looks like another server's.

    the tool read on the server files:     ["files__*"], ["files::read"], ["read"] -> True;  ["re*"] -> False
    the tool files__read on the server x:  ["files__*"], ["files__read"]           -> False
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Sequence

from shelf.host.curation import matches
from shelf.host.names import SEPARATOR, offered_name
from shelf.host.tool import Tool


def is_allowed(tool: Tool, globs: Sequence[str]) -> bool:
    plain = "__" not in tool.name and "::" not in tool.name
    return any(
        matches(tool.key if "::" in glob else offered_name(tool.server_id, tool.name), [glob])
        or (plain and glob == tool.name)
        for glob in globs
    )
