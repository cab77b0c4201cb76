"""The learner's copies of the starters. Nothing here ever loses their work."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shelf.errors import ShelfError, UsageError
from shelf.workbook.course import PROJECTS, Exercise
from shelf.workbook.exercises.loading import read_source


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ShelfError(
            f"Can't write to {error.filename or folder}: {error.strerror}. Mend that, then try again."
        ) from None


def create(path: Path, content: bytes) -> bool:
    """Write a new file. False if something of that name is there already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(path):
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(content)
            return True
    return False


def make_copies(exercises: Iterable[Exercise], folder: Path) -> None:
    with writing_to(folder):
        for exercise in exercises:
            create(exercise.copy_in(folder), exercise.starter.read_bytes())


def is_started(exercise: Exercise, folder: Path) -> bool:
    """Whether the copy differs from the starter, by more than how an editor saved it."""
    copy = exercise.copy_in(folder)
    try:
        return read_source(copy).split() != read_source(exercise.starter).split()
    except ShelfError:
        return os.path.lexists(copy)  # checking it will say why it can't be read


def reset(exercise: Exercise, folder: Path) -> Path | None:
    """Put the starter back. Returns where the learner's work went, if there was any."""
    copy, kept = exercise.copy_in(folder), None
    with writing_to(folder):
        if is_started(exercise, folder):
            work = copy.read_bytes()
            names = (copy.parent / "earlier" / f"{exercise.id}_{n}.py" for n in itertools.count(1))
            kept = next(name for name in names if create(name, work))
            copy.unlink()  # if it is a link, what it leads to is left alone
    make_copies([exercise], folder)
    return kept


def handed_in(folder: Path) -> Path:
    """The folder to grade. A wrong path is refused, since it would otherwise be marked as no work done."""
    for candidate in (folder, folder / "mine"):
        if any((candidate / project).is_dir() for project in PROJECTS):
            return candidate
    example = next(iter(PROJECTS))
    raise UsageError(f"{folder} holds no exercises. Give the mine/ folder, which has {example}/ or the like.")
