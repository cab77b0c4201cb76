"""Making a tool's input schema one that the Messages API accepts.

One bad schema gets the whole request refused, and with it every server's tools. A repair may loosen a
schema but never tighten it. That is safe because the server still checks the arguments it is given. What a
schema can no longer say goes into its description, where the model still reads it.
"""

import json
import re
from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from shelf.host.client import schema_drafts
from shelf.host.client.schema_drafts import ANNOTATIONS, MAX_SCHEMA_DEPTH, WELL_FORMED, draft_of, is_finite
from shelf.host.names import cleaned
from shelf.host.schemas import follow, restore_names
from shelf.host.tool import Json, Unusable

DEFINITION = re.compile(r"#/(\$defs|definitions)/[^/]+")
LEGAL_PARAMETER = re.compile(r"[a-zA-Z0-9_.-]{1,64}")  # by the Messages API's rule
MAX_SCHEMA_PARTS = 5_000
MAX_BRANCHES = 500
BRANCHING = {"$ref", "allOf", "anyOf", "oneOf"}
UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")

# Loosening what a key holds would make these stricter. The looser a `not`'s schema, the more it refuses.
STRICTER_IF_LOOSENED = {
    "not": ("not",),
    "oneOf": ("oneOf",),
    "if": ("if", "then", "else"),
    "contains": ("maxContains",),
}
# These cover whatever the key does not, so they would cover more without it.
STRICTER_IF_DROPPED = {
    "properties": "additionalProperties",
    "patternProperties": "additionalProperties",
    "prefixItems": "items",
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
    repaired = repair.run()
    if repair.losses or repair.renamed:  # either can matter to a part that the walk had already passed
        repair.is_second_walk = True
        repaired = repair.run()
    if not BRANCHING.isdisjoint(repaired):
        definitions = {key: repaired[key] for key in ("$defs", "definitions") if key in repaired}
        repaired = flatten(repaired, repaired, (), iter(range(MAX_BRANCHES))) | definitions
    repaired["type"] = "object"
    return repaired, repair.renamed


class Repair:
    """A walk over one schema, which builds a repaired copy."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self.draft = draft_of(root)
        self.renamed: dict[str, str] = {}
        self.stand_ins: dict[str, str] = {}  # `renamed` the other way round
        self.losses = 0  # goes up whenever the copy may accept something that the original refused
        self.is_second_walk = False

    def run(self) -> Json:
        self.parts = 0
        self.targets: dict[str, Any] = {}  # what references point at, outside the definitions
        copy = self.schema(self.root, depth=1)
        defined: Json = {}
        while waiting := [name for name in self.targets if name not in defined]:
            defined |= {name: self.schema(self.targets[name], depth=2) for name in waiting}
        return copy | {"$defs": copy.get("$defs", {}) | defined} if defined else copy

    def schema(self, original: Any, depth: int) -> Json:
        self.parts += 1
        if depth > MAX_SCHEMA_DEPTH:
            raise Unusable(f"its input schema is nested more than {MAX_SCHEMA_DEPTH} deep")
        if self.parts > MAX_SCHEMA_PARTS:
            raise Unusable(f"its input schema has more than {MAX_SCHEMA_PARTS:,} parts")
        if isinstance(original, bool):
            return {} if original else {"not": {}}
        if not isinstance(original, dict):
            self.losses += 1
            return {"type": original} if original in schema_drafts.TYPES else {}

        dropped = schema_drafts.ignored_keywords(original, self.draft)
        node = schema_drafts.translate(without(original, dropped), self.draft)
        copy: Json = {}
        loosened = []
        for keyword, value in node.items():
            losses = self.losses
            if (repaired := self.keyword(keyword, value, original, depth)) is None:
                dropped[keyword] = value
            else:
                copy |= repaired
            if self.losses > losses:
                loosened.append(keyword)

        self.rename(node, copy, dropped)
        if dropped or loosened:
            self.losses += 1
            copy = keep_loose(node, copy, dropped, loosened)
        if self.draft == 4 and "integer" in copy.get("type", ()):  # in that draft, 1.0 is not one
            self.losses += 1
        if original.get("nullable") is True:
            self.losses += 1
            return schema_drafts.or_null(copy)
        return copy

    def keyword(self, keyword: str, value: Any, node: Json, depth: int) -> Json | None:
        """What takes this keyword's place, or None if it can't be repaired."""
        if keyword in WELL_FORMED and WELL_FORMED[keyword](value):
            return {keyword: value}
        if keyword in schema_drafts.HOLDS_NAMED and isinstance(value, dict):
            return {keyword: {name: self.schema(part, depth + 1) for name, part in value.items()}}
        if keyword in schema_drafts.HOLDS_LIST and isinstance(value, list) and value:
            return {keyword: [self.schema(part, depth + 1) for part in value]}
        if keyword in schema_drafts.HOLDS_ONE and isinstance(value, dict | bool):
            return {keyword: value if isinstance(value, bool) else self.schema(value, depth + 1)}
        if keyword in schema_drafts.REFERENCES:
            return self.reference(self.addresses.path(node, keyword))
        if keyword in schema_drafts.IDENTIFIERS or (
            keyword in ("nullable", "required") and isinstance(value, bool)
        ):
            return {}
        if keyword == "type" and str(value).lower() in schema_drafts.TYPES:
            return {"type": str(value).lower()}
        is_known = keyword in schema_drafts.CONSTRAINTS or keyword in ANNOTATIONS
        return None if is_known or not is_finite(value) else {keyword: value}

    @cached_property
    def addresses(self) -> schema_drafts.Addresses:
        return schema_drafts.Addresses(self.root, self.draft)

    def reference(self, path: str | None) -> Json | None:
        """Only definitions are sure to stay where they are, so any other target is copied to them."""
        if path is None or (target := follow(self.root, path)) is None:
            return None
        self.losses += self.is_second_walk  # its target may be what was loosened
        root_stays = self.root.get("type") == "object" and self.root.keys().isdisjoint(
            {*BRANCHING, "nullable"}
        )
        section = DEFINITION.fullmatch(unquote(path))
        if (section and isinstance(self.root[section[1]], dict)) or (path == "#" and root_stays):
            return {"$ref": path}
        self.targets[name := cleaned(path, 64)] = target
        return {"$ref": f"#/$defs/{name}"}

    def rename(self, node: Json, copy: Json, dropped: Json) -> None:
        """Put the stand-in for each illegal name wherever the schema speaks of that name."""
        if "properties" in copy:
            for name, part in node["properties"].items():
                if isinstance(part, dict) and part.get("required") is True:  # draft 3
                    copy["required"] = [*copy.get("required", ()), name]
            copy["properties"] = {self.parameter(name): part for name, part in copy["properties"].items()}
        if "required" in copy:
            copy["required"] = self.parameters(copy["required"])
        if "dependentRequired" in copy:
            needs = copy["dependentRequired"]
            copy["dependentRequired"] = {self.parameter(name): self.parameters(needs[name]) for name in needs}
        if "dependentSchemas" in copy:
            needs = copy["dependentSchemas"]
            copy["dependentSchemas"] = {self.parameter(name): needs[name] for name in needs}
        if self.stand_ins:
            for keyword in copy.keys() & {"const", "enum", "default", "examples"}:
                copy[keyword] = restore_names(copy[keyword], self.stand_ins)
            for keyword in ("patternProperties", "propertyNames"):  # written for the server's names
                if keyword in copy:
                    dropped[keyword] = node[keyword]

    def parameters(self, names: list[str]) -> list[str]:
        return [self.parameter(name) for name in dict.fromkeys(names)]

    def parameter(self, name: str) -> str:
        if name in self.renamed:
            raise Unusable(f"its parameter '{name}' has the name that the host made for another")
        if LEGAL_PARAMETER.fullmatch(name):
            return name
        stand_in = self.stand_ins[name] = cleaned(name, 64)
        self.renamed[stand_in] = name
        return stand_in


def keep_loose(node: Json, copy: Json, dropped: Json, loosened: list[str]) -> Json:
    """The copy without the keywords that its losses would make stricter."""
    if "oneOf" in loosened and "anyOf" not in copy:  # a value may now fit two of them
        copy["anyOf"] = copy.pop("oneOf")
    stricter = [*UNEVALUATED]
    stricter += [other for keyword in loosened for other in STRICTER_IF_LOOSENED.get(keyword, ())]
    stricter += [STRICTER_IF_DROPPED[keyword] for keyword in dropped if keyword in STRICTER_IF_DROPPED]
    dropped |= {keyword: node[keyword] for keyword in stricter if keyword in copy}
    return described(without(copy, dropped), in_words(dropped))


# Merging the branches at the top into one object, and saying in words what that object can't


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
