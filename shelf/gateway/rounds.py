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


class HeldCall(Caller):
    """A call of a newer client, which can be asked only in a reply. So it may outlast several requests."""

    def __init__(
        self, context: Context, client: ClientState, spec: ServerSpec, send: Send, retry: Json
    ) -> None:
        super().__init__(context, client)
        self.retry = retry
        self._answers: list[asyncio.Future[Any]] = []
        self._awaited: asyncio.Future[Any] | None = None
        # The requests that the client has yet to see. None follows them when the call ends.
        self._unasked: asyncio.Queue[tuple[types.InputRequest, asyncio.Future[Any]] | None] = asyncio.Queue()
        self._task = asyncio.create_task(repeat(self, spec, send))
        self._task.add_done_callback(lambda task: self._unasked.put_nowait(None))

    async def put_to_client(self, server_id: str, request: types.InputRequest) -> Any:
        answer: asyncio.Future[Any] = asyncio.Future()
        self._answers.append(answer)
        self._unasked.put_nowait((request, answer))
        reply = await answer
        return reply_type(request).model_validate(reply and json_of(reply))

    async def proceed(self, answer: object) -> Result | types.InputRequest:
        """Hand over the answer to the last request, if there was one. Then wait for what comes next."""
        if self._awaited and not self._awaited.done():  # done, if the server has stopped waiting
            self._awaited.set_result(answer)
        try:
            while unasked := await self._unasked.get():
                request, self._awaited = unasked
                if not self._awaited.done():
                    return request
        except asyncio.CancelledError:
            self.cancel()
            raise
        return self._task.result()

    def cancel(self) -> None:
        """Its requests go too. One may be another call's, which would otherwise wait for ever."""
        for unfinished in (self._task, *self._answers):
            unfinished.cancel()


class Rounds:
    def __init__(self) -> None:
        self._held: dict[str, HeldCall] = {}

    async def run(
        self, context: Context, client: ClientState, params: Any, spec: ServerSpec, send: Send
    ) -> Result:
        """Make the request, or go on with the one that it answers. `raw` may be an `input_required`."""
        if not is_newer(context):
            caller = Caller(context, client)
            result = await repeat(caller, spec, send)
            await caller.finish()
            return result
        state = State(**json.loads(params.request_state)) if params.request_state else State(spec.id)
        if state.server_id != spec.id:  # a name with no prefix can change hands
            raise MCPError(types.INVALID_PARAMS, "This requestState is another server's.")
        responses = params.input_responses or {}
        if state.held is None:
            call = HeldCall(context, client, spec, send, retry_of(spec, responses, state))
        elif state.held in self._held:
            call = self._held.pop(state.held)
            call.resume(context)
        else:
            return Result.of(NOT_WAITING, is_error=True)

        outcome = await call.proceed(responses.get(KEY))
        await call.finish()
        if isinstance(outcome, Result):
            return outcome
        held = secrets.token_urlsafe()
        self._held[held] = call
        asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._give_up, held)
        return input_required({KEY: outcome}, State(spec.id, held))

    def _give_up(self, held: str) -> None:
        if call := self._held.pop(held, None):  # unless its answer has come
            call.cancel()


def input_required(requests: dict[str, types.InputRequest], state: State, meta: Json | None = None) -> Result:
    written = json.dumps(asdict(state)) if state != State(state.server_id) else None
    raw = types.InputRequiredResult(input_requests=requests or None, request_state=written, _meta=meta)
    return Result([], raw=raw)


async def repeat(caller: Caller, spec: ServerSpec, send: Send) -> Result:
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
            return input_required({key: attributed(spec.id, rest[key]) for key in rest}, state, needed.meta)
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
