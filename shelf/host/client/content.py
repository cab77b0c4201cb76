"""One piece of MCP content as one Messages API block. What can't pass is described instead."""

import base64
import re
from typing import TYPE_CHECKING

from shelf.host.client.limits import MAX_FILE_CHARS, MAX_IMAGE_PIXELS
from shelf.host.client.pixels import longest_side
from shelf.host.tool import Json

if TYPE_CHECKING:
    from mcp.types import ContentBlock

# The API goes by a file's bytes and refuses a label that disagrees with them, so we go by the bytes too.
SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def note(text: str) -> Json:
    """The host's own words, in brackets to set them apart from the tool's."""
    return text_block(f"[{text}]")


def to_block(item: "ContentBlock") -> Json:
    match item.type:
        case "text":
            return text_block(item.text)
        case "image" | "audio":
            return file_block(item.type, item.mime_type, item.data)
        case "resource_link":
            about = ", ".join(filter(None, (item.name, item.mime_type, item.description)))
            return note(f"A link to the resource {item.uri}: {about}")
        case "resource":
            resource = item.resource
            if hasattr(resource, "text"):
                return text_block(f"[The resource {resource.uri}]\n{resource.text}")
            return file_block(
                f"resource {resource.uri}", resource.mime_type or "no stated type", resource.blob
            )


def file_block(what: str, stated_type: str, encoded: str) -> Json:
    def left_out(why: str) -> Json:
        return note(f"The host left out this {what} ({stated_type}, {len(encoded) * 3 // 4:,} bytes): {why}.")

    if len(encoded) > MAX_FILE_CHARS:
        return left_out("it is too large for the model")
    try:
        digits = re.sub(r"^data:[^,]*,|\s", "", encoded)
        data = base64.b64decode(digits + "=" * (-len(digits) % 4), altchars="-_", validate=True)
    except ValueError:
        return left_out("it is not valid base64")

    media_type = next((kind for kind, start in SIGNATURES.items() if re.match(start, data)), None)
    if media_type is None and re.match(r"text/|.*\b(json|xml)\b", stated_type):
        return text_block(f"[The {what} ({stated_type})]\n{data.decode('utf-8', 'replace')}")
    if media_type is None:
        return left_out("the model takes only text, PDF, and PNG, JPEG, GIF or WebP images")
    if longest_side(media_type, data) > MAX_IMAGE_PIXELS:
        return left_out(f"it is more than {MAX_IMAGE_PIXELS:,} pixels on a side")
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode("ascii")}
    return {"type": "document" if media_type == "application/pdf" else "image", "source": source}
