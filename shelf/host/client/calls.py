"""The calls that are under way on one server: their deadlines, and who answers their questions."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from mcp import Client, types

from shelf.host.config.spec import ServerSpec
from shelf.host.questions import AskPerson, Question, reply_to
from shelf.host.tool import Json


@dataclass(eq=False)
class OpenCall:
    deadline: asyncio.Timeout
    ask_person: AskPerson | None


CURRENT_CALL: ContextVar[OpenCall | None] = ContextVar("current_call", default=None)


class OpenCalls:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._open: dict[OpenCall, set[asyncio.Task[Any]]] = {}  # each with the questions that it waits on

    async def send(
        self, client: Client, name: str, arguments: Json, ask_person: AskPerson | None
    ) -> types.CallToolResult:
        # Not the SDK's timeout: that starts once the request is written, which a stuck server can prevent.
        async with asyncio.timeout(self._spec.call_timeout) as deadline:
            call = OpenCall(deadline, ask_person)
            self._open[call] = set()
            token = CURRENT_CALL.set(call)
            try:
                return await client.call_tool(name, arguments)
            finally:
                CURRENT_CALL.reset(token)
                for question in self._open.pop(call):
                    if not any(question in others for others in self._open.values()):
                        question.cancel()

    async def answered(self) -> None:
        """Give the other calls a moment to get their own replies, before their connection is ended."""
        for _ in range(200):
            if not self._open:
                return
            await asyncio.sleep(0.01)

    async def on_question(self, context: Any, params: Any) -> types.ElicitResult:
        # On the older protocol a question doesn't say which call it belongs to. It is put to a person only
        # if every open call is theirs.
        current = CURRENT_CALL.get()
        calls = [current] if current in self._open else list(self._open)
        people = {call.ask_person for call in calls}
        is_form = isinstance(params, types.ElicitRequestFormParams)
        question = Question(self._spec.id, params.message, params.requested_schema if is_form else {})
        asking = asyncio.create_task(
            reply_to(question, people.pop() if is_form and len(people) == 1 else None)
        )
        for call in calls:
            self._open[call].add(asking)
        self._set_deadlines(calls)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
            for call in calls:
                self._open.get(call, set()).discard(asking)
            self._set_deadlines(calls)
        if asking.cancelled():
            return types.ElicitResult(action="cancel")
        action, content = asking.result()
        return types.ElicitResult(action=action, content=content)

    def _set_deadlines(self, calls: list[OpenCall]) -> None:
        """The time that a person takes to answer is not the server's."""
        afresh = asyncio.get_running_loop().time() + self._spec.call_timeout
        for call in calls:
            if call in self._open and not call.deadline.expired():
                call.deadline.reschedule(None if self._open[call] else afresh)
