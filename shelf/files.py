"""Writes a file whole or not at all, so that a full disk or a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shelf.errors import ShelfError


def create_file(path: Path, content: bytes, *, mode: int = 0o666) -> bool:
    """Write a new file. False, and nothing is changed, if something of that name is there already."""
    if os.path.lexists(path):
        return False
    with _draft(path, content, mode) as draft:
        try:
            os.link(draft, path)  # unlike a rename, this fails if the name has been taken meanwhile
        except OSError:
            if os.path.lexists(path):
                return False
            draft.rename(path)  # USB sticks and some shared folders have no links
    return True


def replace_file(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """Write a file in place of any that is there. If that fails, the old one stays as it was."""
    with _draft(path, content, mode) as draft:
        draft.replace(path)


@contextmanager
def _draft(path: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A complete temporary file beside `path`, for the block to move into place."""
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ShelfError(f"Can't write {path}: {error.strerror}. Fix that, then try again.") from None
