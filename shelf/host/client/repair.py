"""Making a tool's input schema one that the Messages API accepts.

One bad schema gets the whole request refused, and with it every server's tools. A repair may loosen a
schema but never tighten it. That is safe because the server still checks the arguments it is given.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from shelf.host.client.limits import MAX_SCHEMA_DEPTH, MAX_SCHEMA_PARTS
from shelf.host.client.unions import flatten_top
from shelf.host.names import cleaned
from shelf.host.schemas import follow
from shelf.host.tool import Json, Unusable

LEGAL_PARAMETER = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")

HOLDS_ONE = {
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
HOLDS_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
HOLDS_NAMED = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and is_finite(value)


def is_finite(value: Any) -> bool:
    """Python servers write Infinity and NaN, which JSON lacks. One would stop the request being sent."""
    if isinstance(value, list | dict):
        return all(map(is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def is_type(value: Any) -> bool:
    return value in TYPES or (is_names(value) and 0 < len(value) == len(set(value) & set(TYPES)))


# What JSON Schema 2020-12 asks of each keyword that holds no schema. A keyword that fails is dropped.
WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    "type": is_type,
    "required": is_names,
    "multipleOf": lambda value: is_number(value) and value > 0,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(is_names, value.values())),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number),
    **dict.fromkeys(("enum", "examples"), lambda value: isinstance(value, list) and is_finite(value)),
    **dict.fromkeys(
        ("uniqueItems", "deprecated", "readOnly", "writeOnly"), lambda value: type(value) is bool
    ),
    **dict.fromkeys(
        ("title", "description", "pattern", "format", "$comment", "contentEncoding", "contentMediaType"),
        lambda value: isinstance(value, str),
    ),
    **dict.fromkeys(
        (end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")),
        lambda value: type(value) is int and value >= 0,
    ),
    # These name another dialect or document, or belong to an older draft.
    **dict.fromkeys(("$schema", "$id", "$anchor", "dependencies"), lambda value: False),
}


def repair_schema(schema: Any) -> tuple[Json, dict[str, str]]:
    """The schema to offer, and the server's own name for each parameter that had to be renamed."""
    if schema is None:
        schema = {}
    if not isinstance(schema, dict):
        raise Unusable("its input schema is not a JSON object")
    declared = schema.get("type") or "object"
    if "object" not in (declared if isinstance(declared, list) else [str(declared).lower()]):
        raise Unusable("its input schema does not describe an object, and arguments are always one")
    repair = Repair(schema)
    repaired = flatten_top(repair.schema(schema, depth=1))
    if repair.has_references:  # a repair may have moved what one of them points at
        repaired = Repair(repaired).schema(repaired, depth=1)
    return repaired | {"type": "object"}, repair.renamed


class Repair:
    """One walk over one schema, which builds a repaired copy."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self.renamed: dict[str, str] = {}
        self.parts = 0
        self.has_references = False

    def schema(self, node: Any, depth: int) -> Json:
        self.parts += 1
        if depth > MAX_SCHEMA_DEPTH:
            raise Unusable(f"its input schema is nested more than {MAX_SCHEMA_DEPTH} deep")
        if self.parts > MAX_SCHEMA_PARTS:
            raise Unusable(f"its input schema has more than {MAX_SCHEMA_PARTS:,} parts")
        if not isinstance(node, dict):
            return {"type": node} if node in TYPES else {}

        copy: Json = {}
        for keyword, value in node.items():
            if keyword in HOLDS_NAMED:
                if isinstance(value, dict):
                    copy[keyword] = {name: self.schema(part, depth + 1) for name, part in value.items()}
            elif keyword in HOLDS_LIST:
                if isinstance(value, list) and value:
                    copy[keyword] = [self.schema(part, depth + 1) for part in value]
            elif keyword in HOLDS_ONE:
                if isinstance(value, dict | bool):
                    copy[keyword] = value if isinstance(value, bool) else self.schema(value, depth + 1)
            elif keyword == "$ref":
                if isinstance(follow(self.root, value), dict):
                    copy[keyword] = value
                    self.has_references = True
            elif WELL_FORMED.get(keyword, is_finite)(value):
                copy[keyword] = value

        if "properties" in copy:
            copy["properties"] = {self.parameter(name): part for name, part in copy["properties"].items()}
        if "required" in copy:
            copy["required"] = [self.parameter(name) for name in dict.fromkeys(copy["required"])]
        return copy

    def parameter(self, name: str) -> str:
        if LEGAL_PARAMETER.fullmatch(name):
            return name
        stand_in = cleaned(name, 64)
        self.renamed[stand_in] = name
        return stand_in


def is_sound(schema: Json) -> bool:
    """Some clients compile every output schema as they list, and give up on the list if one is broken."""
    plain = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    with suppress(Unusable):
        if repair_schema(plain)[0] == plain:  # nearly all are, and the full check is slow
            return True
    from jsonschema import Draft7Validator, Draft202012Validator

    dialect = Draft7Validator if "draft-0" in str(schema.get("$schema")) else Draft202012Validator
    well_formed = dialect(dialect.META_SCHEMA).is_valid(schema)
    return well_formed and all(follow(schema, target) is not None for target in references(schema))


def references(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    if isinstance(node, dict | list):
        for part in node.values() if isinstance(node, dict) else node:
            yield from references(part)
