"""Fields as the page gets them, and what it sends back. It knows a field or a choice only by a handle."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shelf.agent.forms import Field, as_typed
from shelf.app.masking import handle
from shelf.errors import UsageError
from shelf.host.tool import Json

OUTDATED = "The tool has changed since this form was made. Close it and open it again."


def field_view(field: Field) -> Json:
    return {
        "id": handle(field.name),
        "name": field.name,
        "type": field.type,
        "control": field.control,
        "required": field.required,
        "description": field.description,
        "default": as_typed(field.default[field.name]) if field.default else None,
        "choices": [
            {"id": handle(text), "text": text, "label": label} for text, (label, _) in field.choices.items()
        ],
    }


def read_form(fields: list[Field], typed: Mapping[str, object]) -> Json:
    """A field left empty is left out, so that the server's default applies."""
    by_handle = {handle(field.name): field for field in fields}
    try:
        return {
            by_handle[id].name: read_field(by_handle[id], str(text))
            for id, text in typed.items()
            if text != ""
        }
    except KeyError:
        raise UsageError(OUTDATED) from None


def find_field(fields: list[Field], id: str) -> Field:
    for field in fields:
        if handle(field.name) == id:
            return field
    raise UsageError(OUTDATED)


def read_field(field: Field, text: str) -> Any:
    if choices := {handle(typed): value for typed, (_, value) in field.choices.items()}:
        return [choices[id] for id in text.split()] if field.control == "several" else choices[text]
    return field.parse(text)


def write_field(field: Field, value: Any) -> str | None:
    """What `read_field` reads as this very value, if there is such a text."""
    text = as_typed(value)
    if field.choices:
        chosen = (
            list(map(as_typed, value)) if field.control == "several" and isinstance(value, list) else [text]
        )
        text = " ".join(handle(typed) for typed in field.choices if typed in chosen)
    with suppress(KeyError, UsageError):
        if repr(read_field(field, text)) == repr(value):  # to Python, True equals 1
            return text
    return None
