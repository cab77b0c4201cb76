"""What one tab shows, as numbered entries, and which of them its page has yet to be sent."""

import asyncio
from itertools import count
from typing import Any

from shelf.host.tool import Json

MAX_ENTRIES = 2_000
IDS = count(1)  # one count for all, or the page could take a replay's entry for a live one


class Feed:
    def __init__(self, changed: asyncio.Event | None = None) -> None:
        self.entries: dict[int, Json] = {}
        self.changed = changed or asyncio.Event()
        self._unsent: set[int] = set()  # not a queue, so a page that reads slowly costs no memory

    def add(self, kind: str, **fields: Any) -> Json:
        entry: Json = {"id": next(IDS), "kind": kind}
        self.entries[entry["id"]] = entry
        if len(self.entries) > MAX_ENTRIES:
            self._unsent.discard(self.entries.pop(next(iter(self.entries)))["id"])
        self.update(entry, **fields)
        return entry

    def update(self, entry: Json, **fields: Any) -> None:
        entry.update(fields)
        if entry["id"] in self.entries:
            self._unsent.add(entry["id"])
            self.changed.set()

    def take_unsent(self, *, is_snapshot: bool = False) -> list[Json]:
        """`is_snapshot` is for a page that has none of them."""
        unsent, self._unsent = sorted(self.entries if is_snapshot else self._unsent), set()
        return [as_sent(self.entries[id], is_snapshot) for id in unsent]


def as_sent(entry: Json, is_snapshot: bool) -> Json:
    """An answer is formatted only now, so once for each frame however many pieces have come."""
    if "markdown" not in entry:
        return entry
    return entry | {"markdown": entry["markdown"].changes(entry.get("state"), is_snapshot)}
