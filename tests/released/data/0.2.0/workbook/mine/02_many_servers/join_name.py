"""Two servers can each have a `secret_code`. The model needs a different name for each.

Return the server, then two underscores, then the tool. Change neither half: other code makes them legal.

    join_name("toolbox", "secret_code")   -> "toolbox__secret_code"
    join_name("cookie-jar", "do__thing")  -> "cookie-jar__do__thing"
"""

# ruff: noqa: F401 - the imports are there for you to use
from shelf.host.names import SEPARATOR  # "__"


def join_name(server: str, tool: str) -> str:
    raise NotImplementedError


# From shelf/host/names.py
def join_name(server: str, tool: str) -> str:
    return f"{server}{SEPARATOR}{tool}"
