"""What a call gives back: MCP's content, as blocks that the Messages API accepts.

Nothing vanishes without a note.
"""

import base64
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from shelf.host.tool import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock, ErrorData
    from pydantic import BaseModel

MAX_RESULT_CHARS = 100_000
MAX_RESULT_FILES = 20
MAX_FILE_CHARS = 5 * 2**20  # of base64, which is how the Messages API counts an image
MAX_ALL_FILES_CHARS = 15 * 2**20  # one result must leave room in a request for the rest
MAX_IMAGE_PIXELS = 8_000  # on either side

FOR_PERSON = "The server marked a part of this result as being for the person only."
# The API goes by a file's bytes and refuses a label that disagrees with them, so we go by the bytes too.
SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}


@dataclass(frozen=True)
class Result:
    content: list[Json]
    is_error: bool = False
    raw: Any = field(default=None, repr=False)  # MCP's result, or None if no server gave one
    for_person: list[Json] = field(default_factory=list, repr=False)  # what the server keeps from the model
    error: "ErrorData | None" = field(default=None, repr=False)  # the protocol error that it gave instead
    notes: tuple[str, ...] = field(default=(), repr=False)  # the host's own, which `raw` lacks
    server_id: str = field(default="", repr=False)  # of a read or a prompt, which may be attached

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
        return replace(self, content=[*self.content, note(text)], notes=(*self.notes, text))

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> "Result":
        """A result that the host words itself."""
        return cls(within_limits([text_block(text)]), is_error)

    @classmethod
    def from_mcp(cls, raw: "CallToolResult", *, whole: bool = False, server_id: str = "") -> "Result":
        """For a model: cut to size, and without what is meant for the person. A person gets it `whole`."""
        withheld = [item for item in raw.content if is_for_person_only(item) and not whole]
        for_person = [to_block(item, server_id) for item in withheld]
        blocks = [to_block(item, server_id) for item in raw.content if whole or not is_for_person_only(item)]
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
        return cls(blocks if whole else within_limits(blocks), raw=raw, server_id=server_id)


def block_for_model(item: "ContentBlock") -> Json:
    return note(FOR_PERSON) if is_for_person_only(item) else to_block(item)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def note(text: str) -> Json:
    """The host's own words, in brackets to set them apart from the tool's."""
    return text_block(f"[{text}]")


def as_text(block: Json) -> str:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "tool_reference":
        return f"[tool: {block['tool_name']}]"
    return f"[{block['type']}: {block['source']['media_type']}]"


def is_for_person_only(item: "ContentBlock") -> bool:
    audience = item.annotations.audience if item.annotations else None
    return bool(audience and "assistant" not in audience)


def structured_text(raw: "CallToolResult") -> str | None:
    """The structured content as JSON, unless the content holds the same JSON, as it does on most servers."""
    structured = raw.structured_content
    if structured is None:
        return None
    texts = [item.text for item in raw.content if item.type == "text"]
    meant = [structured]
    if isinstance(structured, dict) and list(structured) in (["result"], ["content"]):
        meant += structured.values()  # how SDKs wrap a value that is not an object
    if meant[-1] in texts:
        return None
    values = [parsed(text) for text in texts]
    items = [json_of(item) for item in raw.content]
    shown = set(map(canonical, [*values, *filter(None, [values, texts, items])]))
    if shown.isdisjoint(map(canonical, meant)):
        return json.dumps(structured, ensure_ascii=False)
    return None


def json_of(model: "BaseModel") -> Json:
    """One of the SDK's objects as it is sent."""
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def canonical(value: Any) -> str:
    """JSON is compared as text, since to Python `true` equals 1."""
    return json.dumps(value, sort_keys=True)


def to_block(item: "ContentBlock", server_id: str = "") -> Json:
    match item.type:
        case "text":
            return text_block(item.text)
        case "image" | "audio":
            return file_block(item.type, item.mime_type, item.data)
        case "resource_link":
            about = ", ".join(filter(None, (item.name, item.mime_type, item.description)))
            where = f". Its server_id is '{server_id}'" if server_id else ""
            return note(f"A link to the resource {item.uri}: {about}{where}")
        case "resource":
            if hasattr(item.resource, "text"):
                return text_block(f"[The resource {item.resource.uri}]\n{item.resource.text}")
            return resource_block(item.resource)


def resource_block(contents: Any) -> Json:
    if hasattr(contents, "text"):
        return text_block(contents.text)
    return file_block(f"resource {contents.uri}", contents.mime_type or "no stated type", contents.blob)


def decode_base64(encoded: str) -> bytes:
    digits = re.sub(r"^data:[^,]*,|\s", "", encoded).replace("-", "+").replace("_", "/")  # the URL-safe kind
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)


def file_block(what: str, stated_type: str, encoded: str) -> Json:
    import imagesize  # type: ignore[import-untyped]

    def left_out(why: str) -> Json:
        return note(f"The host left out this {what} ({stated_type}, {len(encoded) * 3 // 4:,} bytes): {why}.")

    if len(encoded) > MAX_FILE_CHARS:
        return left_out("it is too large for the model")
    try:
        data = decode_base64(encoded)
    except ValueError:
        return left_out("it is not valid base64")

    media_type = next((kind for kind, start in SIGNATURES.items() if re.match(start, data)), None)
    if media_type is None and re.match(r"text/|.*\b(json|xml)\b", stated_type):
        try:
            return text_block(f"[The {what} ({stated_type})]\n{data.decode('utf-8-sig')}")
        except UnicodeDecodeError:
            return left_out("its text is not UTF-8")
    if media_type is None:
        return left_out("the model takes only text, PDF, and PNG, JPEG, GIF or WebP images")
    if max(imagesize.get(io.BytesIO(data))) > MAX_IMAGE_PIXELS:  # it would get every later request refused
        return left_out(f"it is more than {MAX_IMAGE_PIXELS:,} pixels on a side")
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode("ascii")}
    return {"type": "document" if media_type == "application/pdf" else "image", "source": source}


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
