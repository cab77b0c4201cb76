"""What a saved conversation's events add up to: its history, and any request that it was in the middle of."""

import copy
import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from shelf.agent.delegation import DELEGATE
from shelf.agent.events import (
    ConversationOpened,
    Event,
    HistoryChanged,
    ReplyFinished,
    RequestFinished,
    RequestStarted,
)
from shelf.agent.history import drop_thinking, is_thinking, server_blocks
from shelf.agent.loop import tool_result
from shelf.host.calls import Call, CallDecided, CallFinished, CallStarted
from shelf.host.names import digest
from shelf.host.results import Result, note
from shelf.host.search import SEARCH
from shelf.host.secrets import NOT_SAVED
from shelf.host.tool import Json
from shelf.text import shown_name

MAX_NAMES = 10  # of tools that have changed
UNKNOWN = Result.of(
    "The host stopped during this call. Its outcome is unknown: it may have run. Check before you repeat it.",
    is_error=True,
)
NEVER_SENT = Result.of("The host stopped before it sent this call. It was not run.", is_error=True)


@dataclass
class Unfinished:
    """A request that the model never finished answering."""

    text: str
    start: int  # where it begins in the history
    calls: list[Json]  # the `tool_use` blocks that the history ends with
    results: dict[str, Result]  # by their ids, for those that must not be run again
    sent: list[str]  # the names of all the calls that it has made
    crashed: bool  # and was not stopped by the person or an error

    @property
    def waiting(self) -> list[Json]:
        """Its calls to servers that were never sent, such as one that needed approval."""
        unsent = [call for call in self.calls if call["id"] not in self.results]
        return [call for call in unsent if call["name"] not in (SEARCH["name"], DELEGATE["name"])]

    def explain_calls(self, if_waiting: str) -> list[str]:
        """For the person: what becomes of each call that did not end well."""
        notices = []
        for call in self.calls:
            result = self.results.get(call["id"])
            if result is None or result.is_error:
                what = f"is not sent again. {result.text}" if result else f"was never sent, {if_waiting}."
                notices.append(f"{shown_name(call['name'])} {what}")
        return notices

    def give_up(self, messages: list[Json]) -> None:
        """Leave a history that can take a new request."""
        if self.calls:
            answers = [tool_result(call, self.results.get(call["id"], NEVER_SENT)) for call in self.calls]
            messages.append({"role": "user", "content": answers})
        elif all(message["role"] == "user" for message in messages[self.start :]):
            del messages[self.start :]  # left unanswered, it would be acted on along with the next request


@dataclass
class Past:
    messages: list[Json] = field(default_factory=list)
    opened: ConversationOpened | None = None  # what the model was last given
    was_masked: bool = False  # whether the history lacks a secret that the model last saw in it
    unfinished: Unfinished | None = None
    servers: set[str] = field(default_factory=set)  # those that it has called

    def reopen(self, now: ConversationOpened, tools: list[Json], *, resuming: bool) -> list[str]:
        """Edit the history so that the API takes it and the model knows. Gives the news for the person."""
        unfinished, self.unfinished, notices = self.unfinished, None, []
        if unfinished and resuming:
            notices = unfinished.explain_calls("so it is taken up again")
        elif unfinished:
            notices = unfinished.explain_calls("and the new request takes its place")
            unfinished.give_up(self.messages)
        if not (differences := " ".join(self._differences(now, tools))):
            return notices
        contents = [message["content"] for message in self.messages if isinstance(message["content"], list)]
        had_thinking = any(is_thinking(block) for content in contents for block in content)
        start = unfinished.start if unfinished and resuming else len(self.messages)
        said = f"[This conversation was saved, and has been opened again. {differences}]"
        before = [*unbound(self.messages[:start]), {"role": "user", "content": said}]
        self.messages[:] = before + unbound(self.messages[start:])
        if unfinished:
            unfinished.start = len(before)
        return [*notices, differences + (" The model no longer sees its earlier thinking." * had_thinking)]

    def _differences(self, now: ConversationOpened, tools: list[Json]) -> list[str]:
        """Each of these also makes the API refuse the model's earlier thinking."""
        if (before := self.opened) is None:
            return []
        # Version 0.2.0 stored the digest of a tool with its keys unsorted.
        same = {tool["name"] for tool in tools if before.tools.get(tool["name"]) == digest(json.dumps(tool))}
        tools_now = now.tools | {name: before.tools[name] for name in same}
        differences = (
            (before.model != now.model, f"The model was {before.model}, and is now {now.model}."),
            (before.tools != tools_now, tool_changes(before.tools, tools_now)),
            (before.system != now.system, "The system prompt has changed."),
            (self.was_masked, f"Where a secret stood, the conversation now reads {NOT_SAVED}."),
        )
        return [sentence for differs, sentence in differences if differs]


def tool_changes(before: Mapping[str, object], now: Mapping[str, object]) -> str:
    groups = {
        "Gone": [name for name in before if name not in now],
        "New": [name for name in now if name not in before],
        "Changed": [name for name in now if name in before and before[name] != now[name]],
    }
    sentences = ["The tool list has changed."]
    for what, names in groups.items():
        more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
        sentences += [f"{what}: {', '.join(names[:MAX_NAMES])}{more}."] if names else []
    return " ".join(sentences)


def unbound(messages: list[Json]) -> list[Json]:
    """A copy without what ties it to one request's tools: thinking, and references that a search gave."""
    messages = copy.deepcopy(messages)
    for block in server_blocks(messages):
        if block["type"] == "tool_reference":
            block.update(note(f"The search found {block.pop('tool_name')}."))
    drop_thinking(messages)
    return [message for message in messages if message["content"]]


def known_results(
    calls: list[Json], sent: Container[str], finished: Mapping[str, Result]
) -> dict[str, Result]:
    """The answer to each call that must not be run again, by its id. The others never left the host."""
    known = {}
    for call in calls:
        if call["id"] in finished:
            known[call["id"]] = finished[call["id"]]
        elif call["id"] in sent:
            known[call["id"]] = UNKNOWN
    return known


def read_past(events: Iterable[Event]) -> Past:
    past, text, crashed = Past(), "", False
    start: int | None = None
    of_request: dict[str, Call] = {}
    of_reply: dict[str, Call] = {}
    for event in events:
        match event:
            case ConversationOpened():
                past.opened, past.was_masked, crashed = event, False, True
            case HistoryChanged(kept, added, start):
                past.messages[kept:] = added
                past.was_masked = past.was_masked or NOT_SAVED in str(added)
            case RequestFinished():
                crashed = False
            case RequestStarted(text):
                of_request, crashed = {}, True
            case ReplyFinished("main"):
                of_reply.clear()
            case CallStarted(call) | CallDecided(call) | CallFinished(call):
                of_request[call.id] = of_reply[call.id] = call
                if call.started and call.tool:
                    past.servers.add(call.tool.server_id)
    if start is not None:
        last = past.messages[-1]
        blocks = last["content"] if last["role"] == "assistant" else []
        calls = [block for block in blocks if block["type"] == "tool_use"]
        results = results_of(calls, list(of_reply.values()))
        past.unfinished = Unfinished(text, start, calls, results, sent_names(of_request.values()), crashed)
    return past


def results_of(blocks: list[Json], calls: list[Call]) -> dict[str, Result]:
    sent, finished = set(), {}
    for call in calls:
        # A search is made again, since the tools that it found may have gone.
        if call.parent or not call.tool_use_id or (call.name == SEARCH["name"] and not call.tool):
            continue
        if call.result and not call.interrupted:
            finished[call.tool_use_id] = call.result
        elif sent_names([call]):
            sent.add(call.tool_use_id)
        elif names := sent_names(calls_under(call, calls)):
            said = f"The host stopped during this task. It had already called {', '.join(names)}."
            finished[call.tool_use_id] = Result.of(f"{said} Check before you repeat those.", is_error=True)
    return known_results(blocks, sent, finished)


def sent_names(calls: Iterable[Call]) -> list[str]:
    """Of the calls that may have reached a server."""
    return list(dict.fromkeys(call.name for call in calls if call.started and call.tool))


def calls_under(task: Call, calls: list[Call]) -> list[Call]:
    """Those of a sub-agent, and of its own sub-agents."""
    own = [call for call in calls if call.parent == task.id]
    return own + [below for call in own for below in calls_under(call, calls)]
