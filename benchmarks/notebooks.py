"""Each notebook from top to bottom under nbval, the start of pytest and of the kernel included."""

from collections.abc import Iterator
from functools import partial

from measure import HERE, Row, in_turn, process_seconds


def rows(rounds: int) -> Iterator[Row]:
    for notebook in sorted(HERE.parent.glob("notebooks/*.ipynb")):
        check = partial(process_seconds, "-m", "pytest", "-n0", notebook, folder=HERE.parent)
        yield Row(f"`{notebook.stem}`", in_turn(min(rounds, 3), check)[0])
