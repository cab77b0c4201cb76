"""What a starter needs from a toy server. A server is a script, so nothing can be imported from it."""

from shelf.workbook.exercises.swap import in_use


def caesar(message: str, shift: int) -> str:
    """The Caesar cipher: the finished one or, under `run --mine`, yours once it passes."""
    return str(in_use("caesar")(message, shift))
