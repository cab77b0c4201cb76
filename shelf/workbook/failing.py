"""A lesson prop: show a failure without stopping the notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from shelf.text import printable


@contextmanager
def fails_with(kind: type[Exception], saying: str = "", *, certain: bool = True) -> Iterator[None]:
    """Print the error that the block raises. It is an error for it to raise another, or none.

    Where the failure depends on what a model chooses to do, pass `certain=model.is_practice`.
    """
    try:
        yield
    except kind as error:
        print(printable(f"{type(error).__name__}: {error}".removesuffix(": ")))
        assert saying in str(error), f"The error was expected to say {saying!r}."
    else:
        assert not certain, f"This was expected to raise {kind.__name__}, and it raised nothing."
        print("Nothing failed this time.")
