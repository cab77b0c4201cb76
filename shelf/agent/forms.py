"""A schema as fields for a person to fill in. The terminal and the page both ask through these."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from shelf.errors import UsageError
from shelf.host.merged import type_name
from shelf.host.schemas import alternatives, resolve
from shelf.host.tool import Json

YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}
OPENS = {"[": "array", "{": "object"}


class WrongType(UsageError):
    """A field does not take what was typed."""


class Field:
    def __init__(self, name: str, schema: Json, root: Json, required: bool = False) -> None:
        self.name, self.required, self._root = name, required, root
        self._schema = schema
        resolved, branches = resolve(schema, root), alternatives(schema, root)
        parts = [resolved, *(branch for branch in branches if "const" not in branch)]  # not a choice's label
        self.title: str | None = next(filter(None, (part.get("title") for part in parts)), None)
        described = (part.get("description") for part in parts)
        self.description: str | None = next(filter(None, described), self.title)
        self.default = {name: resolved["default"]} if "default" in resolved else {}  # what an empty one gives
        self.type = type_name({"anyOf": branches})
        types = set(self.type.split(" or ")) - {"null"}
        branches = [branch for branch in branches if branch.get("type") != "null"]
        is_list = types == {"array"} and len(branches) == 1
        self.choices = choices_of(alternatives(branches[0].get("items"), root) if is_list else branches)
        if self.choices:
            self.control = "several" if is_list else "choice"
        else:
            self.control = (
                "text" if "string" in types else "number" if types <= {"integer", "number"} else "json"
            )

    @property
    def hint(self) -> str:
        """What to type."""
        labels = (text if label == text else f"{text} = {label}" for text, (label, _) in self.choices.items())
        hint = "y/n" if self.type == "boolean" else "/".join(labels) or self.type
        return f"any of {hint}, with commas between" if self.control == "several" else hint

    def parse(self, text: str) -> Any:
        """Read typed text as this field's value. Only its type is checked here."""
        if self.control == "choice" and text in self.choices:
            return self.choices[text][1]
        if self.control == "several" and set(picked := re.split(r"\s*,\s*", text)) <= self.choices.keys():
            return [self.choices[each][1] for each in picked]
        if self.type == "boolean" and text.lower() in YES_OR_NO:
            return YES_OR_NO[text.lower()]
        if self.control == "choice" and text != "null":
            raise WrongType(f"'{self.name}' takes {self.hint}.")
        types = self.type.split(" or ")
        # Where a string will do, `007` and `null` stay text. Only a whole array or object is read as JSON.
        if "string" in types and OPENS.get(text.lstrip()[:1]) not in types:
            return text
        try:
            value = exact_json(text)
        except ValueError as error:
            if "string" in types or "any" in types:
                return text
            wanted = "a number" if self.control == "number" else f"JSON. {error}"
            raise WrongType(f"'{self.name}' takes {wanted}.") from None
        # To a schema, 180.0 is an integer. To many servers it is not.
        is_whole = isinstance(value, float) and value.is_integer()
        return int(Decimal(text)) if is_whole and "integer" in types and "number" not in types else value

    def problem(self, answer: Json) -> str | None:
        """The full check, for a question: a server asks only once."""
        from jsonschema import Draft202012Validator, validators

        if self.name not in answer:
            return f"'{self.name}' is required." if self.required and not self.default else None
        # Patterns are written for JavaScript, so they are left for the server to check.
        validator = validators.extend(Draft202012Validator, {"pattern": lambda *_: ()})  # type: ignore[no-untyped-call]
        with suppress(re.error, RecursionError):
            for error in validator(self._root).evolve(schema=self._schema).iter_errors(answer[self.name]):
                return f"'{self.name}': {error.message}."
        return None


def fields_of(schema: Json, renamed: Mapping[str, str] | None = None) -> list[Field]:
    """The fields of a repaired schema. With `renamed`, they have the server's own names."""
    required = set(schema.get("required", ()))
    return [
        Field((renamed or {}).get(name, name), part, schema, name in required)
        for name, part in schema.get("properties", {}).items()
    ]


def choices_of(branches: list[Json]) -> dict[str, tuple[str, Any]]:
    """Each allowed value with its label, by how it is typed. Empty unless the branches list them all."""
    choices = {}
    for branch in branches:
        if "const" in branch:
            text = as_typed(branch["const"])
            choices[text] = branch.get("title") or text, branch["const"]
        elif "enum" in branch or branch.get("type") == "boolean":
            values = branch.get("enum", (True, False))
            labels = branch.get("enumNames")  # an older way to give titles
            if not isinstance(labels, list) or len(labels) != len(values):
                labels = values
            choices |= {as_typed(v): (as_typed(label), v) for v, label in zip(values, labels, strict=True)}
        else:
            return {}
    return choices


def as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parse_object(text: str) -> Json:
    """Read all the arguments of a call, typed as JSON."""
    try:
        arguments = exact_json(text)
    except ValueError as error:
        raise UsageError(f"The arguments are not valid JSON. {error}.") from None
    if not isinstance(arguments, dict):
        raise UsageError('The arguments are not a JSON object, such as {"text": ""}.')
    return arguments


def exact_json(text: str) -> Any:
    """Raises ValueError if it is not JSON, and UsageError if something else would be sent in its place."""
    try:
        return json.loads(text, parse_float=exact_float, parse_constant=not_json, object_pairs_hook=each_once)
    except RecursionError:
        raise UsageError("That JSON is nested too deeply to send.") from None


def exact_float(text: str) -> float:
    with suppress(ArithmeticError):  # an exponent too large even for a Decimal
        if Decimal(repr(float(text))) == Decimal(text):
            return float(text)
    raise UsageError(f"{text} can't be sent exactly: it would become {float(text)}.")


def not_json(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}")


def each_once(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise UsageError(f"'{name}' is given twice.")
        found[name] = value
    return found
