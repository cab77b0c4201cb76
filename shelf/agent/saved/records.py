"""An event as it is stored: JSON, with its secrets masked, and with nothing that an earlier record holds."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import get_args

from shelf.agent.events import ConversationEvent, Event, Notice, ReplyFinished
from shelf.host.calls import (
    ApprovalNeeded,
    Call,
    CallDecided,
    CallFinished,
    CallStarted,
    QuestionAnswered,
    QuestionAsked,
)
from shelf.host.results import Result
from shelf.host.rules import Decision
from shelf.host.secrets import Secrets
from shelf.host.tool import Json, Tool

Record = tuple[str, str]  # the kind of event, and its fields as JSON

PLAIN_EVENTS = {kind.__name__: kind for kind in (*get_args(ConversationEvent), ReplyFinished, Notice)}
WAITS = {kind.__name__: kind for kind in (ApprovalNeeded, QuestionAsked, QuestionAnswered)}
RESULT_FIELDS = ("content", "is_error", "for_person")


def encode(event: Event, secrets: Secrets) -> str | None:
    """None for an event that is not stored. Streamed text is one: a secret can span its pieces."""
    fields: Json
    match event:
        case CallStarted(call):
            kept = ("id", "name", "arguments", "agent", "parent", "tool_use_id")
            fields = {name: getattr(call, name) for name in kept}
        case CallDecided(call, decision):
            tool = call.tool and [call.tool.server_id, call.tool.name]
            fields = {"id": call.id, "tool": tool, "verdict": decision.verdict, "reason": decision.reason}
        case CallFinished(Call(result=Result() as result) as call):
            fields = {"id": call.id, "seconds": call.seconds, "interrupted": call.interrupted}
            fields |= {name: getattr(result, name) for name in RESULT_FIELDS}
        case ApprovalNeeded(call) | QuestionAsked(call) | QuestionAnswered(call):
            fields = vars(event) | {"call": call.id}
        case _ if type(event).__name__ in PLAIN_EVENTS:
            fields = vars(event)
        case _:
            return None
    return json.dumps(secrets.mask_stored(fields))


def decode(records: Iterable[Record]) -> Iterator[Event]:
    calls: dict[str, Call] = {}
    for kind, data in records:
        fields = json.loads(data)
        if kind == "CallStarted":
            call = calls[fields["id"]] = Call(**fields)
            yield CallStarted(call)
        elif kind in WAITS:
            yield WAITS[kind](**fields | {"call": calls[fields["call"]]})
        elif kind == "CallDecided":
            tool, started = fields["tool"] and Tool(*fields["tool"]), fields["verdict"] == "allow"
            call = calls[fields["id"]] = replace(calls[fields["id"]], tool=tool, started=started)
            yield CallDecided(call, Decision(fields["verdict"], fields["reason"]))
        elif kind == "CallFinished":
            result = Result(**{name: fields.pop(name) for name in RESULT_FIELDS})
            yield CallFinished(replace(calls[fields["id"]], result=result, **fields))
        else:
            yield PLAIN_EVENTS[kind](**fields)
