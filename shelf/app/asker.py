"""Asking the person at the page: the entry of an approval or a question gets controls, and waits."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from shelf.agent.approvals import Approval, Choice
from shelf.agent.forms import fields_of
from shelf.app.feed import Feed
from shelf.app.forms import field_view, read_form
from shelf.app.masking import approval_pieces, handle
from shelf.app.recorder import APPROVAL, CallCards
from shelf.errors import ServerUnavailable, UsageError
from shelf.host.client.repair import repair_schema
from shelf.host.host import Host
from shelf.host.questions import Question, QuestionCancelled
from shelf.host.tool import Json
from shelf.text import shown_name, visible

Read = Callable[[object], tuple[str, Any]]  # what the page sent -> the entry's new state, and the answer


class Asker:
    def __init__(self, host: Host, feed: Feed, cards: CallCards) -> None:
        self._host = host
        self._feed = feed
        self._cards = cards
        self._waiting: dict[int, tuple[Json, Read, asyncio.Future[Any]]] = {}  # by entry id

    async def approve(self, approval: Approval) -> Choice:
        def read(choice: object) -> tuple[str, Any]:
            if choice not in ("once", "no") and not (choice == "always" and approval.can_remember):
                raise UsageError("That is not one of the choices.")
            return str(choice), choice

        def withdraw_if_stopped() -> None:
            """One that has only failed is tried again for the call, so a yes may still hold."""
            status = self._host.servers[tool.server_id]
            if status.state in ("stopped", "disabled") and not answered.done():
                problem = f"{status.unavailable(tool.server_id)}\nThe call was not sent."
                answered.set_exception(ServerUnavailable(problem))

        tool = approval.tool
        with self._asking(
            self._cards.inside(approval.call_id, APPROVAL) or self._feed.add("approval"),
            read,
            key=shown_name(tool.key),
            reason=visible(approval.reason),
            pieces=approval_pieces(approval.arguments, self._host.secrets),
            changes=approval.changes and visible(approval.changes),
            can_remember=approval.can_remember,
        ) as answered:
            withdraw_if_stopped()  # it may have waited its turn
            stop_listening = self._host.on_change(withdraw_if_stopped)
            try:
                choice: Choice = await answered
            finally:
                stop_listening()
        return choice

    async def answer(self, question: Question) -> Json | None:
        fields = fields_of(*repair_schema(question.schema))

        def read(typed: object) -> tuple[str, Any]:
            if typed == "cancel":
                return "cancelled", QuestionCancelled()
            if not isinstance(typed, Mapping):
                return "declined", None
            answer = read_form(fields, typed)
            for field in fields:
                if problem := field.problem(answer):
                    raise UsageError(problem)
                answer = field.default | answer
            return "answered", answer

        with self._asking(
            self._cards.inside(question.call_id, question.id) or self._feed.add("question"),
            read,
            server=handle(question.server_id),
            message=question.message,
            fields=[field_view(field) for field in fields],
        ) as answered:
            answer: Json | QuestionCancelled | None = await answered
        if isinstance(answer, QuestionCancelled):
            raise answer
        return answer

    def reply(self, entry_id: int, sent: object) -> None:
        if entry_id not in self._waiting or self._waiting[entry_id][-1].done():
            raise UsageError("That is no longer waiting for an answer.")
        entry, read, answered = self._waiting[entry_id]
        state, answer = read(sent)
        self._feed.update(entry, state=state)
        answered.set_result(answer)

    @contextmanager
    def _asking(self, entry: Json, read: Read, **fields: Any) -> Iterator[asyncio.Future[Any]]:
        answered = asyncio.get_running_loop().create_future()
        self._waiting[entry["id"]] = entry, read, answered
        self._feed.update(entry, state="waiting", **fields)
        try:
            yield answered
        finally:
            del self._waiting[entry["id"]]
            if entry["state"] == "waiting":
                self._feed.update(entry, state="withdrawn")
