"""A second server, whose `secret_code` has the same name and arguments as the first's, but another cipher."""

from string import ascii_letters, ascii_lowercase, ascii_uppercase
from typing import Annotated, Literal

from fastmcp import FastMCP

from shelf.toys import serve

server = FastMCP("toolbox")
MIRROR = str.maketrans(ascii_letters, ascii_lowercase[::-1] + ascii_uppercase[::-1])


@server.tool
def secret_code(
    message: Annotated[str, "The text to encode or decode."],
    mode: Annotated[Literal["encode", "decode"], "Whether to encode or decode it."] = "encode",
) -> str:
    """Encode or decode a secret message with the Atbash cipher, which mirrors the alphabet."""
    return message.translate(MIRROR)  # a mirror undoes itself, so both modes do the same


@server.tool
def word_count(text: Annotated[str, "The text whose words to count."]) -> int:
    """Count the words in a text."""
    return len(text.split())


@server.tool
def reverse_text(text: Annotated[str, "The text to reverse."]) -> str:
    """Reverse a text, so that it reads backwards."""
    return text[::-1]


# The two underscores are legal in a tool's name, and trip a host that splits names carelessly.
@server.tool
def do__thing() -> str:
    """Do the thing, and report that it is done."""
    return "The thing is done."


if __name__ == "__main__":
    serve(server)
