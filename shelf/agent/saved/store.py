"""The SQLite file that holds every saved conversation."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import psutil

from shelf.agent.events import Event
from shelf.agent.saved.past import Past, read_past
from shelf.agent.saved.records import Record, decode
from shelf.errors import ShelfError, UsageError
from shelf.host.config.spec import Config
from shelf.paths import data_home
from shelf.text import printable

FILE = "conversations.sqlite3"
FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shelf TEXT NOT NULL, title TEXT NOT NULL, process TEXT
);
CREATE TABLE IF NOT EXISTS events (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL, time REAL NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
LIST = """
SELECT id, shelf, title,
    (SELECT time FROM events WHERE conversation = id ORDER BY number DESC LIMIT 1) AS used
FROM conversations WHERE shelf = coalesce(?, shelf) AND id = coalesce(?, id) ORDER BY used DESC, id DESC
"""
EVENTS = "SELECT kind, data FROM events WHERE conversation = ? ORDER BY number"


class Summary(NamedTuple):
    id: int
    shelf: str
    title: str  # the start of its first request
    used: datetime


class Deleted(ShelfError):
    """The conversation that was being saved is no longer in the file."""


def saving_is_on() -> bool:
    return os.environ.get("SHELF_NO_SAVE", "") in ("", "0")


def shelf_name(config: Config) -> str:
    """A config's path, and the ids of servers from elsewhere. A command line could hold a secret."""
    typed = [spec for spec in config.servers if "--server" in spec.command_options]
    ids = sorted(spec.id for spec in (typed if config.path else config.servers))
    name = ", ".join([str(config.path.resolve()), *ids] if config.path else ids)
    # In another folder, `python server.py` is another server.
    return printable(f"{name} in {Path.cwd()}" if any(spec.command for spec in typed) else name)


def process_name(pid: int | None = None) -> str | None:
    """None unless it is running. The system uses an id again, so the name includes the time of its start."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)  # by default, this one
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process.pid} {process.create_time()}"
    return None


def insert(database: sqlite3.Connection, id: int, first: int, records: Sequence[Record]) -> None:
    rows = [(id, number, time.time(), *record) for number, record in enumerate(records, first)]
    database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)


class Store(AbstractContextManager["Store"]):
    """The file is opened at first use, and is not made until there is something to save."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path) if path else data_home() / FILE
        self._connection: sqlite3.Connection | None = None

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def conversations(self, shelf: str | None = None) -> list[Summary]:
        """Those on one shelf, or all of them. The one that was used last comes first."""
        return self._summaries(shelf, None)

    def summary(self, id: int) -> Summary:
        if not (found := 0 < id < 2**63 and self._summaries(None, id)):
            raise UsageError(f"There is no saved conversation {id}.")
        return found[0]

    def events(self, id: int) -> list[Event]:
        self.summary(id)
        with self._database() as database:
            return list(decode(database.execute(EVENTS, [id])))

    def delete(self, *ids: int) -> None:
        """Nothing of them stays in the file's free pages, or in its write-ahead log."""
        for id in set(ids) - {each.id for each in self.conversations()}:
            self.summary(id)  # which raises
        with self._database() as database:
            database.executemany("DELETE FROM conversations WHERE id = ?", [[id] for id in ids])
            database.commit()
            with suppress(sqlite3.OperationalError):  # it needs room, and only makes the file smaller
                database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise ShelfError(
                    f"Deleted, but traces stay in {self.path}-wal while another program reads it."
                )

    # What a Saver uses

    def create(self, shelf: str, title: str, records: Sequence[Record]) -> int:
        with self._database() as database:
            query = "INSERT INTO conversations (shelf, title, process) VALUES (?, ?, ?)"
            id = database.execute(query, [shelf, title, process_name()]).lastrowid or 0
            insert(database, id, 0, records)
            return id

    def claim(self, id: int) -> tuple[Past, int]:
        """Take a conversation for this process. Gives what it holds, and how many records that is."""
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            (holder,) = database.execute("SELECT process FROM conversations WHERE id = ?", [id]).fetchone()
            if holder and holder == process_name(pid := int(holder.split()[0])):
                raise ShelfError(f"Conversation {id} is still open, in process {pid}. Leave it there first.")
            database.execute("UPDATE conversations SET process = ? WHERE id = ?", [process_name(), id])
            records = database.execute(EVENTS, [id]).fetchall()
            return read_past(decode(records)), len(records)

    def release(self, id: int) -> None:
        with self._database() as database:
            query = "UPDATE conversations SET process = NULL WHERE id = ? AND process = ?"
            database.execute(query, [id, process_name()])

    def append(self, id: int, first: int, records: Sequence[Record], *, sync: bool) -> None:
        """All or none. Any commit outlives the process, and with `sync` it outlives a power cut too.

        A number can be taken only once. So of two writers that read the same past, only one can add to it.
        """
        with self._database() as database:
            database.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            try:
                insert(database, id, first, records)
            except sqlite3.IntegrityError as error:
                if error.sqlite_errorname == "SQLITE_CONSTRAINT_FOREIGNKEY":
                    raise Deleted(f"Conversation {id} has been deleted.") from None
                raise ShelfError(f"Another process has gone on with conversation {id}.") from None

    def _summaries(self, shelf: str | None, id: int | None) -> list[Summary]:
        if not os.path.exists(self.path):
            return []
        with self._database() as database:
            rows = database.execute(LIST, [shelf, id])
            return [Summary(id, on, title, datetime.fromtimestamp(used)) for id, on, title, used in rows]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction, with each failure put into words."""
        try:
            self._connection = self._connection or self._connect()
            with self._connection:
                yield self._connection
        except (OSError, sqlite3.OperationalError) as error:
            raise ShelfError(f"{self.path} can't be used: {getattr(error, 'strerror', error)}.") from None
        except (sqlite3.DatabaseError, LookupError, TypeError, ValueError) as error:
            raise ShelfError(f"{self.path} is damaged. Move it away to start a new one.") from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # SQLite gives the files that it keeps beside this one the same mode
            self.path.touch(0o600, exist_ok=False)
        database = sqlite3.connect(self.path)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ShelfError(f"{self.path} is from a newer One Shelf. Upgrade, or move that file away.")
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            database.execute("PRAGMA wal_autocheckpoint = 100")  # a log syncs sooner once it stops growing
            with suppress(sqlite3.OperationalError):  # another process is making the same change
                database.execute("PRAGMA journal_mode = WAL")
            if version == 0:
                database.executescript(SCHEMA)
        except BaseException:
            database.close()
            raise
        return database
