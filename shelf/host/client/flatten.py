"""Merging a schema's branches into one object, and saying in words what that object can't."""

import json
from collections import Counter
from collections.abc import Container, Iterator
from typing import Any

from shelf.host.client.drafts import ANNOTATIONS, is_finite
from shelf.host.client.limits import MAX_SCHEMA_DEPTH
from shelf.host.schemas import follow
from shelf.host.tool import Json

BRANCHING = {"$ref", "allOf", "anyOf", "oneOf"}
UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")


def flatten(node: Json, root: Json, ancestors: tuple[int, ...], budget: Iterator[int]) -> Json:
    """One plain object that accepts whatever the node did. The API takes no branches at the top."""
    if id(node) in ancestors or len(ancestors) > MAX_SCHEMA_DEPTH or next(budget, None) is None:
        return {}  # references can form a circle, or multiply

    def flat(branch: Json) -> Json:
        return flatten(branch, root, (*ancestors, id(node)), budget)

    own = without(node, {*BRANCHING, *UNEVALUATED, "type", "$defs", "definitions"})
    parts = [own, *map(flat, node.get("allOf", ()))]
    if "$ref" in node:
        parts.append(flat(follow(root, node["$ref"])))
    for keyword in ("anyOf", "oneOf"):
        if objects := [
            flat(part) for part in node.get(keyword, ()) if "object" in part.get("type", "object")
        ]:
            parts.append(any_of(objects) if objects[1:] else objects[0])
    return all_of(parts)


def all_of(parts: list[Json]) -> Json:
    """An object that accepts whatever fits every one of these."""
    merged: Json = {"properties": {}, "required": []}
    constraints: Json = {}
    for part in parts:
        for name, schema in part.get("properties", {}).items():
            if (first := merged["properties"].setdefault(name, schema)) != schema:
                merged["properties"][name] = first | {"allOf": [*first.get("allOf", ()), schema]}
        merged["required"] += part.get("required", ())
        rest = without(part, {"properties", "required", *ANNOTATIONS})
        # Keywords such as `if` and `then` work together, so only one part's can be kept.
        merged = described(
            without(part, rest) | merged, part.get("description"), constraints and in_words(rest)
        )
        constraints = constraints or rest
    return merged | constraints | {"required": list(dict.fromkeys(merged["required"]))}


def any_of(branches: list[Json]) -> Json:
    """An object that accepts whatever fits one of these, and says in words which go together."""
    variants: dict[str, dict[str, Json]] = {}
    for branch in branches:
        for name, schema in branch.get("properties", {}).items():
            variants.setdefault(name, {})[repr(schema)] = schema
    differing = {name for name in variants if len(variants[name]) > 1}
    # A branch that is silent about a parameter takes any value for it, unless it takes no others.
    lenient = [b for b in branches if b.get("additionalProperties") is not False or "patternProperties" in b]
    mentions = Counter(name for branch in lenient for name in branch.get("properties", ()))
    properties = {}
    for name, schemas in variants.items():
        first, *others = (schemas | {"{}": {}} if mentions[name] < len(lenient) else schemas).values()
        properties[name] = {"anyOf": [first, *others]} if others else first
    required = Counter(name for branch in branches for name in branch.get("required", ()))
    return {
        "properties": properties,
        "required": [name for name in required if required[name] == len(branches)],
        "description": f"Give {', or '.join(branch_in_words(branch, differing) for branch in branches)}.",
    } | ({} if lenient else {"additionalProperties": False})


def branch_in_words(branch: Json, differing: set[str]) -> str:
    properties, required = branch.get("properties", {}), dict.fromkeys(branch.get("required", ()))
    arguments = [
        ("" if name in required else "optionally ")
        + name
        + (f" as {as_json(properties[name])}" if name in differing and name in properties else "")
        for name in required | properties
    ]
    rest = without(branch, {"properties", "required", "additionalProperties", *ANNOTATIONS})
    about = " ".join(filter(None, [branch.get("description") or branch.get("title"), in_words(rest)]))
    return (" and ".join(arguments) or "none of these") + (f" ({about})" if about else "")


def in_words(keywords: Json) -> str:
    telling = {key: value for key, value in keywords.items() if value not in (None, []) and is_finite(value)}
    return f"It should also fit {as_json(telling)}." if telling else ""


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def described(schema: Json, *sentences: Any) -> Json:
    description = " ".join(dict.fromkeys(filter(None, [schema.get("description"), *sentences])))
    return schema | {"description": description} if description else schema


def without(schema: Json, keywords: Container[str]) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}
