"""The first server: a Caesar cipher, and a cookie jar that lives in memory."""

from string import ascii_lowercase, ascii_uppercase
from typing import Annotated, Literal

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from pydantic import Field

from shelf.text import counted
from shelf.toys import serve

server = FastMCP("cookie-jar")
cookies = 0


def caesar(message: str, shift: int) -> str:
    """Move each letter `shift` places along the alphabet. Keep its case, and leave all but A-Z alone."""
    moved = {}
    for alphabet in (ascii_lowercase, ascii_uppercase):
        for place, letter in enumerate(alphabet):
            moved[letter] = alphabet[(place + shift) % 26]
    return "".join(moved.get(character, character) for character in message)


@server.tool
def secret_code(
    message: Annotated[str, "The text to encode or decode."],
    mode: Annotated[Literal["encode", "decode"], "Whether to encode or decode it."] = "encode",
) -> str:
    """Encode or decode a secret message with the Caesar cipher, which shifts each letter by three."""
    return caesar(message, 3 if mode == "encode" else -3)


# Plain functions run in threads, where two calls could take the same cookie. Async ones take turns.
@server.tool
async def cookie_jar(
    action: Annotated[Literal["add", "eat", "count"], "Whether to add cookies, eat some or count them."],
    count: Annotated[int, Field(ge=0, le=1_000_000, description="How many cookies to add or eat.")] = 1,
) -> str:
    """Add, eat or count cookies in a jar. It is held in memory and forgets them when the server stops."""
    global cookies
    change = {"add": count, "eat": -count, "count": 0}[action]
    if cookies + change < 0:
        raise ToolError(f"Can't eat {count:,}: the jar holds {cookies:,}.")
    cookies += change
    return f"The jar holds {counted(cookies, 'cookie')}."


if __name__ == "__main__":
    serve(server)
