"""What JSON Schema's keywords hold, and how the older drafts are said in 2020-12."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from shelf.host.tool import Json

MAX_SCHEMA_DEPTH = 32
TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")

HOLDS_ONE = {
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
HOLDS_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
HOLDS_NAMED = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}
IDENTIFIERS = {"$schema", "$vocabulary", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"}
# No value is refused because of these.
ANNOTATIONS = {
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("format", "$comment", "$defs", "definitions"),
}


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


# What 2020-12 asks of each keyword that holds no schema.
WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    "type": is_type,
    "required": is_names,
    "multipleOf": lambda value: is_number(value) and value > 0,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(is_names, value.values())),
    "dependencies": lambda value: False,
    **dict.fromkeys(("const", "default"), is_finite),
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
}
CONSTRAINTS = {*WELL_FORMED, *HOLDS_ONE, *HOLDS_LIST, *HOLDS_NAMED, *REFERENCES} - ANNOTATIONS

DRAFTS = {"draft-03": 4, "draft-04": 4, "draft-06": 6, "draft-07": 7, "2019-09": 2019}
FIRST_DRAFT = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties", "$recursiveRef"), 2019),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), 2020),
}


def draft_of(schema: Json) -> int:
    """A schema that names no draft is 2020-12, as MCP says."""
    address = str(schema.get("$schema"))
    return next((draft for name, draft in DRAFTS.items() if name in address), 2020)


def ignored_keywords(node: Json, draft: int) -> Json:
    """Those that have no effect in this draft, and would have one in 2020-12."""
    if draft <= 7 and "$ref" in node:
        return {keyword: node[keyword] for keyword in node if keyword in CONSTRAINTS and keyword != "$ref"}
    return {keyword: node[keyword] for keyword in node if FIRST_DRAFT.get(keyword, 0) > draft}


def translate(node: Json, draft: int) -> Json:
    """One level of a schema in 2020-12's words. Servers mix drafts, so a form is known by its shape."""
    node = dict(node)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    further = {"items": node.pop("additionalItems")} if "additionalItems" in node else {}
    if isinstance(node.get("items"), list):
        first = node.pop("items")
        node |= {"prefixItems": first} | further if first else further
    if draft <= 7 and isinstance(node.get("dependencies"), dict):
        for name, needs in node.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            node.setdefault(keyword, {})[name] = needs
    return node


def or_null(schema: Json) -> Json:
    """What OpenAPI's `nullable: true` means."""
    about = {keyword: value for keyword, value in schema.items() if keyword in ANNOTATIONS}
    rest = {keyword: value for keyword, value in schema.items() if keyword not in ANNOTATIONS}
    return about | {"anyOf": [rest, {"type": "null"}]}


def subschemas(node: Json) -> Iterator[tuple[str, Any]]:
    """The schemas directly inside this one, in any draft, each with its path."""
    for keyword, value in node.items():
        if isinstance(value, dict) and (keyword in HOLDS_NAMED or keyword == "dependencies"):
            for name, part in value.items():
                yield keyword + "/" + name.replace("~", "~0").replace("/", "~1").replace("%", "%25"), part
        elif isinstance(value, list) and (keyword in HOLDS_LIST or keyword == "items"):
            yield from ((f"{keyword}/{n}", part) for n, part in enumerate(value))
        elif keyword in HOLDS_ONE or keyword == "additionalItems":
            yield keyword, value


class Addresses:
    """A reference can name its target by `$id`, `id` or `$anchor`. This finds the path to it instead."""

    def __init__(self, root: Json, draft: int) -> None:
        self._root, self._draft = root, draft
        self._paths: dict[tuple[str, str], str] = {}  # a document's address and an anchor in it -> the path
        self._documents: dict[int, str] = {}  # the id() of each node -> the address of its document
        self._add(root, "#", "", depth=1)

    def _add(self, node: Json, path: str, document: str, depth: int) -> None:
        own = {} if self._draft <= 7 and "$ref" in node else node  # those drafts ignore a $ref's neighbours
        own_id = own.get("id" if self._draft == 4 else "$id")
        document, anchor = locate(own_id if isinstance(own_id, str) else "", document)
        for name in ("", anchor, own.get("$anchor"), own.get("$dynamicAnchor")):
            if isinstance(name, str):
                self._paths.setdefault((document, name), path)
        self._documents[id(node)] = document
        for step, part in subschemas(node):
            if isinstance(part, dict) and depth < MAX_SCHEMA_DEPTH:
                self._add(part, f"{path}/{step}", document, depth + 1)

    def path(self, node: Json, keyword: str) -> str | None:
        """Where a node's reference leads, as a path from the root such as `#/$defs/Point`."""
        if not isinstance(node[keyword], str) or (keyword == "$recursiveRef" and self._draft != 2019):
            return None
        if keyword != "$ref" and ("$ref" in node or len(set(self._documents.values())) > 1):
            return None  # between documents, a dynamic reference has no one target
        document, fragment = locate(
            node[keyword], self._documents.get(id(node), self._documents[id(self._root)])
        )
        if fragment.startswith("/") and (document, "") in self._paths:
            return self._paths[document, ""] + fragment
        return self._paths.get((document, fragment))


def locate(reference: str, document: str) -> tuple[str, str]:
    """The document that a reference means when it is made from this one, and the part after its `#`."""
    address, _, fragment = reference.partition("#")
    with suppress(ValueError):
        address = urljoin(document, address)
    return address, fragment
