"""The model has called `toolbox__secret_code`. Which server is that, and which of its tools?

Return the tuple (server, tool). The server's half never holds "__", but a tool's own name may.
If the name holds no "__" at all, raise ValueError.

    split_name("toolbox__secret_code")  -> ("toolbox", "secret_code")
    split_name("toolbox__do__thing")    -> ("toolbox", "do__thing")
    split_name("secret_code")           -> raises ValueError
"""

# ruff: noqa: F401 - the imports are there for you to use
from shelf.host.names import SEPARATOR  # "__"


def split_name(name: str) -> tuple[str, str]:
    raise NotImplementedError


# From shelf/host/names.py
def split_name(name: str) -> tuple[str, str]:
    """Undo `join_name`. Only the first separator is ours; any other belongs to the tool."""
    server, separator, tool = name.partition(SEPARATOR)
    if not separator:
        raise ValueError(f"{name!r} has no {SEPARATOR!r}, so it names no server")
    return server, tool
