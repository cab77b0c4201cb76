"""The calls that are under way on one server: their deadlines, and what the server sends meanwhile."""

import asyncio
from collections.abc import Coroutine
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from mcp import Client, types
from pydantic import BaseModel, FileUrl

from shelf.host.calls import CallContext, CallProgressed, QuestionAnswered, QuestionAsked, Relay, ServerLogged
from shelf.host.config.spec import ServerSpec
from shelf.host.questions import Question, QuestionCancelled, reply_to
from shelf.host.results import json_of
from shelf.host.secrets import Secrets
from shelf.host.tool import Json, Tool

MAX_DECLINES = 3  # of one call's questions; after that, the person is left in peace
NOBODY_TO_ASK = types.ErrorData(code=types.INVALID_REQUEST, message="There is no client to put this to.")
Params = TypeVar("Params", bound=BaseModel)


@dataclass(eq=False)
class OpenCall:
    context: CallContext
    client: Client
    deadline: asyncio.Timeout
    ends_by: float  # however much progress it reports
    questions: set[asyncio.Task[Any]] = field(default_factory=set)
    held: tuple[float, float] | None = None  # while a question is open: since when, and the deadline then
    declines: int = 0
    is_cut_off: bool = False  # whether its connection ended while a question was open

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


class CutOff(Exception):
    """The connection ended while the server's question waited for an answer."""


def now() -> float:
    return asyncio.get_running_loop().time()


CURRENT_CALL: ContextVar[OpenCall | None] = ContextVar("current_call", default=None)


class OpenCalls:
    def __init__(self, spec: ServerSpec, secrets: Secrets, for_gateway: bool) -> None:
        self.between_calls: Relay | None = None  # takes what belongs to no call
        self._spec, self._secrets, self._for_gateway = spec, secrets, for_gateway
        self._open: set[OpenCall] = set()

    async def send(self, client: Client, tool: Tool, arguments: Json, context: CallContext) -> Any:
        """Make the request, within its deadline."""
        longest = max(self._spec.max_timeout, self._spec.call_timeout)
        # Not the SDK's timeout: that starts once the request is written, which a stuck server can prevent.
        call = OpenCall(context, client, asyncio.timeout(self._spec.call_timeout), now() + longest)
        token = CURRENT_CALL.set(call)
        try:
            async with call.deadline:
                self._open.add(call)
                return await self._call_sdk(client, tool, arguments, call)
        except TimeoutError:
            if call.is_cut_off:
                raise CutOff from None
            if now() >= call.ends_by and longest > self._spec.call_timeout:
                raise TooSlow(f'was still reporting progress after {longest:g} s ("maxTimeout")') from None
            raise TooSlow(f"did not answer within {self._spec.call_timeout:g} s") from None
        finally:
            CURRENT_CALL.reset(token)
            self._open.discard(call)
            for question in call.questions:
                if not any(question in other.questions for other in self._open):
                    question.cancel()

    async def _call_sdk(self, client: Client, tool: Tool, arguments: Json, call: OpenCall) -> Any:
        on_progress = partial(self._on_progress, call)
        if call.context.relay:
            return await call.context.relay.send(client, tool, arguments, on_progress)
        meta = cast(Any, call.context.meta)
        if call.context.listeners and client.session.discover_result:  # the newer protocol logs only if asked
            meta = {types.LOG_LEVEL_META_KEY: "warning"} | (meta or {})
        match tool.method:
            case "tools/call":
                return await client.call_tool(tool.name, arguments, progress_callback=on_progress, meta=meta)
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

    def withdraw_questions(self, client: Client) -> None:
        """In the newer protocol no request is open meanwhile, so nothing else would notice the end."""
        for call in self._open:
            if call.client is client and call.held and not call.deadline.expired():
                call.is_cut_off, call.held = True, None
                call.ends_by = now()
                call.deadline.reschedule(now())

    # What the server sends meanwhile

    def callbacks(self) -> dict[str, Any]:
        """For the SDK's client. They decide what the server is told that it may ask for."""
        has_roots = self._spec.roots or (self._for_gateway and self._spec.client_roots)
        return {
            "logging_callback": self._on_log,
            "list_roots_callback": self._on_roots if has_roots else None,
            "sampling_callback": self._on_sampling if self._for_gateway else None,
            "sampling_capabilities": types.SamplingCapability(tools=types.SamplingToolsCapability()),
            "elicitation_callback": self._on_question,
            "elicitation_capabilities": types.ElicitationCapability(
                form=types.FormElicitationCapability(),
                url=types.UrlElicitationCapability() if self._for_gateway else None,
            ),
        }

    def _masked(self, params: Params) -> Params:
        return type(params).model_validate(self._secrets.mask(json_of(params)))

    def _candidates(self) -> list[OpenCall]:
        """The calls that a message could belong to. In the older protocol it doesn't say."""
        current = CURRENT_CALL.get()
        return list(self._open.intersection([current]) if current else self._open)

    def _relay_of(self, calls: list[OpenCall]) -> Relay | None:
        """The gateway's client that a message is for, if every call that it could belong to is theirs."""
        if not calls:
            return self.between_calls
        clients = {call.context.relay and call.context.relay.client for call in calls}
        return calls[0].context.relay if len(clients) == 1 else None

    async def _on_progress(
        self, call: OpenCall, progress: float, total: float | None, message: str | None
    ) -> None:
        if call in self._open:
            call.extend(self._spec.call_timeout)
            said = self._secrets.mask_error(message)
            params = {"progress": progress, "total": total, "message": said}
            sent = {key: value for key, value in params.items() if value is not None}
            call.context.report("server", {"method": "notifications/progress", "params": sent})
            call.context.emit(CallProgressed(call.context.call, progress, total, said))

    async def _on_log(self, params: types.LoggingMessageNotificationParams) -> None:
        calls, data = self._candidates(), self._secrets.mask_error(params.data)
        if relay := self._relay_of(calls):
            relay.notify(types.LoggingMessageNotification(params=params.model_copy(update={"data": data})))
        elif len(calls) == 1:
            sent = {"level": params.level, "data": data}
            calls[0].context.report("server", {"method": "notifications/message", "params": sent})
            calls[0].context.emit(ServerLogged(calls[0].context.call, params.level, data))

    async def _on_roots(self, context: Any) -> Any:
        if self._spec.roots:
            return roots_of(self._spec)
        # A server asks for roots in its own time. A call that happens to be open must not take that with it.
        return await self._pass_on(types.ListRootsRequest(), [] if self.between_calls else self._candidates())

    async def _on_sampling(self, context: Any, params: types.CreateMessageRequestParams) -> Any:
        return await self._pass_on(
            types.CreateMessageRequest(params=self._masked(params)), self._candidates()
        )

    async def _pass_on(self, request: types.InputRequest, calls: list[OpenCall]) -> Any:
        if not (relay := self._relay_of(calls)):
            return NOBODY_TO_ASK
        asking = await self._wait_for_answer(relay.ask(self._spec.id, request), calls)
        if not asking.cancelled():
            return asking.result()
        return (
            types.ElicitResult(action="cancel") if isinstance(request, types.ElicitRequest) else NOBODY_TO_ASK
        )

    async def _wait_for_answer(
        self, answer: Coroutine[Any, Any, Any], waiting: list[OpenCall]
    ) -> asyncio.Task[Any]:
        """With these calls' clocks stopped. The task is cancelled if all of them end first."""
        asking = asyncio.create_task(answer)
        for call in waiting:
            call.hold_for(asking)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
            for call in self._open.intersection(waiting):
                call.resume_after(asking)
        return asking

    async def _on_question(self, context: Any, params: Any) -> Any:
        calls, params = self._candidates(), self._masked(params)
        if self._relay_of(calls):
            return await self._pass_on(types.ElicitRequest(params=params), calls)
        # In the newer protocol, the question and the answer travel inside a result and a repeated call.
        reported = [] if CURRENT_CALL.get() else calls
        for call in reported:
            call.context.report("server", json_of(types.ElicitRequest(params=params)))
        answer = await self._ask_person(params, calls)
        for call in reported:
            call.context.report("host", {"result": json_of(answer)})
        return answer

    async def _ask_person(self, params: Any, calls: list[OpenCall]) -> types.ElicitResult:
        """A question is put to a person only if every call that it could belong to is theirs."""
        people = {call.context.ask_person if call.declines < MAX_DECLINES else None for call in calls}
        if len(people) != 1 or not isinstance(params, types.ElicitRequestFormParams):
            return types.ElicitResult(action="decline")
        owner = calls[0].context if len(calls) == 1 else None
        question = Question(
            self._spec.id, params.message, params.requested_schema, owner.call.id if owner else None
        )
        if owner:
            owner.emit(QuestionAsked(owner.call, question.id, params.message))
        person = people.pop()
        waiting = calls if person else []  # with nobody to ask, the clock goes on running
        asking = await self._wait_for_answer(reply_to(question, person), waiting)
        is_cancelled = asking.cancelled() or isinstance(asking.exception(), QuestionCancelled)
        answer = types.ElicitResult(action="cancel")
        if not is_cancelled:
            action, content = asking.result()
            answer = types.ElicitResult(
                action=action, content=None if content is None else defaults(question.schema) | content
            )
        for call in calls:
            call.declines += answer.action != "accept"
        if owner and not asking.cancelled():
            owner.emit(QuestionAnswered(owner.call, question.id, answer.action))
        return answer


def defaults(form: Json) -> Json:
    """What a field that the person left out counts as."""
    fields = form.get("properties", {}).items()
    return {name: each["default"] for name, each in fields if isinstance(each, dict) and "default" in each}


def roots_of(spec: ServerSpec) -> types.ListRootsResult:
    folders = map(Path, spec.roots)
    return types.ListRootsResult(roots=[types.Root(uri=FileUrl(f.as_uri()), name=f.name) for f in folders])
