"""A cookie jar in a SQLite file. Once it has answered, the change is on disk."""

import sqlite3
import sys
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from pydantic import Field

from shelf.text import counted
from shelf.toys import read_options, serve

server = FastMCP("durable-jar")
jar_path: Path

APPLICATION_ID = int.from_bytes(b"CJar")  # tells a jar from any other SQLite file
FORMAT_VERSION = 1


def change_jar(db: sqlite3.Connection, change: int) -> int:
    """Add `change` cookies, or take some if it is negative, and return how many the jar then holds.

    The table `jar` has one row, with one column: `cookies`. With too few, raise ValueError and take none.
    """
    with db:  # commits at the end, or rolls back on an error
        # Write first: that takes the lock, so no other process can come between the change and the check.
        db.execute("UPDATE jar SET cookies = cookies + ?", (change,))
        cookies: int = db.execute("SELECT cookies FROM jar").fetchone()[0]
        if cookies < 0:
            raise ValueError(f"Can't eat {-change:,}: the jar holds {cookies - change:,}.")
    return cookies


def open_jar(path: Path) -> sqlite3.Connection:
    """Open a jar, making it if it is new. Refuse any other file, and leave it as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, timeout=30)
    try:
        db.execute("BEGIN IMMEDIATE")  # of several processes that find no jar, only one makes it
        if path.stat().st_size == 0:
            db.execute("CREATE TABLE jar (cookies INTEGER NOT NULL)")
            db.execute("INSERT INTO jar VALUES (0)")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise ValueError("it is not a cookie jar")
        if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise ValueError("it was made by a newer One Shelf")
        db.commit()
    except BaseException:
        db.close()
        raise
    return db


@server.tool
def cookie_jar(
    action: Annotated[Literal["add", "eat", "count"], "Whether to add cookies, eat some or count them."],
    count: Annotated[int, Field(ge=0, le=1_000_000, description="How many cookies to add or eat.")] = 1,
) -> str:
    """Add, eat or count cookies in a durable jar. It is saved on disk and remembers them across restarts."""
    try:
        with closing(open_jar(jar_path)) as db:
            cookies = change_jar(db, {"add": count, "eat": -count, "count": 0}[action])
    except ValueError as refusal:
        raise ToolError(str(refusal)) from None
    return f"The jar holds {counted(cookies, 'cookie')}."


def checked(path: Path) -> Path:
    """The full path of a jar that opens. Better to stop now than to fail at the first call."""
    path = path.expanduser().absolute()
    try:
        open_jar(path).close()
    except (ValueError, OSError, sqlite3.Error) as error:
        sys.exit(f"Can't use {path}: {error}. It was left as it is. Give --jar another path.")
    return path


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--jar", type=Path, required=True, metavar="PATH", help="the jar's file")
    options = read_options(parser)
    jar_path = checked(options.jar)
    serve(server, options)
