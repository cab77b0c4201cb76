"""Taking out of a conversation what keeps the API from accepting it, and no more."""

import copy
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from shelf.host.results import note
from shelf.host.tool import Json
from shelf.text import counted

# Only the endpoint knows its limits, so its refusal decides. These are Claude's words and llama.cpp's.
TOO_LONG = re.compile(r"too long|context (limit|size|window|length)", re.IGNORECASE)
TOO_MANY_FILES = re.compile(r"many.image|too much media|maximum of \d+ (images|PDF)", re.IGNORECASE)
BAD_FILE = re.compile(r"\b(image|PDF)", re.IGNORECASE)
STALE_THINKING = re.compile(r"bound to a different conversation", re.IGNORECASE)

FILES = ("image", "document")
KEPT_CHARS = 200  # enough of a result to show what it was, and that its call ran
CUT = "\n[The host cut a part here, to make room. Asking for the same again won't show more at once.]\n"
LEFT_OUT = "[The host left out the start of this conversation, to make room.]"


@dataclass
class History:
    past: list[Json]
    current: list[Json]  # the request that is being answered
    lost: Counter[str] = field(default_factory=Counter)  # what the model no longer sees, by kind

    @property
    def messages(self) -> list[Json]:
        return self.past + self.current

    @property
    def losses(self) -> str:
        return ", ".join(
            counted(number, kind) if kind in FILES else kind for kind, number in self.lost.items()
        )

    def after_refusal(self, status: int | None, reason: str) -> "History | None":
        """A history that is worth trying, if it was this one's content that got the request refused."""
        if status == 413 or (status == 400 and TOO_LONG.search(reason)):
            return self.with_room()
        if status not in (400, 500):  # llama.cpp answers 500 to an image that its model can't take
            return None
        trimmed = copy.deepcopy(self)
        files = files_in(trimmed.messages)
        if STALE_THINKING.search(reason):
            drop_thinking(trimmed.messages)
            trimmed.lost["its earlier thinking"] += trimmed.messages != self.messages
        elif TOO_MANY_FILES.search(reason):
            trimmed._drop_files(files[: (len(files) + 1) // 2], "there were too many")
        elif BAD_FILE.search(reason):
            # The refusal doesn't say which. But the model has read all that came before its last reply.
            unread = takewhile(lambda message: message["role"] == "user", reversed(trimmed.messages))
            trimmed._drop_files(files_in(list(unread)) or files, "the model can't read it, or one beside it")
        return trimmed._in_place_of(self)

    def with_room(self) -> "History | None":
        """About half the size. Each edit costs the prompt cache, so one large edit beats many small ones."""
        trimmed, past, current = copy.deepcopy(self), size(self.past), size(self.current)
        cut_past, cut_current = partial(trimmed._cut, trimmed.past), partial(trimmed._cut, trimmed.current)
        steps: list[Callable[[int], None]] = [cut_past, cut_current]
        steps.insert(1 if past > current else 2, trimmed._drop_requests)
        whole = now = past + current
        for step in steps:
            if now > 0.75 * whole:
                step(now - whole // 2)
                now = size(trimmed.messages)
        return trimmed._in_place_of(self)

    def _cut(self, messages: list[Json], excess: int) -> None:
        """Oldest first. What the person and the model said is never cut."""
        for block in server_blocks(messages):
            if excess <= 0:
                return
            if "source" in block:
                excess -= size(block)
                self._drop_files([block], "room was needed")
            elif text := block.get("text"):
                block["text"] = cut_middle(text, max(KEPT_CHARS, len(text) - excess - size(CUT)) // 2 * 2)
                excess -= size(text) - size(block["text"])
                if block["text"] != text:
                    self.lost["the middle of long results or attachments"] += 1

    def _drop_requests(self, excess: int) -> None:
        end = messages_to_drop(self.past, excess)
        if any(message["content"] != LEFT_OUT for message in self.past[:end]):
            self.past[:end] = [{"role": "user", "content": LEFT_OUT}]
            self.lost["the start of the conversation"] += 1

    def _drop_files(self, files: list[Json], why: str) -> None:
        for block in files:
            kind = block["type"]
            block.clear()
            block.update(note(f"The host left out this {kind}: {why}."))
            self.lost[kind] += 1

    def _in_place_of(self, before: "History") -> "History | None":
        """Thinking is bound to all that came before it, so after the first edit the API would refuse it."""
        if self.lost == before.lost:
            return None
        pairs = enumerate(zip(self.messages, before.messages, strict=False))
        first_edit = next((n for n, (new, old) in pairs if new != old), 0)
        drop_thinking(self.messages[first_edit:])
        self.past, self.current = (
            [each for each in part if each["content"]] for part in (self.past, self.current)
        )
        return self


def cut_middle(text: str, keep: int) -> str:
    """Both ends stay, since a question or a summary is often last. The mark says that this is not all."""
    if len(text) <= keep + len(CUT):
        return text
    half = keep // 2
    return text[:half] + CUT + text[len(text) - half :]


def messages_to_drop(messages: list[Json], excess: int) -> int:
    """How many must go from the start. Requests go whole, since a call and its result must go together."""
    for number, message in enumerate(messages):
        if excess <= 0 and is_request(message):
            return number
        excess -= size(message)
    return len(messages)


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def is_thinking(block: Json) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")


def drop_thinking(messages: list[Json]) -> None:
    for message in messages:
        if isinstance(message["content"], list):
            message["content"] = [block for block in message["content"] if not is_thinking(block)]


def is_request(message: Json) -> bool:
    content = message["content"]
    return message["role"] == "user" and (isinstance(content, str) or content[0]["type"] != "tool_result")


def server_blocks(messages: list[Json]) -> Iterator[Json]:
    """The blocks of results and of attachments. What the person types is a plain string."""
    for message in messages:
        if message["role"] == "user" and isinstance(message["content"], list):
            for block in message["content"]:
                inside = block.get("content") if block["type"] == "tool_result" else [block]
                yield from inside if isinstance(inside, list) else []


def files_in(messages: list[Json]) -> list[Json]:
    return [block for block in server_blocks(messages) if "source" in block]
