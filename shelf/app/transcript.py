"""What one tab shows, as numbered entries, and which of them its page has yet to be sent."""

import asyncio
from itertools import count
from typing import Any

from shelf.host.tool import Json

MAX_ENTRIES = 2_000


class Transcript:
    def __init__(self) -> None:
        self.entries: dict[int, Json] = {}
        self.news = asyncio.Event()
        self._unsent: set[int] = set()  # not a queue, so a page that reads slowly costs no memory
        self._ids = count(1)

    def add(self, kind: str, **fields: Any) -> Json:
        entry: Json = {"id": next(self._ids), "kind": kind}
        self.entries[entry["id"]] = entry
        if len(self.entries) > MAX_ENTRIES:
            self._unsent.discard(self.entries.pop(next(iter(self.entries)))["id"])
        self.update(entry, **fields)
        return entry

    def update(self, entry: Json, **fields: Any) -> None:
        entry.update(fields)
        if entry["id"] in self.entries:
            self._unsent.add(entry["id"])
            self.news.set()

    def clear(self) -> None:
        self.entries.clear()
        self._unsent.clear()
        self.news.set()

    def resend(self) -> None:
        self._unsent = set(self.entries)
        self.news.set()

    def take_unsent(self) -> list[Json]:
        unsent, self._unsent = sorted(self._unsent), set()
        return [self.entries[id] for id in unsent]
