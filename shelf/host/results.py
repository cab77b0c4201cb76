"""What a call gives back, as blocks that the Messages API accepts."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shelf.host.client.content import (
    as_text,
    is_for_person_only,
    note,
    structured_text,
    text_block,
    to_block,
    within_limits,
)
from shelf.host.tool import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult


@dataclass(frozen=True)
class Result:
    content: list[Json]
    is_error: bool = False
    raw: "CallToolResult | None" = field(default=None, repr=False)  # None when no server answered
    for_person: list[Json] = field(default_factory=list, repr=False)  # what the server keeps from the model

    @property
    def text(self) -> str:
        return "\n".join(map(as_text, self.content))

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> "Result":
        """A result that the host words itself."""
        return cls(within_limits([text_block(text)]), is_error)

    @classmethod
    def from_mcp(cls, raw: "CallToolResult", *, whole: bool = False) -> "Result":
        """For a model: cut to size, and without what is meant for the person. A person gets it `whole`."""
        blocks: list[Json] = []
        for_person: list[Json] = []
        for item in raw.content:
            (for_person if is_for_person_only(item) and not whole else blocks).append(to_block(item))
        if for_person:
            blocks.append(note("The server marked a part of this result as being for the person only."))
        if structured := structured_text(raw):
            blocks.append(text_block(structured))
        if raw.is_error:  # the API takes only text in an error
            blocks = [text_block(as_text(block)) for block in blocks]
        return cls(blocks if whole and blocks else within_limits(blocks), raw.is_error, raw, for_person)
