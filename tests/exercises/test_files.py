import errno
import os
import sys

import pytest

from shelf.errors import ShelfError
from shelf.files import create_file, move_aside, replace_file


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("has_links", [True, False])
def test_creating_never_overwrites_and_replacing_does(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    path = tmp_path / "new" / "file"
    assert create_file(path, b"first") and not create_file(path, b"second")
    assert path.read_bytes() == b"first"
    replace_file(path, b"third")
    assert path.read_bytes() == b"third" and os.listdir(path.parent) == ["file"]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: (tmp_path / "file").write_bytes(b"theirs"))
    assert not create_file(tmp_path / "file", b"ours")
    assert (tmp_path / "file").read_bytes() == b"theirs"


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    create_file(tmp_path / "old", b"old")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    for write, name in ((create_file, "new"), (replace_file, "old")):
        with pytest.raises(ShelfError, match=f"{name}: No space"):
            write(tmp_path / name, b"new")
    assert os.listdir(tmp_path) == ["old"] and (tmp_path / "old").read_bytes() == b"old"


def test_moving_aside_takes_a_free_name(tmp_path):
    for content in (b"first", b"second"):
        create_file(tmp_path / "a.txt", content)
        move_aside(tmp_path / "a.txt", tmp_path / "a.txt")
    moved = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert moved == {"a.old1.txt": b"first", "a.old2.txt": b"second"}


@pytest.mark.skipif(sys.platform == "win32", reason="has no permission bits")
def test_a_private_file(tmp_path):
    replace_file(tmp_path / "file", b"secret", mode=0o600)
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600
