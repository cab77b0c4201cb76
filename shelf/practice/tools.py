"""A tool as the practice model sees it: the terms that it answers to, and the parameters that it takes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from shelf.practice import english
from shelf.practice.conversation import Json

# What a term is worth, by where the tool has it. Saying it twice earns nothing, so look-alikes tie.
IN_NAME, IN_CHOICES, IN_DESCRIPTION, IN_PREFIX, IN_PARAMETERS = 3.0, 2.5, 2.0, 1.5, 1.0
AS_SYNONYM = 0.6


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    kind: str  # For a list, the type of its items.
    is_list: bool
    choices: list[Any]
    description: str

    @property
    def terms(self) -> tuple[str, ...]:
        return english.terms(self.name)

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "number")

    @property
    def is_text(self) -> bool:
        return self.kind == "string" and not self.choices

    def is_called(self, words: str) -> bool:
        return not english.stems(words).isdisjoint(map(english.stem, english.split_words(self.name)))


def plain_schema(schema: Any, root: Json) -> Json:
    """A schema without the wrappers that generators put around it: an optional, then a reference."""
    if not isinstance(schema, dict):
        return {}
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if isinstance(options, list):
        real = (option for option in options if isinstance(option, dict) and option.get("type") != "null")
        schema = next(real, {}) | schema
    target: Any = root if "$ref" in schema else {}
    for key in str(schema.get("$ref")).split("/")[1:]:
        target = target.get(key) if isinstance(target, dict) else None
    return {**target, **schema} if isinstance(target, dict) else schema


def type_of(schema: Json) -> str:
    declared = schema.get("type")
    kinds = declared if isinstance(declared, list) else [declared]
    return next((str(kind) for kind in kinds if kind not in (None, "null")), "string")


def parameter(name: str, root: Json) -> Parameter:
    schema = plain_schema(root["properties"][name], root)
    is_list = type_of(schema) == "array"
    item = plain_schema(schema.get("items"), root) if is_list else schema
    choices = item["enum"] if isinstance(item.get("enum"), list) else []
    required = name in (root.get("required") or [])
    return Parameter(name, required, type_of(item), is_list, choices, str(schema.get("description", "")))


class Tool:
    def __init__(self, definition: Json) -> None:
        self.name: str = definition["name"]
        self.description: str = definition.get("description") or ""
        self.schema: Json = definition["input_schema"]
        prefix, _, rest = self.name.partition("__")
        self.prefix: str = prefix if rest else ""
        self.bare_name: str = rest or self.name
        self.name_terms = [term for term in english.terms(self.bare_name) if term not in english.VAGUE]

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Required ones first."""
        found = [parameter(name, self.schema) for name in self.schema.get("properties") or {}]
        return sorted(found, key=lambda each: not each.required)

    @cached_property
    def weights(self) -> dict[str, float]:
        places = (
            (IN_PARAMETERS, " ".join(f"{each.name} {each.description}" for each in self.parameters)),
            (IN_PREFIX, self.prefix),
            (IN_DESCRIPTION, self.description),
            (IN_CHOICES, " ".join(str(choice) for each in self.parameters for choice in each.choices)),
            (IN_NAME, self.bare_name),
        )
        return {term: weight for weight, text in places for term in english.terms(text)}

    def weight(self, term: str) -> float:
        """How strongly the tool answers to a term, itself or through a synonym."""
        sign = "!" if term.startswith("!") else ""
        near = [self.weights.get(sign + other, 0) for other in english.synonyms(term.removeprefix("!"))]
        return max(self.weights.get(term, 0), AS_SYNONYM * max(near, default=0))

    def does(self, term: str) -> bool:
        """Is this the tool's verb: in its name, first in its description, or among its choices?"""
        is_one_word = len(english.terms(self.bare_name)) == 1
        in_name = [each for each in self.name_terms if each in english.VERBS or is_one_word]
        verbs = {*in_name[:1], *english.terms(self.description)[:1]}
        verbs |= {each for each, weight in self.weights.items() if weight == IN_CHOICES}
        return term in verbs or not verbs.isdisjoint(english.synonyms(term))

    @property
    def finds_tools(self) -> bool:
        opening = set(english.terms(f"{self.bare_name} {self.description}")[:12])
        return "tool" in opening and not opening.isdisjoint(english.stems("search find look discover"))


class Shelf:
    """The tools in sight, in the order of the request."""

    def __init__(self, tools: list[Tool]) -> None:
        self.tools = tools
        self._by_term: dict[str, dict[Tool, float]] = {}
        self._by_name: dict[str, list[Tool]] = {}
        for tool in tools:
            for name in {tool.name.lower(), tool.bare_name.lower()}:
                self._by_name.setdefault(name, []).append(tool)

    def named(self, name: str) -> list[Tool]:
        return self._by_name.get(name.lower(), [])

    def scores(self, term: str) -> dict[Tool, float]:
        """What a term is worth to each tool that has it. The fewer have it, the more it says."""
        if term not in self._by_term:
            having = {tool: weight for tool in self.tools if (weight := tool.weight(term))}
            rarity = math.log(1 + len(self.tools) / max(len(having), 1))
            self._by_term[term] = {tool: weight * rarity for tool, weight in having.items()}
        return self._by_term[term]
