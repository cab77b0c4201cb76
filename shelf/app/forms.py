"""A form made from a schema, and the JSON object made from what was typed into it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shelf.app.masking import handle, pretty
from shelf.errors import UsageError
from shelf.host.merged import type_name
from shelf.host.tool import Json


def choices_of(schema: Json) -> dict[str, tuple[str, Any]]:
    """Each allowed value with its label, by handle. Empty unless the schema lists them all."""
    branches = [b for b in schema.get("anyOf") or schema.get("oneOf") or [schema] if b.get("type") != "null"]
    labelled: list[tuple[str | None, Any]] = []
    for branch in branches:
        if "const" in branch:
            labelled.append((branch.get("title"), branch["const"]))
        elif "enum" in branch:
            labelled += [(None, value) for value in branch["enum"]]
        elif branch.get("type") == "boolean":
            labelled += [(None, True), (None, False)]
        else:
            return {}
    return {handle(pretty(value)): (label or as_typed(value), value) for label, value in labelled}


def as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Field:
    name: str
    schema: Json
    required: bool

    @property
    def choices(self) -> dict[str, tuple[str, Any]]:
        items = self.schema.get("items")
        return choices_of(items if isinstance(items, dict) else self.schema)

    @property
    def control(self) -> str:
        if self.choices:
            return "several" if isinstance(self.schema.get("items"), dict) else "choice"
        kinds = set(type_name(self.schema).split(" or ")) - {"null"}
        return "text" if "string" in kinds else "number" if kinds <= {"integer", "number"} else "json"

    def view(self) -> Json:
        return {
            "id": handle(self.name),
            "name": self.name,
            "type": type_name(self.schema),
            "control": self.control,
            "required": self.required,
            "description": self.schema.get("description") or self.schema.get("title"),
            "default": as_typed(self.schema["default"]) if "default" in self.schema else None,
            "choices": [{"id": id, "label": label} for id, (label, _) in self.choices.items()],
        }

    def read(self, text: str) -> Any:
        try:
            match self.control:
                case "choice":
                    return self.choices[text][1]
                case "several":
                    return [self.choices[id][1] for id in text.split()]
                case "text":
                    return text
            return json.loads(text)
        except (KeyError, ValueError, RecursionError):
            how = {"number": "a number", "json": 'JSON, such as [1, 2], {"a": 1} or "text"'}
            raise UsageError(f"'{self.name}' takes {how.get(self.control, 'one of its choices')}.") from None


def fields_of(schema: Json) -> list[Field]:
    required = schema.get("required", ())
    return [Field(name, part, name in required) for name, part in schema.get("properties", {}).items()]


def read_form(fields: list[Field], typed: Mapping[str, object]) -> Json:
    """A field left empty is left out, so that the server's default applies."""
    by_handle = {handle(field.name): field for field in fields}
    if not typed.keys() <= by_handle.keys():
        raise UsageError("The tool has changed since this form was made. Close it and open it again.")
    return {by_handle[id].name: by_handle[id].read(str(text)) for id, text in typed.items() if text != ""}
