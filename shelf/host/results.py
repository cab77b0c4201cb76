"""What a call gives back, as blocks that the Messages API accepts. Nothing vanishes without a note."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from shelf.host.client.content import note, text_block, to_block
from shelf.host.client.limits import MAX_ALL_FILES_CHARS, MAX_RESULT_CHARS, MAX_RESULT_FILES
from shelf.host.tool import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Result:
    content: list[Json]
    is_error: bool = False
    raw: "CallToolResult | None" = field(default=None, repr=False)  # None when no server answered

    @property
    def text(self) -> str:
        return "\n".join(map(as_text, self.content))

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> "Result":
        """A result that the host words itself."""
        return cls(within_limits([text_block(text)]), is_error)

    @classmethod
    def from_mcp(cls, raw: "CallToolResult") -> "Result":
        blocks = [to_block(item) for item in raw.content]
        if raw.is_error:  # the API takes only text in an error
            blocks = [text_block(as_text(block)) for block in blocks]
        if adds_something(raw, blocks):
            blocks.append(text_block(json.dumps(raw.structured_content, ensure_ascii=False)))
        return cls(within_limits(blocks), raw.is_error, raw)


def as_text(block: Json) -> str:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "tool_reference":
        return f"[tool: {block['tool_name']}]"
    return f"[{block['type']}: {block['source']['media_type']}]"


def adds_something(raw: "CallToolResult", blocks: list[Json]) -> bool:
    """Most servers put their structured result in the content too, and a model needn't read it twice."""
    if raw.structured_content is None:
        return False
    text = "\n".join(map(as_text, blocks))[:MAX_RESULT_CHARS]
    if len(text) == MAX_RESULT_CHARS:  # there is no room, and a note says so
        return False
    # A copy of a file or a link is in the content, though not in its text.
    files = set(leaves([item.model_dump(mode="json") for item in raw.content if item.type != "text"]))
    numbers = cache(lambda: set(NUMBER.findall(text)))

    def is_there(value: Any) -> bool:
        if type(value) in (int, float):  # 3 is not there just because 13 is
            return value in files or not numbers().isdisjoint((str(value), f"{value}.0"))
        spellings = (str(value), *(json.dumps(value, ensure_ascii=a).strip('"') for a in (True, False)))
        return value in files or any(spelling in text for spelling in spellings)

    return not (text.strip() and all(map(is_there, islice(leaves(raw.structured_content), 1_000))))


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    elif value is not None:
        yield value


def within_limits(blocks: list[Json]) -> list[Json]:
    kept: list[Json] = []
    chars = files = files_kept = file_chars = 0
    for block in blocks:
        if block["type"] != "text":
            files += 1
            file_chars += len(block["source"]["data"])
            if files <= MAX_RESULT_FILES and file_chars <= MAX_ALL_FILES_CHARS:
                kept.append(block)
                files_kept += 1
        else:
            fitting = block["text"][: max(0, MAX_RESULT_CHARS - chars)]
            chars += len(block["text"])
            kept += [text_block(fitting)] if fitting.strip() else []  # the API refuses blank text
    if chars > MAX_RESULT_CHARS:
        kept.append(
            note(f"The host cut this result to the first {MAX_RESULT_CHARS:,} of {chars:,} characters.")
        )
    if files > files_kept:
        kept.append(note(f"The host cut this result to the first {files_kept} of {files:,} files."))
    return kept or [note("The tool returned nothing.")]
