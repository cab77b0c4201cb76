"""Writes a file whole or not at all, so that a full disk or a crash never leaves half of one."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from shelf.errors import ShelfError

T = TypeVar("T")


def create_file(path: Path, content: bytes, *, mode: int = 0o666) -> bool:
    """Write a new file. False, and nothing is changed, if something of that name is there already."""
    if os.path.lexists(path):
        return False
    with _temporary_copy(path, content, mode) as temporary:
        try:
            os.link(temporary, path)  # unlike a rename, this fails if the name has been taken meanwhile
        except OSError:
            if os.path.lexists(path):
                return False
            temporary.rename(path)  # USB sticks and some shared folders have no links
    return True


def replace_file(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """Write a file in place of any that is there. If that fails, the old one stays as it was."""
    with _temporary_copy(path, content, mode) as temporary:
        temporary.replace(path)


def move_aside(path: Path, named_after: Path) -> Path:
    """Move a file to the first free name of NAME.old1.EXT, NAME.old2.EXT and so on, and return that."""
    names = (named_after.with_suffix(f".old{n}{named_after.suffix}") for n in itertools.count(1))
    target = next(name for name in names if not os.path.lexists(name))
    with _reporting_failure(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        return path.rename(target)


def delete_file(path: Path) -> None:
    with _reporting_failure(path):
        path.unlink()


@contextmanager
def _temporary_copy(path: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A complete temporary file beside `path`, for the block to move into place."""
    temporary = path.with_name(f".{os.urandom(8).hex()}.draft")
    with _reporting_failure(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            yield temporary
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ShelfError(f"Can't write {path}: {error.strerror}. Fix that, then try again.") from None


class Record:
    """A small, versioned JSON file. Nothing in it is vital, so a damaged value counts as absent."""

    VERSION = 1

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = self._read()

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def get(self, key: str, kind: type[T]) -> T:
        """The value, if it is of this type, and otherwise the type's empty value."""
        value = self._values.get(key)
        return value if isinstance(value, kind) else kind()

    def update(self, values: Mapping[str, object]) -> None:
        stored = self._read()  # afresh, since `check --watch` runs beside other commands
        self._values = stored | dict(values)
        if self._values != stored:
            replace_file(self._path, json.dumps(self._values, indent=1).encode())

    def add(self, items: Mapping[str, object]) -> None:
        """Append each item to its key's list, unless it is there already."""
        lists = {key: self.get(key, list) for key in items}
        self.update({key: [*lists[key], item] for key, item in items.items() if item not in lists[key]})

    def _read(self) -> dict[str, object]:
        with suppress(OSError, ValueError, RecursionError):
            stored = json.loads(self._path.read_bytes())
            if isinstance(stored, dict) and isinstance(stored.get("version"), int):
                if stored["version"] > self.VERSION:
                    raise ShelfError(f"{self._path} is from a newer One Shelf. Upgrade, or delete that file.")
                return stored
        return {"version": self.VERSION}
