"""A tool as the practice model sees it: its verbs, what they act on, its other words and its parameters."""

import re
from functools import cached_property
from typing import Any

from shelf.practice import english
from shelf.practice.conversation import Json
from shelf.practice.english import split_words, stem, stems

TRUTH = {"true": True, "yes": True, "false": False, "no": False}
HINTS = {"string": "text", "boolean": "true|false", "object": "JSON object"}
PREPOSITION = "|".join(sorted(english.PREPOSITIONS - {"of"}))
# The verbs that open a description or follow ", or" or ", which", then their object, then what ends it.
ACTION = re.compile(
    rf"(?:^\W*|, or |, which )(\w+(?:(?:,? or|,) \w+)*)(.*?)(?=\b({PREPOSITION}|that)\b|[,.;:(\n]|$)"
)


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


class ParsedParameter:
    def __init__(self, name: str, root: Json) -> None:
        schema = plain_schema(root["properties"][name], root)
        self.name = name
        self.words = split_words(name) or [name]
        self.description = split_words(str(schema.get("description", "")))
        self.required = name in (root.get("required") or [])
        self.is_list = type_of(schema) == "array"
        item = plain_schema(schema.get("items"), root) if self.is_list else schema
        self.kind = type_of(item)
        self.choices: list[Any] = item["enum"] if isinstance(item.get("enum"), list) else []
        self.fields = list(item["properties"]) if isinstance(item.get("properties"), dict) else []
        self.is_id = self.words[-1] == "id"
        self.is_text = self.kind == "string" and not self.choices
        self.is_number = self.kind in ("integer", "number") and not self.choices

    @property
    def blank(self) -> str:
        """The parameter with its value left out, as in `count=<integer>`."""
        hint = "|".join(map(str, self.choices)) or HINTS.get(self.kind, self.kind)
        hint = f"JSON list of {hint.removeprefix('JSON ')}" if self.is_list else hint
        hint += f" with {', '.join(self.fields)}" if self.fields else ""
        return f"{self.name}=<{re.sub('[<>]', '', hint)}>"

    def mentions(self, word: str) -> bool:
        return stem(word) in map(stem, self.description)

    def convert(self, text: str) -> Any:
        """The text as a value of this parameter's type, or None if it can't be one."""
        if self.choices:
            spellings = (text.lower(), english.LANGUAGES.get(text.lower()))
            return next((choice for choice in self.choices if str(choice).lower() in spellings), None)
        if self.is_number and re.fullmatch(r"-?\d{1,18}", text):
            return int(text)
        if self.kind == "number" and re.fullmatch(r"-?\d+\.\d+", text):
            return float(text)
        if self.kind == "boolean":
            return TRUTH.get(text.lower())
        return text if self.is_text else None


class ParsedTool:
    def __init__(self, definition: Json) -> None:
        self.name: str = definition["name"]
        description: str = (definition.get("description") or "").strip()
        self.description = description.lower()
        self.summary = re.split(r"(?<=\.)\s|\n", description)[0]
        self.schema: Json = definition["input_schema"]
        prefix, _, rest = self.name.partition("__")
        self.prefix = prefix.lower() if rest else ""
        self.bare_name = rest or self.name
        self.names = {self.name.lower(), self.bare_name.lower()}
        self.name_words = [stem(word) for word in split_words(self.bare_name)]
        self.actions: list[tuple[str, str, str]] = ACTION.findall(self.summary.lower())
        self.first_verb = stem(self.actions[0][0].split()[0].strip(",")) if self.actions else ""

    @cached_property
    def parameters(self) -> list[ParsedParameter]:
        return [ParsedParameter(name, self.schema) for name in self.schema.get("properties") or {}]

    @cached_property
    def verbs(self) -> set[str]:
        """Those of its description, the first word of its name, and choices such as "whether to A or B"."""
        verbs = {self.first_verb}.union(*(stems(action[0]) for action in self.actions))
        if self.first_verb not in self.name_words:
            verbs.update(self.name_words[:1])
        for each in self.parameters:
            if each.choices and f"to {each.choices[0]} " in " ".join(each.description):
                verbs |= stems(" ".join(map(str, each.choices)))
        return verbs - {"a", "an", "the"}

    @cached_property
    def only_reads(self) -> bool:
        return not english.stems(" ".join(english.ASKING)).isdisjoint([self.first_verb, *self.name_words[:1]])

    @cached_property
    def objects(self) -> set[str]:
        """What its verbs act on. If a choice is the verb, the name is only where that happens."""
        described = set().union(*(stems(action[1]) for action in self.actions))
        is_choice = any(self.first_verb == stem(str(c)) for each in self.parameters for c in each.choices)
        return described if is_choice else described | set(self.name_words)

    @cached_property
    def words(self) -> set[str]:
        """Every word that it accounts for. One with a hyphen is there both whole and in parts."""
        parameters = (word for each in self.parameters for word in (*each.words, *each.description))
        text = " ".join([self.prefix, self.bare_name, self.description, *parameters])
        return stems(text) | {stem(word) for word in re.findall(r"\w+(?:-\w+)+", text)}

    @property
    def prepositions(self) -> frozenset[str]:
        """Those that may lead to a value: its summary's, and one that ends a parameter's description."""
        endings = (word for each in self.parameters for word in each.description[-1:])
        return english.PREPOSITIONS & {*split_words(self.summary), *endings}

    @property
    def takes_one_text(self) -> bool:
        return [each.is_text and not each.is_list for each in self.parameters if each.required] == [True]

    @property
    def needs_value(self) -> bool:
        return any(each.required and not each.choices for each in self.parameters)

    @property
    def finds_tools(self) -> bool:
        return bool(re.search(r"\b(?:search|find|discover)\w* (?:\w+ ){0,3}tools?\b", self.description[:80]))

    def looks_like(self, other: "ParsedTool") -> bool:
        return self.bare_name == other.bare_name or (self.verbs, self.objects) == (other.verbs, other.objects)
