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
    at = name.index("__")
    return name[:at], name[at + 2 :]
