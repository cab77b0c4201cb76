"""A server may call a tool `files.read`. The API refuses that name, so the host offers a stand-in.

The stand-in is a readable part, then "-", then `digest(text)`: eight characters, made from the original text.
To make the readable part:

1. Replace each run of characters other than a-z, A-Z, 0-9 and "-" with one "_". Underscores count as
   part of a run, so no "__" is left.
2. Strip "_" from both ends. If nothing is left, use "x".
3. Cut its end off, if need be, so that the whole stand-in is at most `limit` characters long.

    cleaned("files.read", 64)    -> "files_read-" + digest("files.read")
    cleaned(" a.__b! ", 64)      -> "a_b-" + digest(" a.__b! ")
    cleaned("abcdefghij", 12)    -> "abc-" + digest("abcdefghij")
"""

# ruff: noqa: F401 - the imports are there for you to use
import re

from shelf.host.names import digest


def cleaned(text: str, limit: int) -> str:
    readable = "_".join(re.findall("[A-Za-z0-9-]+", text)) or "x"
    return f"{readable[: limit - 9]}-{digest(text)}"
