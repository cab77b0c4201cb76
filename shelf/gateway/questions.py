"""Passing a server's question on to the gateway's client, and the answer back.

In the older protocol we send the client a request of our own. In the newer one we can only reply: the
reply carries the question, and the client repeats its call with the answer. The real call stays open
meanwhile, so it runs once.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from shelf.host.questions import AskPerson, Question
from shelf.host.results import Result
from shelf.host.tool import Json

Call = Callable[[AskPerson | None], Coroutine[Any, Any, Result]]

ANSWER_SECONDS = 600.0  # a client that has left says nothing, so its call is cancelled after this long
KEY = "question"
CAN_FILL_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)
NOT_WAITING = (
    "No call is waiting for this answer: it came too late, or twice. The call may have run in part."
    " It was not sent again; check before repeating it."
)


def form(question: Question) -> types.ElicitRequestFormParams:
    """The client knows only the gateway, so the message has to say who is asking."""
    message = f"{question.server_id} asks: {question.message}"
    return types.ElicitRequestFormParams(message=message, requested_schema=question.schema)


def fields_of(reply: object) -> Json | None:
    if isinstance(reply, types.ElicitResult) and reply.action == "accept":
        return dict(reply.content or {})
    return None


@dataclass(frozen=True)
class AskByRequest:
    """Equal for all the calls of one client, which tells the host that the same person is behind them."""

    client: int
    context: ServerRequestContext[Any] = field(compare=False)

    async def __call__(self, question: Question) -> Json | None:
        asked, session = form(question), self.context.session
        try:
            reply = await session.elicit_form(asked.message, asked.requested_schema, self.context.request_id)
        except (MCPError, ValidationError):
            return None
        return fields_of(reply)


class AskByReply:
    """One call, which may outlast several of the client's requests."""

    def __init__(self, call: Call) -> None:
        self._unasked: asyncio.Queue[tuple[Question, asyncio.Future[Json | None]]] = asyncio.Queue()
        self._answer: asyncio.Future[Json | None] | None = None
        self.task = asyncio.create_task(call(self._ask))

    async def _ask(self, question: Question) -> Json | None:
        answer: asyncio.Future[Json | None] = asyncio.Future()
        self._unasked.put_nowait((question, answer))
        return await answer

    async def proceed(self, answer: Json | None) -> Result | Question:
        """Hand over the answer to the last question, if there was one. Then wait for what comes next."""
        if self._answer and not self._answer.done():  # done, if the server has stopped waiting
            self._answer.set_result(answer)
        asking = asyncio.create_task(self._unasked.get())
        try:
            await asyncio.wait([self.task, asking], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.task.cancel()
            raise
        finally:
            asking.cancel()
        if self.task.done():
            return self.task.result()
        question, self._answer = asking.result()
        return question


class Relay:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], tuple[AskByReply, asyncio.TimerHandle]] = {}

    async def run(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams, call: Call
    ) -> Result | types.InputRequiredResult:
        """Make the call, or go on with the one that this request answers."""
        if params.request_state is not None:
            if (params.name, params.request_state) not in self._waiting:
                return Result.of(NOT_WAITING, is_error=True)
            open_call, timer = self._waiting.pop((params.name, params.request_state))
            timer.cancel()
        elif not context.session.check_client_capability(CAN_FILL_FORMS):
            return await call(None)
        elif context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await call(AskByRequest(id(context.session.client_params), context))
        else:
            open_call = AskByReply(call)

        outcome = await open_call.proceed(fields_of((params.input_responses or {}).get(KEY)))
        if isinstance(outcome, Result):
            return outcome
        state = secrets.token_urlsafe()  # unguessable, so no other client can answer
        timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._give_up, params.name, state)
        self._waiting[params.name, state] = open_call, timer
        return types.InputRequiredResult(
            input_requests={KEY: types.ElicitRequest(params=form(outcome))}, request_state=state
        )

    def _give_up(self, name: str, state: str) -> None:
        open_call, _ = self._waiting.pop((name, state))
        open_call.task.cancel()
