"""The wire: each turn's messages to and from the model and the servers, written out on demand."""

from dataclasses import dataclass, field

from shelf.agent.events import ConversationOpened, Event, TurnEnded, TurnStarted
from shelf.agent.history import server_blocks
from shelf.app.feed import Feed
from shelf.app.masking import handle, pretty
from shelf.errors import UsageError
from shelf.host.calls import PERSON, Call, CallFinished, CallStarted, MessagePassed
from shelf.host.tool import Json

MAX_TURNS = 50
MAX_NOTIFICATIONS = 20  # for one call


@dataclass
class Exchange:
    call: Call
    turn: "WireTurn"
    messages: list[MessagePassed] = field(default_factory=list)
    notifications: int = 0


@dataclass
class WireTurn:
    entry: Json
    request: Json | None  # None for calls that no request led to
    outcomes: list[Json] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)


class Wire:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._turns: dict[int, WireTurn] = {}  # by entry id
        self._latest: dict[str | None, WireTurn] = {}  # by parent id, which is None for the main agent
        self._open: dict[str, Exchange] = {}  # by call id
        self._count = 0

    def on_event(self, event: Event) -> None:
        match event:
            case ConversationOpened():
                self._latest.clear()
            case TurnStarted(agent, request, parent):
                self._count += 1
                facts = {"tools": len(request.get("tools", ())), "messages": len(request["messages"])}
                in_view = tools_in_view(request)
                self._latest[parent] = self._add(
                    agent, request, number=self._count, in_view=in_view and len(in_view), **facts
                )
            case TurnEnded(_, outcome, parent):
                turn, has_failed = self._latest[parent], isinstance(outcome, str)
                turn.outcomes.append({"error": outcome} if has_failed else {"reply": pretty(outcome)})
                self._feed.update(turn.entry, has_failed=has_failed)
            case CallStarted(call) if call.agent == PERSON or call.parent in self._latest:
                self._add_exchange(call)
            case MessagePassed():
                self._message_passed(event)
            case CallFinished(call) if exchange := self._open.pop(call.id, None):
                self._latest.pop(call.id, None)
                exchange.call = call
                self._feed.update(exchange.turn.entry)

    def view(self, turn_id: int) -> Json:
        if (turn := self._turns.get(turn_id)) is None:
            raise UsageError(f"Only the last {MAX_TURNS} turns are kept.")
        return {
            # The SDK adds "stream" as it sends the request.
            "request": turn.request and pretty(turn.request | {"stream": True}),
            "in_view": turn.request and tools_in_view(turn.request),
            "outcomes": turn.outcomes,
            "calls": [self._exchange_view(exchange) for exchange in turn.exchanges],
        }

    def _message_passed(self, event: MessagePassed) -> None:
        # A saved request's call has no turn here. It gets one only if it is taken up again, and so sent.
        exchange = self._open.get(event.call.id) or self._add_exchange(event.call)
        is_notification = event.message.get("method", "").startswith("notifications/")
        exchange.notifications += is_notification
        if not is_notification or exchange.notifications <= MAX_NOTIFICATIONS:
            exchange.call = event.call
            exchange.messages.append(event)
            self._feed.update(exchange.turn.entry)

    def _add_exchange(self, call: Call) -> Exchange:
        turn = (call.agent != PERSON and self._latest.get(call.parent)) or self._add(call.agent, None)
        exchange = self._open[call.id] = Exchange(call, turn)
        turn.exchanges.append(exchange)
        self._feed.update(turn.entry, calls=len(turn.exchanges))
        return exchange

    def _add(self, agent: str, request: Json | None, **facts: object) -> WireTurn:
        turn = WireTurn(self._feed.add("turn", agent=agent, calls=0, **facts), request)
        self._turns[turn.entry["id"]] = turn
        if len(self._turns) > MAX_TURNS:
            del self._turns[next(iter(self._turns))]
        return turn

    def _exchange_view(self, exchange: Exchange) -> Json:
        call = exchange.call
        return {
            "name": call.name,
            "server": call.tool and handle(call.tool.server_id),
            "messages": [
                {"sender": each.sender, "text": pretty(meta_last(each.message))} for each in exchange.messages
            ],
            "left_out": max(0, exchange.notifications - MAX_NOTIFICATIONS),
            "instead": call.result.text if call.result and not call.result.raw else None,
        }


def meta_last(message: Json) -> Json:
    """The SDK puts `_meta` first, where it would push the name and the arguments out of sight."""
    return {
        key: dict(sorted(part.items(), key=lambda item: item[0] == "_meta"))
        if isinstance(part, dict)
        else part
        for key, part in message.items()
    }


def tools_in_view(request: Json) -> list[str] | None:
    """In search mode: those that are not deferred or that a result has referred to. Otherwise None."""
    tools = request.get("tools", [])
    names = [tool["name"] for tool in tools if not tool.get("defer_loading")]
    if len(names) == len(tools):
        return None
    found = (block for block in server_blocks(request["messages"]) if block["type"] == "tool_reference")
    return list(dict.fromkeys([*names, *(block["tool_name"] for block in found)]))
