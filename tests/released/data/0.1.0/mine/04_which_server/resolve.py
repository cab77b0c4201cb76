"""A person calls a tool by its bare name. If several servers offer that name, the host must not pick one.

Each Tool has `.name` and `.server_id`. Return the one tool that is meant.

- If `server_id` is not None, only that server's tools count.
- If no tool fits, raise UnknownTool, with the name in its message.
- If several fit, raise AmbiguousTool with exactly these two sentences, a space between them, and the
  ids in `tools` order:

    Tool 'search' is provided by multiple servers (server-a, server-b).
    Specify the target server using the 'server_id' field.

    resolve("search", "server-b", tools)  -> server-b's search
    resolve("bake", None, tools)          -> the only bake
    resolve("search", None, tools)        -> raises AmbiguousTool
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Iterable

from shelf.errors import AmbiguousTool, UnknownTool
from shelf.host.tool import Tool


def resolve(name: str, server_id: str | None, tools: Iterable[Tool]) -> Tool:
    offers = {t.server_id: t for t in tools if t.name == name and server_id in (None, t.server_id)}
    if len(offers) == 1:
        return offers.popitem()[1]
    if not offers:
        raise UnknownTool(name)
    raise AmbiguousTool(
        f"Tool '{name}' is provided by multiple servers ({', '.join(offers)}). "
        "Specify the target server using the 'server_id' field."
    )
