"""Turn a function into a tool. A model never sees your code: only the name, docstring and types.

Finish `secret_code`, a plain `def`, so that:

- it encodes with a Caesar shift of 3, and decodes by shifting back. `caesar(message, shift)` is given;
- `@server.tool` registers it on `server`;
- its docstring says that it encodes or decodes a secret message, and names the Caesar cipher;
- `message` is a required string, and `mode` is "encode" or "decode" and nothing else, by default "encode";
- both parameters have a description, as in `size: Annotated[Literal["S", "L"], "Which size to order."]`.

    secret_code("abc")            -> "def"
    secret_code("def", "decode")  -> "abc"
"""

# ruff: noqa: F401 - the imports are there for you to use
from typing import Annotated, Literal

from fastmcp import FastMCP

from shelf.workbook.exercises.given import caesar

server = FastMCP("cookie-jar")


@server.tool()
def secret_code(message: str, mode: Literal["decode", "encode"] = "encode") -> str:
    """Encode or decode a secret message with my own Caesar cipher.

    Args:
        message: The text to encode or decode.
        mode: Whether to encode or decode it.
    """
    return caesar(message, {"encode": 3, "decode": 23}[mode])
