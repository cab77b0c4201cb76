"""What a call gives back, as blocks that the Messages API accepts."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from shelf.host.client.content import (
    as_text,
    is_for_person_only,
    note,
    resource_block,
    structured_text,
    text_block,
    to_block,
    within_limits,
)
from shelf.host.tool import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock, ErrorData

FOR_PERSON = "The server marked a part of this result as being for the person only."


@dataclass(frozen=True)
class Result:
    content: list[Json]
    is_error: bool = False
    raw: Any = field(default=None, repr=False)  # MCP's result, or None if no server gave one
    for_person: list[Json] = field(default_factory=list, repr=False)  # what the server keeps from the model
    error: "ErrorData | None" = field(default=None, repr=False)  # the protocol error that it gave instead

    @property
    def text(self) -> str:
        return "\n".join(map(as_text, self.content))

    @property
    def messages(self) -> list[Json]:
        """A prompt's messages, as the Messages API takes them."""
        return [
            {"role": message.role, "content": within_limits([block_for_model(message.content)])}
            for message in self.raw.messages
        ]

    def with_note(self, text: str) -> "Result":
        return replace(self, content=[*self.content, note(text)])

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> "Result":
        """A result that the host words itself."""
        return cls(within_limits([text_block(text)]), is_error)

    @classmethod
    def from_mcp(cls, raw: "CallToolResult", *, whole: bool = False, server_id: str = "") -> "Result":
        """For a model: cut to size, and without what is meant for the person. A person gets it `whole`."""
        blocks: list[Json] = []
        for_person: list[Json] = []
        for item in raw.content:
            (for_person if is_for_person_only(item) and not whole else blocks).append(
                to_block(item, server_id)
            )
        if for_person:
            blocks.append(note(FOR_PERSON))
        if structured := structured_text(raw):
            blocks.append(text_block(structured))
        if raw.is_error:  # the API takes only text in an error
            blocks = [text_block(as_text(block)) for block in blocks]
        return cls(blocks if whole and blocks else within_limits(blocks), raw.is_error, raw, for_person)

    @classmethod
    def from_reply(cls, method: str, raw: Any, *, whole: bool, server_id: str) -> "Result":
        """The reply to a call, a read, a prompt or a completion."""
        if method == "tools/call":
            return cls.from_mcp(raw, whole=whole, server_id=server_id)
        if method == "resources/read":
            blocks = [resource_block(contents) for contents in raw.contents]
        elif method == "prompts/get":
            blocks = [to_block(message.content, server_id) for message in raw.messages]
        else:
            blocks = [text_block(value) for value in raw.completion.values]
        return cls(blocks if whole else within_limits(blocks), raw=raw)


def block_for_model(item: "ContentBlock") -> Json:
    return note(FOR_PERSON) if is_for_person_only(item) else to_block(item)
