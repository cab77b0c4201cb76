"""The wire: each turn's request to the model and the MCP calls that followed, written out on demand."""

from shelf.app.masking import Mask, handle, pretty
from shelf.errors import UsageError
from shelf.host.calls import Call
from shelf.host.schemas import restore_names
from shelf.host.tool import Json

MAX_TURNS = 50
MAX_SHOWN_CHARS = 4_000_000


class Wire:
    def __init__(self) -> None:
        self._turns: dict[int, tuple[Json | None, dict[str, Call]]] = {}

    def add_turn(self, turn_id: int, request: Json | None) -> None:
        self._turns[turn_id] = request, {}
        if len(self._turns) > MAX_TURNS:
            del self._turns[next(iter(self._turns))]

    def set_call(self, turn_id: int, call: Call) -> None:
        if turn_id in self._turns:
            self._turns[turn_id][1][call.id] = call

    def view(self, turn_id: int, mask: Mask) -> Json:
        if turn_id not in self._turns:
            raise UsageError(f"Only the last {MAX_TURNS} turns are kept.")
        request, calls = self._turns[turn_id]
        # The SDK adds "stream" as it sends the request.
        body = request and shown(request | {"stream": True}, mask)
        return {"request": body, "calls": [call_view(call, mask) for call in calls.values()]}


def call_view(call: Call, mask: Mask) -> Json:
    view: Json = {"name": call.name, "server": call.tool and handle(call.tool.server_id)}
    if call.tool and call.started:
        params = {"name": call.tool.name, "arguments": restore_names(call.arguments, call.tool.renamed)}
        view["request"] = shown({"method": "tools/call", "params": params}, mask)
    if call.result and call.result.raw:
        result = call.result.raw.model_dump(mode="json", by_alias=True, exclude_unset=True)
        view["result"] = shown({"content": []} | result, mask)  # the content goes first, where it is seen
    elif call.result:
        view["instead"] = call.result.text
    return view


def shown(value: Json, mask: Mask) -> str:
    text = mask.text(pretty(value))  # before the cut, which could halve a secret
    more = len(text) - MAX_SHOWN_CHARS
    return text if more <= 0 else f"{text[:MAX_SHOWN_CHARS]}\n[{more:,} more characters are not shown.]"
