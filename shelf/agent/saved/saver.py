"""Saving one conversation as its events happen, so that no call is sent before it is on the disk."""

from contextlib import AbstractContextManager, suppress

from shelf.agent.events import Event, HistoryChanged, Notice, RequestFinished, RequestStarted, TurnStarted
from shelf.agent.saved.past import Past
from shelf.agent.saved.records import Record, encode
from shelf.agent.saved.store import Deleted, Store, shelf_name
from shelf.errors import ShelfError, UsageError
from shelf.host.calls import ApprovalNeeded, CallDecided, CallFinished
from shelf.host.host import Host
from shelf.text import printable

TITLE_CHARS = 100
# Commits are most of what saving costs. Other events wait for one, since losing them repeats no call.
COMMITTED_AT_ONCE = (ApprovalNeeded, CallDecided, CallFinished, Notice, RequestFinished)


class Saver(AbstractContextManager["Saver"]):
    """A new conversation or, given an id, a saved one. Nobody else can continue it until this is closed."""

    def __init__(self, store: Store, host: Host, id: int | None = None) -> None:
        self.id = id  # a new one has none until its first request
        self.past, self._count = Past(), 0
        self.store, self._host, self._shelf = store, host, shelf_name(host.config)
        if id is not None:
            if (shelf := store.summary(id).shelf) != self._shelf:
                raise UsageError(f"Conversation {id} belongs to another shelf: {shelf}.")
            self.past, self._count = store.claim(id)
        self._title = ""
        self._waiting: list[Record] = []  # not in the file yet
        self._is_unfinished = self._is_unfinished_in_file = self.past.unfinished is not None
        self._is_off = self._is_failing = False

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self.id is not None:
            with suppress(ShelfError):  # it is free anyway once this process ends
                self.store.release(self.id)

    def save(self, event: Event) -> str | None:
        """Gives a warning for the person if saving has begun to fail. Raises if a call must not be sent."""
        if self._is_off:
            return None
        secrets = self._host.secrets
        if isinstance(event, RequestStarted) and not self._title:
            self._title = printable(secrets.mask_stored(event.text)[:TITLE_CHARS]) or "(a prompt)"
        elif isinstance(event, HistoryChanged):
            self._is_unfinished = event.request_start is not None
        if data := encode(event, secrets):
            self._waiting.append((type(event).__name__, data))
        is_first_turn = isinstance(event, TurnStarted) and "RequestStarted" in dict(self._waiting)
        if not (is_first_turn or isinstance(event, COMMITTED_AT_ONCE)):
            return None

        is_sending = isinstance(event, CallDecided) and event.call.started and event.call.tool is not None
        try:
            self._commit(sync=is_sending)
        except ShelfError as error:
            return self._failed(error, is_sending)
        return None

    def _commit(self, *, sync: bool) -> None:
        if self.id is None:
            self.id = self.store.create(self._shelf, self._title, self._waiting)
        else:
            self.store.append(self.id, self._count, self._waiting, sync=sync)
        self._count += len(self._waiting)
        self._waiting.clear()
        self._is_unfinished_in_file, self._is_failing = self._is_unfinished, False

    def _failed(self, error: ShelfError, is_sending: bool) -> str | None:
        """While the file holds an unfinished request, continuing it would repeat any call that it lacks."""
        if isinstance(error, Deleted) or not self._is_unfinished_in_file:
            self._is_off = True
            return f"This conversation is not being saved. {error}"
        if is_sending:
            self._waiting.pop()
            raise ShelfError(f"A call must be saved before it is sent. {error}")
        was_failing, self._is_failing = self._is_failing, True
        return None if was_failing else f"{error} No call is sent until this conversation can be saved again."
