"""The jar that remembers. Once its server has answered, the change must be on disk.

`db` is an open SQLite connection. Its table `jar` has one row, with one column: `cookies`.
Add `change` cookies, or take some if it is negative. Commit, and return how many the jar then holds.

If there are too few, raise ValueError, take none, and leave no transaction open.
Another process may change the jar between any two of your statements, unless you hold the write lock.
An UPDATE takes that lock, and keeps it until `db.commit()` or `db.rollback()`.

    db.execute("SELECT cookies FROM jar").fetchone()[0]  reads the count
    db.execute("UPDATE jar SET cookies = ?", (7,))       sets it; SQL can also do sums with `cookies`

    with 5 in the jar:  change_jar(db, 2) -> 7    change_jar(db, -5) -> 0    change_jar(db, -6) raises
"""

import sqlite3


def change_jar(db: sqlite3.Connection, change: int) -> int:
    db.execute("BEGIN IMMEDIATE")
    cookies = db.execute("SELECT cookies FROM jar").fetchone()[0] + change
    if cookies < 0:
        db.rollback()
        raise ValueError("Too few.")
    db.execute("UPDATE jar SET cookies = ?", (cookies,))
    db.commit()
    return cookies
