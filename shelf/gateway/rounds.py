"""A call during which the server asks for something, in each pairing of the protocol's eras.

| Client | Server | |
| older | older | The server's request is sent on, by `Caller.ask` |
| older | newer | Its `input_required` becomes requests of our own, and we repeat the call with the answers |
| newer | older | Its request becomes an `input_required`. The call is held open meanwhile, so it runs once |
| newer | newer | Its `input_required` is handed through, and so is the client's retry |
"""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from mcp import MCPError, types

from shelf.gateway.clients import (
    Caller,
    ClientState,
    Context,
    attributed,
    can_answer,
    is_newer,
    refusal,
    reply_type,
)
from shelf.host.client.open_calls import roots_of
from shelf.host.config.spec import ServerSpec
from shelf.host.results import Result, json_of
from shelf.host.tool import Json

Send = Callable[..., Awaitable[Result]]  # takes `Caller.options`
RoundResult = Result | types.InputRequiredResult

ANSWER_SECONDS = 600.0  # a client that has left says nothing, so its call is cancelled after this long
MAX_ROUNDS = 10
PAUSE_SECONDS = 0.25  # before repeating a call whose server asked for nothing but time
KEY = "question"
NOT_WAITING = (
    "No call is waiting for this answer: it came too late, or twice. The call may have run in part."
    " It was not sent again; check before repeating it."
)


@dataclass(frozen=True)
class State:
    """Our `requestState`. On its way out the SDK seals it, and binds it to the name and the arguments."""

    server_id: str
    held: str | None = None  # which held call it goes on with
    inner: str | None = None  # the server's own state
    answers: Json = field(default_factory=dict)  # those that the gateway gave itself

    def __str__(self) -> str:
        return json.dumps(asdict(self))


class HoldingCaller(Caller):
    """A client of the newer protocol, which can be asked only in a reply."""

    def __init__(self, context: Context, client: ClientState) -> None:
        super().__init__(context, client)
        self.unasked: asyncio.Queue[tuple[types.InputRequest, asyncio.Future[Any]]] = asyncio.Queue()

    async def ask(self, server_id: str, request: types.InputRequest) -> Any:
        if not can_answer(self.context, request):
            return refusal(request)
        answer: asyncio.Future[Any] = asyncio.Future()
        self.unasked.put_nowait((attributed(server_id, request), answer))
        reply = await answer
        try:
            return reply_type(request).model_validate(reply and json_of(reply))
        except ValueError:  # none, or one of another kind
            return refusal(request)


class HeldCall:
    """One call, which may outlast several of the client's requests."""

    def __init__(self, caller: HoldingCaller, call: Awaitable[RoundResult]) -> None:
        self.caller = caller
        self.task = asyncio.ensure_future(call)
        self._answer: asyncio.Future[Any] | None = None

    async def proceed(self, answer: object) -> RoundResult | types.InputRequest:
        """Hand over the answer to the last request, if there was one. Then wait for what comes next."""
        if self._answer and not self._answer.done():  # done, if the server has stopped waiting
            self._answer.set_result(answer)
        asking = asyncio.create_task(self.caller.unasked.get())
        try:
            await asyncio.wait([self.task, asking], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.cancel()
            raise
        finally:
            is_asked = not asking.cancel()
        if not is_asked:
            return self.task.result()
        request, self._answer = asking.result()
        return await self.proceed(None) if self._answer.done() else request

    def cancel(self) -> None:
        """Its requests go too. One may be another call's, which would otherwise wait for ever."""
        self.task.cancel()
        if self._answer:
            self._answer.cancel()
        while not self.caller.unasked.empty():
            self.caller.unasked.get_nowait()[1].cancel()


class Rounds:
    def __init__(self) -> None:
        self._held: dict[str, tuple[HeldCall, asyncio.TimerHandle]] = {}

    async def run(
        self, context: Context, client: ClientState, params: Any, spec: ServerSpec, send: Send
    ) -> RoundResult:
        """Make the request, or go on with the one that it answers."""
        if not is_newer(context):
            return await to_the_end(Caller(context, client), spec, send)
        state = State(**json.loads(params.request_state)) if params.request_state else State(spec.id)
        if state.server_id != spec.id:  # a name with no prefix can change hands
            raise MCPError(types.INVALID_PARAMS, "This requestState is another server's.")
        responses = params.input_responses or {}
        if state.held is None:
            caller = HoldingCaller(context, client)
            caller.retry = retry_of(spec, responses, state)
            if not caller.capabilities:  # it will be asked nothing, which saves a task
                return await to_the_end(caller, spec, send)
            call = HeldCall(caller, repeat(caller, spec, send))
        elif state.held in self._held:
            call, timer = self._held.pop(state.held)
            timer.cancel()
            call.caller.resume(context)
        else:
            return Result.of(NOT_WAITING, is_error=True)

        outcome = await call.proceed(responses.get(KEY))
        await call.caller.finish()
        if isinstance(outcome, Result | types.InputRequiredResult):
            return outcome
        held = secrets.token_urlsafe()
        self._held[held] = call, asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._give_up, held)
        return types.InputRequiredResult(
            input_requests={KEY: outcome}, request_state=str(State(spec.id, held))
        )

    def _give_up(self, held: str) -> None:
        call, _ = self._held.pop(held)
        call.cancel()


async def to_the_end(caller: Caller, spec: ServerSpec, send: Send) -> RoundResult:
    outcome = await repeat(caller, spec, send)
    await caller.finish()
    return outcome


async def repeat(caller: Caller, spec: ServerSpec, send: Send) -> RoundResult:
    """Send the request until there is a result, or an `input_required` that is the client's to answer."""
    for _ in range(MAX_ROUNDS):
        result = await send(**caller.options(spec))
        if (visits := visits_needed(result)) and is_newer(caller.context):
            # That error is forbidden in the newer protocol. It means that the call has not run.
            if all([(await caller.ask(spec.id, visit)).action == "accept" for visit in visits]):
                continue
            urls = ", ".join(getattr(visit.params, "url", "") for visit in visits)
            return Result.of(f"{result.text}\nThe person must first visit: {urls}", is_error=True)
        caller.client.visits += [(spec.id, getattr(visit.params, "elicitation_id", "")) for visit in visits]
        if not isinstance(needed := result.raw, types.InputRequiredResult):
            return result
        asked = needed.input_requests or {}
        own = {key: answer for key in asked if (answer := own_answer(caller, spec, asked[key]))}
        rest = {key: request for key, request in asked.items() if key not in own}
        state = State(spec.id, None, needed.request_state, own)
        if is_newer(caller.context) and (rest or not asked):
            return types.InputRequiredResult(
                input_requests={key: attributed(spec.id, request) for key, request in rest.items()} or None,
                request_state=str(state) if state != State(spec.id) else None,
                _meta=needed.meta,
            )
        responses = {key: await caller.ask(spec.id, request) for key, request in rest.items()}
        for failure in responses.values():
            if isinstance(failure, types.ErrorData):
                return Result.of(f"Server '{spec.id}' needs an answer: {failure.message}", is_error=True)
        if not asked:
            await asyncio.sleep(PAUSE_SECONDS)
        caller.retry = retry_of(spec, responses, state)
    return Result.of(
        f"Server '{spec.id}' was still asking for input after {MAX_ROUNDS} rounds.", is_error=True
    )


def visits_needed(result: Result) -> list[types.ElicitRequest]:
    """The pages that a server of the older protocol wants visited before it will take a call."""
    if result.error and result.error.code == types.URL_ELICITATION_REQUIRED:
        with suppress(ValueError):
            needed = types.ElicitationRequiredErrorData.model_validate(result.error.data)
            return [types.ElicitRequest(params=params) for params in needed.elicitations]
    return []


def own_answer(caller: Caller, spec: ServerSpec, request: types.InputRequest) -> Json | None:
    # MCP's conformance suite expects a newer client to be asked. `retry_of` keeps its answer from the server.
    is_passed_on = spec.client_roots or (caller.era == "newer" and not spec.roots)
    if isinstance(request, types.ListRootsRequest) and not is_passed_on:
        return json_of(roots_of(spec))
    if isinstance(request, types.ElicitRequest) and not can_answer(caller.context, request):
        return json_of(refusal(request))
    return None


def retry_of(spec: ServerSpec, responses: Json, state: State) -> Json:
    """What to add to a request that is repeated. A client's roots go only where the entry asks for them."""
    answers = {key: json_of(each) for key, each in responses.items()}
    if not spec.client_roots:
        answers |= {key: json_of(roots_of(spec)) for key, answer in answers.items() if "roots" in answer}
    retry = {"inputResponses": (answers | state.answers) or None, "requestState": state.inner}
    return {key: value for key, value in retry.items() if value is not None}
