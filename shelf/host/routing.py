"""From a name to the one tool that it means."""

from collections.abc import Container, Iterable, Mapping

from shelf.errors import AmbiguousTool, HiddenTool, UnknownTool
from shelf.host.names import split_name
from shelf.host.tool import Tool


def route(name: str, shelves: Mapping[str, Mapping[str, Tool]], hidden: Container[str]) -> Tool:
    """The tool behind a model's call. `shelves` is server -> tool name -> tool; `hidden` holds keys."""
    try:
        server, tool_name = split_name(name)
        tool = shelves[server][tool_name]
    except (ValueError, KeyError):
        raise UnknownTool(f"There is no tool called '{name}'.") from None
    # Leaving a tool off the list is not enough: a model can remember a name, or guess it.
    if tool.key in hidden:
        raise HiddenTool(f"Tool '{name}' is hidden on this shelf, so it was not called.")
    return tool


def resolve(name: str, server_id: str | None, tools: Iterable[Tool]) -> Tool:
    """The tool behind a person's call: a bare name, and a server id where the name is not enough."""
    offers = [tool for tool in tools if tool.name == name]
    if server_id is not None:
        offers = [tool for tool in offers if tool.server_id == server_id]
    if not offers:
        where = "any server" if server_id is None else f"server '{server_id}'"
        raise UnknownTool(f"There is no tool called '{name}' on {where}.")
    if len(offers) > 1:
        servers = ", ".join(tool.server_id for tool in offers)
        raise AmbiguousTool(
            f"Tool '{name}' is provided by multiple servers ({servers}). "
            "Specify the target server using the 'server_id' field."
        )
    return offers[0]
