"""Match a clause to a tool. The tool, or one of its arguments, must account for every word."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from shelf.practice import grammar
from shelf.practice.grammar import Token, split_words, stem, stems, word_set
from shelf.practice.messages import Json, Outcome

TRUTH = {"true": True, "yes": True, "false": False, "no": False}
HINTS = {"string": "text", "boolean": "true|false", "object": "JSON object"}
PREPOSITION = "|".join(sorted(grammar.PREPOSITIONS - {"of"}))
# The verbs that open a description or follow ", or" or ", which", then their object, then what ends it.
ACTION = re.compile(
    rf"(?:^\W*|, or |, which )(\w+(?:(?:,? or|,) \w+)*)(.*?)(?=\b({PREPOSITION}|that)\b|[,.;:(\n]|$)"
)
ENDS_OBJECT = (grammar.PREPOSITIONS - {"of"}) | {"not", "until", "is", "are", "do", "does"}
ASKING_STEMS = {stem(word) for word in grammar.ASKING}
PLACES = word_set("tool tools server servers")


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
            spellings = (text.lower(), grammar.LANGUAGES.get(text.lower()))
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
        schema: Json = definition["input_schema"]
        prefix, _, rest = self.name.partition("__")
        self.prefix = prefix.lower() if rest else ""
        self.bare_name = rest or self.name
        self.names = {self.name.lower(), self.bare_name.lower()}
        self.spoken_name = re.sub(r"-[0-9a-f]{8}$", "", self.bare_name)  # nobody says a host's digest
        self.name_words = [stem(word) for word in split_words(self.spoken_name)]
        self.actions: list[tuple[str, str, str]] = ACTION.findall(self.summary.lower())
        self.first_verb = stem(self.actions[0][0].split()[0].strip(",")) if self.actions else ""
        self.only_reads = not ASKING_STEMS.isdisjoint([self.first_verb, *self.name_words[:1]])
        self.parameters = [ParsedParameter(name, schema) for name in schema.get("properties") or {}]
        self.required = [each for each in self.parameters if each.required]
        self.needs_value = any(not each.choices for each in self.required)
        self.takes_one_text = [each.is_text and not each.is_list for each in self.required] == [True]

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
        return grammar.PREPOSITIONS & {*split_words(self.summary), *endings}

    @property
    def finds_tools(self) -> bool:
        return bool(re.search(r"\b(?:search|find|discover)\w* (?:\w+ ){0,3}tools?\b", self.description[:80]))

    def looks_like(self, other: "ParsedTool") -> bool:
        return self.bare_name == other.bare_name or (self.verbs, self.objects) == (other.verbs, other.objects)


@dataclass(frozen=True)
class Context:
    tools: list[ParsedTool]  # Those in sight.
    latest: list[Outcome]  # The last calls made, which "it" refers to.


def find_verb(tool: ParsedTool, tokens: list[Token]) -> int | None:
    """Where the clause has one of the tool's verbs, or its name. At most one word may come first."""
    for at, token in enumerate(tokens[:3]):
        if tokens[0].word in grammar.CALLING and token.text.lower() in tool.names:
            return at if all(each.word == "the" for each in tokens[1:at]) else None
    for at, token in enumerate(tokens[:2]):
        word = token.text if token.kind == "question" and at == 0 else token.word
        if word in grammar.ASKING:
            is_verb = tool.only_reads and (word in ("get", "show") or stem(word) == tool.first_verb)
        else:
            is_inflected = re.search(r"(?:[^su]s|...ing)$", word) and word not in tool.names
            is_verb = bool(word) and stem(word) in tool.verbs and not is_inflected
        if is_verb:
            return at if at == 0 or (tokens[0].is_content and stem(tokens[0].word) in tool.words) else None
    return None


class Match:
    """One clause read as a call of one tool. A value goes only where the wording plainly puts it."""

    def __init__(self, tool: ParsedTool, tokens: list[Token], verb: int, context: Context) -> None:
        self.tool, self.tokens, self.verb, self.context = tool, tokens, verb, context
        self.action = tokens[verb].text.lower()
        self.arguments: Json = {}
        self.used = set(range(verb + 1))  # The tokens that are accounted for so far.
        self.earlier = next((done for done in context.latest if done.call.name == tool.name), None)
        source = context.latest[0] if len(context.latest) == 1 else self.earlier
        self.last_result = source.text if source and not source.failed else None
        self.is_called = verb > 0 and self.action in tool.names  # As in "Call X".
        ends = (at for at in range(verb + 1, len(tokens)) if self.word(at) in ENDS_OBJECT)
        self.object = range(verb + 1, next(ends, len(tokens)))
        self.wants_all = False
        self.read_labels()
        self.read_negation()
        self.read_choices()
        self.read_texts()
        self.read_references()
        self.read_numbers()
        self.read_using()
        self.read_small_words()

    def word(self, at: int) -> str:
        return self.tokens[at].word if 0 <= at < len(self.tokens) else ""

    def unused(self) -> Iterator[tuple[int, Token]]:
        return ((at, token) for at, token in enumerate(self.tokens) if at not in self.used)

    def unfilled(self) -> list[ParsedParameter]:
        return [each for each in self.tool.parameters if each.name not in self.arguments]

    def put(self, parameter: ParsedParameter, text: str, *places: int) -> bool:
        if (value := parameter.convert(text)) is not None:
            self.arguments[parameter.name] = [value] if parameter.is_list else value
            self.used.update(places)
        return value is not None

    def take(self, parameter: ParsedParameter, at: int) -> bool:
        """Fill a parameter from a token. JSON is passed on as it is, for the server to check."""
        token = self.tokens[at]
        if token.kind == "json":
            self.arguments[parameter.name] = json.loads(token.text)
            self.used.add(at)
            return True
        if token.word == "it" and self.word(at - 1) == "=":  # which is how "the result" arrives
            if self.last_result is not None:
                self.put(parameter, self.last_result)
            self.used.add(at)
            return True
        return token.kind not in ("bad json", "mark") and self.put(parameter, token.text, at)

    def read_labels(self) -> None:
        """Fill the arguments that are given by name: `size=3`, `with size 3`, `titled 'x'`, `with {...}`."""
        for at, token in self.unused():
            if token.kind == "json" and token.text[0] == "{" and self.word(at - 1) == "with":
                if (given := json.loads(token.text)).keys() <= {each.name for each in self.unfilled()}:
                    self.arguments |= given
                    self.used.add(at)
                continue
            for each in self.unfilled():
                label = each.name.lower()
                has_sign = self.word(at + 1) == "="
                is_label = token.text.lower() == label if has_sign else token.word in (label, f"{label}d")
                if not is_label or (place := at + 1 + has_sign) >= len(self.tokens):
                    continue
                is_announced = self.word(at - 1) in ("with", "and", ",") and self.tokens[place].is_content
                if (has_sign or is_announced or not self.word(place)) and self.take(each, place):
                    self.used.update(range(at + (stem(token.word) in self.tool.objects), place))

    def read_negation(self) -> None:
        """Account for "not X" if X is true only of a look-alike."""
        start = next((at for at, token in self.unused() if token.word == "not"), len(self.tokens))
        rest = {at: stem(token.word) for at, token in self.unused() if at > start and token.is_content}
        denied, twins = set(rest.values()), (t for t in self.context.tools if t.looks_like(self.tool))
        if not denied <= self.tool.words and any(denied <= twin.words for twin in twins):
            self.used.update([start, *rest])

    def read_choices(self) -> None:
        for each in self.unfilled():
            if each.choices and self.put(each, self.action):
                continue
            for at, token in self.unused():
                if token.word in grammar.LANGUAGES:
                    is_meant = self.word(at - 1) in ("in", "into", "to") and "source" not in each.words
                    if is_meant and (each.choices or any(word.startswith("lang") for word in each.words)):
                        self.put(each, grammar.LANGUAGES[token.word], at)
                elif each.choices and token.is_content and self.word(at - 1) != "from":
                    if self.is_called or stem(token.word) not in self.tool.verbs:
                        self.take(each, at)
                elif each.kind == "boolean" and token.word == each.words[-1]:
                    self.put(each, "true", at)
                if each.name in self.arguments:
                    break

    def read_texts(self) -> None:
        """Fill the texts: those that a preposition points to, then one that has only one place to go."""
        for at, _ in self.unused():
            for each in self.unfilled():
                if each.is_text and at not in self.used and self.points_to(self.word(at - 1), each):
                    self.take_text(each, at)
        for at, token in sorted(self.unused(), key=lambda pair: not pair[1].is_file_name):
            wanted = [each for each in self.unfilled() if each.is_text and each.required]
            objects = [each for each in wanted if stem(each.words[-1]) in self.tool.objects]
            if token.is_file_name:
                # A file's name is not what is in the file.
                if stems("file path url").isdisjoint(self.tool.words):
                    continue
                wanted = [each for each in wanted if "path" in each.words] or wanted
            if token.kind == "literal" and at not in self.object:
                wanted = [each for each in wanted if "path" in each.words]
            if token.kind in ("quote", "literal") and self.word(at - 1) not in ("with", "using"):
                places = wanted if len(wanted) == 1 else objects if at in self.object else []
                if len(places) == 1:
                    self.take(places[0], at)

    def points_to(self, preposition: str, parameter: ParsedParameter) -> bool:
        if preposition not in grammar.PREPOSITIONS:
            return False
        if not grammar.ROLES.get(preposition, frozenset()).isdisjoint(parameter.words):
            return True
        if self.tool.only_reads and parameter.required:
            return preposition in ("in", "for", "of", "at")
        is_tools_own = any(preposition == action[2] for action in self.tool.actions[:1])
        return parameter.description[-1:] == [preposition] or (is_tools_own and parameter.mentions("name"))

    def take_text(self, parameter: ParsedParameter, start: int) -> None:
        """Fill a text from one value, an unquoted Name, or the unquoted words that a search is "for"."""
        end = start
        while end < len(self.tokens) and end not in self.used and self.tokens[end].is_content:
            end += 1
        words = [token.text for token in self.tokens[start:end]]
        is_name = self.tokens[start].text[:1].isupper() and self.word(start) not in grammar.LANGUAGES
        is_sought = self.word(start - 1) == "for" and not self.tool.only_reads and parameter.required
        # With no word on where to look, a whole phrase may be meant for somewhere that no tool reaches.
        is_clear = (is_name or is_sought) and (len(words) == 1 or start > self.verb + 2)
        if words and is_clear and self.tool.words.isdisjoint(map(stem, words)):
            self.put(parameter, " ".join(words), *range(start, end))
        elif self.tokens[start].kind in ("quote", "literal"):
            self.take(parameter, start)

    def read_references(self) -> None:
        """Fill an argument from "it", which is the last result."""
        for at, token in self.unused():
            is_pronoun = token.word in grammar.PRONOUNS and self.tokens[self.verb].kind != "question"
            if is_pronoun and (at - 1 == self.verb or self.word(at - 1) in ("in", "of")):
                wanted = [each for each in self.unfilled() if each.required and not each.is_id]
                if wanted and self.last_result is not None:
                    self.put(wanted[0], self.last_result, at)
                elif wanted or self.earlier:
                    self.used.add(at)

    def read_numbers(self) -> None:
        """Fill the numbers. "3 boxes" is an amount and "box 3" is an id, and neither passes for the other."""
        for at, token in self.unused():
            noun_at = at + 1 + (self.word(at + 1) == "more")
            noun = self.word(noun_at) if self.word(noun_at) not in grammar.SMALL_WORDS | {",", "?"} else ""
            follows_noun = at - 1 != self.verb and self.tokens[at - 1].is_content
            for each in (each for each in self.unfilled() if each.is_number and each.name != self.action):
                if token.word in ("a", "an") and at in self.object:
                    if noun and not each.is_id and self.is_amount(each) and each.mentions(noun):
                        self.put(each, "1", at)
                    continue
                if each.is_id or follows_noun:
                    suits = each.is_id and follows_noun and not noun and at in self.object
                elif noun:
                    is_year = re.fullmatch(r"(19|20)\d\d", token.written)  # "2024 boxes" may be that year's
                    is_about = not each.description or stem(noun) in self.tool.name_words
                    is_own = each.mentions(noun) or (is_about and not is_year)
                    suits = stem(noun) == stem(each.name) or (at in self.object and is_own)
                else:
                    suits = self.word(at - 1) != "from" and (each.required or at in self.object)
                if token.kind == "number" and suits and self.take(each, at):
                    break

    def is_amount(self, parameter: ParsedParameter) -> bool:
        """Is it the number that the verb needs, as in "how many to order"? A default would be a guess."""
        return parameter.is_number and parameter.mentions(self.action) and not self.is_called

    def read_using(self) -> None:
        """Account for X in "with some_tool, using X", if no other tool has that name."""
        said = [token.word for token in self.tokens]
        start = said.index("using") if "using" in said else 0
        aside = {at: stem(token.word) for at, token in self.unused() if at > start and token.is_content}
        is_named = not self.tool.names.isdisjoint(said[self.verb + 1 : start])
        if is_named and not self.tool.words.isdisjoint(aside.values()):
            namesakes = [tool for tool in self.context.tools if tool.bare_name == self.tool.bare_name]
            self.used.update(aside if len(namesakes) == 1 else ())

    def read_small_words(self) -> None:
        allowed = {*grammar.PREPOSITIONS, *grammar.FILLERS, *self.tool.names}
        if self.tokens[self.verb].kind == "question":
            allowed |= grammar.QUESTION_FILLERS | {"?"}
        for at, token in self.unused():
            word, after = token.word, self.word(at + 1)
            is_outside = at not in self.object or after in PLACES
            if word == "until" and not self.tool.parameters:  # There is only one call that it could mean.
                allowed |= {"until", "it", "is"}
            if word in grammar.QUANTIFIERS and is_outside and (after or at + 1 == len(self.tokens)):
                self.wants_all = True
                self.used.add(at)
            elif (
                word in allowed
                or (word in PLACES and (is_outside or self.is_called or self.wants_all))
                or (word == "all" and at - 1 == self.verb and not self.tool.needs_value)
                or (word in ("and", ",") and (at + 1 in self.used or after in ("using", "with")))
                or self.is_in_description(at)
            ):
                self.used.add(at)

    def is_in_description(self, at: int) -> bool:
        """Does the description have this number or quantifier, beside the same word?"""
        token = self.tokens[at]
        if token.word in grammar.QUANTIFIERS:
            return bool(self.word(at + 1)) and f"{token.word} {self.word(at + 1)} " in self.tool.description
        pair = re.escape(f"{self.word(at - 1)} {token.written.lower()}")
        is_number = token.kind == "number"
        return is_number and at not in self.object and bool(re.search(rf"\b{pair}\b", self.tool.description))

    def unexplained(self) -> list[Token]:
        """What the tool doesn't account for. That includes a second verb, and another tool's object."""
        nouns = [at for at, token in self.unused() if at in self.object and token.is_content]
        known = self.tool.words
        if any(each.is_id for each in self.tool.parameters if each.name in self.arguments):
            # An id settles which one is meant. So in "box 4 from the shed", the rest asks for something more.
            known = known & stems(f"{self.tool.name} {self.tool.summary}")
        found = []
        for at, token in self.unused():
            word = stem(token.word)
            is_choice = any(each.choices and each.convert(token.text) for each in self.tool.parameters)
            is_own = [at] != nouns[-1:] or word in self.tool.objects or token.word == self.tool.prefix
            if not token.is_content or word not in known or is_choice or not is_own:
                found.append(token)
        return found

    def says_name(self) -> bool:
        """Does the clause say the rest of the tool's name? A verb alone could be about anything."""
        said = {stem(token.word) for token in self.tokens} | {stem(self.action)}
        if any(token.is_file_name for token in self.tokens):
            said.add(stem("file"))
        if any(token.word in self.tool.names for token in self.tokens):
            return True
        if self.tool.first_verb in self.tool.name_words or self.tool.name_words[:1] == [stem(self.action)]:
            parameters = {stem(word) for each in self.tool.parameters for word in each.words}
            return stems(self.tool.spoken_name) - self.tool.verbs - parameters <= said
        has_word = any(token.is_content for token in self.tokens[self.verb + 1 :])
        return has_word or self.tool.needs_value or self.earlier is not None

    def missing(self) -> list[ParsedParameter]:
        return [each for each in self.unfilled() if each.required or self.is_amount(each)]
