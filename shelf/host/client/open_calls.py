"""The calls that are under way on one server: their deadlines, and what the server sends meanwhile."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from mcp import Client, types
from pydantic import FileUrl

from shelf.host.calls import CallContext, CallProgressed, ServerLogged
from shelf.host.config.spec import ServerSpec
from shelf.host.questions import Question, QuestionCancelled, reply_to
from shelf.host.tool import Json, Tool
from shelf.text import masked_json

MAX_DECLINES = 3  # of one call's questions; after that, the person is left in peace


@dataclass(eq=False)
class OpenCall:
    context: CallContext
    deadline: asyncio.Timeout
    ends_by: float  # however much progress it reports
    questions: set[asyncio.Task[Any]] = field(default_factory=set)
    held: tuple[float, float] | None = None  # while a question is open: since when, and the deadline then
    declines: int = 0

    def extend(self, seconds: float) -> None:
        if self.held is None and not self.deadline.expired():
            self.deadline.reschedule(min(now() + seconds, self.ends_by))

    def hold_for(self, question: asyncio.Task[Any]) -> None:
        """The time that a person takes to answer is not the server's."""
        if (when := self.deadline.when()) is not None and not self.deadline.expired():
            self.held = now(), when
            self.deadline.reschedule(None)
        self.questions.add(question)

    def resume_after(self, question: asyncio.Task[Any]) -> None:
        self.questions.discard(question)
        if self.held and not self.questions:
            (since, when), self.held = self.held, None
            self.ends_by += now() - since
            self.extend(when - since)


class TooSlow(TimeoutError):
    """Its message says which deadline the call missed."""


def now() -> float:
    return asyncio.get_running_loop().time()


CURRENT_CALL: ContextVar[OpenCall | None] = ContextVar("current_call", default=None)


class OpenCalls:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._open: set[OpenCall] = set()

    async def send(self, client: Client, tool: Tool, arguments: Json, context: CallContext) -> Any:
        longest = max(self._spec.max_timeout, self._spec.call_timeout)
        # Not the SDK's timeout: that starts once the request is written, which a stuck server can prevent.
        call = OpenCall(context, asyncio.timeout(self._spec.call_timeout), now() + longest)
        token = CURRENT_CALL.set(call)
        try:
            async with call.deadline:
                self._open.add(call)
                return await self._request(client, tool, arguments, call)
        except TimeoutError:
            if now() >= call.ends_by and longest > self._spec.call_timeout:
                raise TooSlow(f'was still reporting progress after {longest:g} s ("maxTimeout")') from None
            raise TooSlow(f"did not answer within {self._spec.call_timeout:g} s") from None
        finally:
            CURRENT_CALL.reset(token)
            self._open.discard(call)
            for question in call.questions:
                if not any(question in other.questions for other in self._open):
                    question.cancel()

    async def _request(self, client: Client, tool: Tool, arguments: Json, call: OpenCall) -> Any:
        meta = cast(Any, call.context.meta)
        match tool.method:
            case "tools/call":
                return await client.call_tool(
                    tool.name, arguments, None, partial(self._on_progress, call), meta=meta
                )
            case "resources/read":
                return await client.read_resource(arguments["uri"], meta=meta)
            case "prompts/get":
                return await client.get_prompt(arguments["name"], arguments["arguments"], meta=meta)
        asked = types.CompleteRequestParams.model_validate(arguments)
        return await client.complete(asked.ref, arguments["argument"], arguments["context"]["arguments"])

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
        self, call: OpenCall, progress: float, total: float | None, message: str | None
    ) -> None:
        if call in self._open:
            call.extend(self._spec.call_timeout)
            said = masked_json(message, self._spec.secrets)
            call.context.emit(CallProgressed(call.context.call, progress, total, said))

    async def on_roots(self, context: Any) -> types.ListRootsResult:
        folders = map(Path, self._spec.roots)
        return types.ListRootsResult(
            roots=[types.Root(uri=FileUrl(f.as_uri()), name=f.name) for f in folders]
        )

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
        if asking.cancelled() or isinstance(asking.exception(), QuestionCancelled):
            for call in calls:
                call.declines += 1
            return types.ElicitResult(action="cancel")
        action, content = asking.result()
        for call in calls:
            call.declines += action == "decline"
        return types.ElicitResult(
            action=action, content=None if content is None else defaults(question.schema) | content
        )


def defaults(form: Json) -> Json:
    """What a field that the person left out counts as."""
    fields = form.get("properties", {}).items()
    return {name: each["default"] for name, each in fields if isinstance(each, dict) and "default" in each}
