"""Fill one tool's arguments from one clause. A value goes only where the wording plainly puts it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from shelf.practice import english
from shelf.practice.conversation import Json, Outcome
from shelf.practice.english import stem
from shelf.practice.grammar import Token
from shelf.practice.tools import ParsedParameter, ParsedTool

ENDS_OBJECT = (english.PREPOSITIONS - {"of"}) | {"not", "until", "is", "are", "do", "does"}


@dataclass(frozen=True)
class Context:
    tools: list[ParsedTool]  # Those in sight.
    latest: list[Outcome]  # The last calls made, which "it" refers to.


class ArgumentReader:
    def __init__(self, tool: ParsedTool, tokens: list[Token], verb: int, context: Context) -> None:
        self.tool, self.tokens, self.verb, self.context = tool, tokens, verb, context
        self.action = tokens[verb].text.lower()
        self.arguments: Json = {}
        self.used = set(range(verb + 1))  # The tokens that are accounted for so far.
        self.earlier = next((done for done in context.latest if done.call.name == tool.name), None)
        self.is_called = verb > 0 and self.action in tool.names  # As in "Call X".
        ends = (at for at in range(verb + 1, len(tokens)) if self.word(at) in ENDS_OBJECT)
        self.object = range(verb + 1, next(ends, len(tokens)))
        self.read_labels()
        self.read_negation()
        self.read_choices()
        self.read_texts()
        self.read_references()
        self.read_numbers()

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
        return token.kind not in ("bad json", "mark") and self.put(parameter, token.text, at)

    def read_labels(self) -> None:
        """`size=3`, `with size 3`, `titled 'x'`: a parameter's name, and then its value. Or `with {...}`."""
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
                if token.word in english.LANGUAGES:
                    is_meant = self.word(at - 1) in ("in", "into", "to") and "source" not in each.words
                    if is_meant and (each.choices or any(word.startswith("lang") for word in each.words)):
                        self.put(each, english.LANGUAGES[token.word], at)
                elif each.choices and token.is_content and self.word(at - 1) != "from":
                    if self.is_called or stem(token.word) not in self.tool.verbs:
                        self.take(each, at)
                elif each.kind == "boolean" and token.word == each.words[-1]:
                    self.put(each, "true", at)
                if each.name in self.arguments:
                    break

    def read_texts(self) -> None:
        """First the values that a preposition points to, and then one that has only one place to go."""
        for at, _ in self.unused():
            for each in self.unfilled():
                if each.is_text and at not in self.used and self.points_to(self.word(at - 1), each):
                    self.take_text(each, at)
        for at, token in sorted(self.unused(), key=lambda pair: not pair[1].is_file_name):
            wanted = [each for each in self.unfilled() if each.is_text and each.required]
            objects = [each for each in wanted if stem(each.words[-1]) in self.tool.objects]
            if token.is_file_name:
                # A file's name is not what is in the file.
                if english.stems("file path url").isdisjoint(self.tool.words):
                    continue
                wanted = [each for each in wanted if "path" in each.words] or wanted
            if token.kind == "literal" and at not in self.object:
                wanted = [each for each in wanted if "path" in each.words]
            if token.kind in ("quote", "literal") and self.word(at - 1) not in ("with", "using"):
                places = wanted if len(wanted) == 1 else objects if at in self.object else []
                if len(places) == 1:
                    self.take(places[0], at)

    def points_to(self, preposition: str, parameter: ParsedParameter) -> bool:
        if preposition not in english.PREPOSITIONS:
            return False
        if not english.ROLES.get(preposition, frozenset()).isdisjoint(parameter.words):
            return True
        if self.tool.only_reads and parameter.required:
            return preposition in ("in", "for", "of", "at")
        is_tools_own = any(preposition == action[2] for action in self.tool.actions[:1])
        return parameter.description[-1:] == [preposition] or (is_tools_own and parameter.mentions("name"))

    def take_text(self, parameter: ParsedParameter, start: int) -> None:
        """One value, an unquoted Name, or the unquoted words that a search is "for"."""
        end = start
        while end < len(self.tokens) and end not in self.used and self.tokens[end].is_content:
            end += 1
        words = [token.text for token in self.tokens[start:end]]
        is_name = self.tokens[start].text[:1].isupper() and self.word(start) not in english.LANGUAGES
        is_sought = self.word(start - 1) == "for" and not self.tool.only_reads and parameter.required
        # With no word on where to look, a whole phrase may be meant for somewhere that no tool reaches.
        is_clear = (is_name or is_sought) and (len(words) == 1 or start > self.verb + 2)
        if words and is_clear and self.tool.words.isdisjoint(map(stem, words)):
            self.put(parameter, " ".join(words), *range(start, end))
        elif self.tokens[start].kind in ("quote", "literal"):
            self.take(parameter, start)

    def read_references(self) -> None:
        """ "It" is the last result."""
        latest = self.context.latest
        source = latest[0] if len(latest) == 1 else self.earlier
        for at, token in self.unused():
            is_pronoun = token.word in english.PRONOUNS and self.tokens[self.verb].kind != "question"
            if is_pronoun and (at - 1 == self.verb or self.word(at - 1) in ("in", "of")):
                wanted = [each for each in self.unfilled() if each.required and not each.is_id]
                if wanted and source and not source.failed:
                    self.put(wanted[0], source.text, at)
                elif wanted or self.earlier:
                    self.used.add(at)

    def read_numbers(self) -> None:
        """In "3 boxes" a number is an amount, and in "box 3" it is an id. Neither passes for the other."""
        for at, token in self.unused():
            noun_at = at + 1 + (self.word(at + 1) == "more")
            noun = self.word(noun_at) if self.word(noun_at) not in english.SMALL_WORDS | {",", "?"} else ""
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
