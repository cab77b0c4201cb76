"""The calls that are under way on one server: their deadlines, and what the server sends meanwhile."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from mcp import Client, types

from shelf.host.calls import CallContext, CallProgressed, ServerLogged
from shelf.host.config.spec import ServerSpec
from shelf.host.questions import Question, reply_to
from shelf.host.tool import Json
from shelf.text import masked_json

MAX_DECLINES = 3  # of one call's questions; after that, the person is left in peace


@dataclass(eq=False)
class OpenCall:
    context: CallContext
    deadline: asyncio.Timeout
    questions: set[asyncio.Task[Any]] = field(default_factory=set)
    seconds_left: float = 0.0  # while a question holds the deadline
    declines: int = 0

    def hold_for(self, question: asyncio.Task[Any]) -> None:
        """The time that a person takes to answer is not the server's."""
        if (when := self.deadline.when()) is not None and not self.deadline.expired():
            self.seconds_left = when - asyncio.get_running_loop().time()
            self.deadline.reschedule(None)
        self.questions.add(question)

    def resume_after(self, question: asyncio.Task[Any]) -> None:
        self.questions.discard(question)
        if not self.questions and not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time() + self.seconds_left)


CURRENT_CALL: ContextVar[OpenCall | None] = ContextVar("current_call", default=None)


class OpenCalls:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._open: set[OpenCall] = set()

    async def send(
        self, client: Client, name: str, arguments: Json, context: CallContext
    ) -> types.CallToolResult:
        on_progress = partial(self._on_progress, context) if context.listeners else None
        # Not the SDK's timeout: that starts once the request is written, which a stuck server can prevent.
        async with asyncio.timeout(self._spec.call_timeout) as deadline:
            call = OpenCall(context, deadline)
            self._open.add(call)
            token = CURRENT_CALL.set(call)
            try:
                return await client.call_tool(
                    name, arguments, None, on_progress, meta=cast(Any, context.meta)
                )
            finally:
                CURRENT_CALL.reset(token)
                self._open.remove(call)
                for question in call.questions:
                    if not any(question in other.questions for other in self._open):
                        question.cancel()

    async def answered(self) -> None:
        """Give the other calls a moment to get their own replies, before their connection is ended."""
        for _ in range(200):
            if not self._open:
                return
            await asyncio.sleep(0.01)

    def _candidates(self) -> list[OpenCall]:
        """The calls that a message could belong to. In the older protocol it doesn't say."""
        current = CURRENT_CALL.get()
        return [current] if current and current in self._open else list(self._open)

    async def _on_progress(
        self, context: CallContext, progress: float, total: float | None, message: str | None
    ) -> None:
        context.emit(CallProgressed(context.call, progress, total, masked_json(message, self._spec.secrets)))

    async def on_log(self, params: types.LoggingMessageNotificationParams) -> None:
        if len(calls := self._candidates()) == 1:
            context = calls[0].context
            context.emit(
                ServerLogged(context.call, params.level, masked_json(params.data, self._spec.secrets))
            )

    async def on_question(self, context: Any, params: Any) -> types.ElicitResult:
        """A question is put to a person only if every call that it could belong to is theirs."""
        calls = self._candidates()
        people = {call.context.ask_person if call.declines < MAX_DECLINES else None for call in calls}
        if len(people) != 1 or not isinstance(params, types.ElicitRequestFormParams):
            return types.ElicitResult(action="decline")
        call_id = calls[0].context.call.id if len(calls) == 1 else None
        question = Question(self._spec.id, params.message, params.requested_schema, call_id)
        person = people.pop()
        asking = asyncio.create_task(reply_to(question, person))
        waiting = calls if person else []  # with nobody to ask, the clock goes on running
        for call in waiting:
            call.hold_for(asking)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
            for call in self._open.intersection(waiting):
                call.resume_after(asking)
        if asking.cancelled():
            return types.ElicitResult(action="cancel")
        action, content = asking.result()
        for call in calls:
            call.declines += action == "decline"
        return types.ElicitResult(action=action, content=content)
