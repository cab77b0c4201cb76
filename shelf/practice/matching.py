"""Does a clause ask for this tool? Only if the tool, or an argument, accounts for every word."""

import re

from shelf.practice import english
from shelf.practice.arguments import ArgumentReader, Context
from shelf.practice.english import stem
from shelf.practice.grammar import Token
from shelf.practice.tools import ParsedParameter, ParsedTool

PLACES = english.word_set("tool tools server servers")


def find_verb(tool: ParsedTool, tokens: list[Token]) -> int | None:
    """Where the clause has one of the tool's verbs, or its name. At most one word may come first."""
    for at, token in enumerate(tokens[:3]):
        if tokens[0].word in english.CALLING and token.text.lower() in tool.names:
            return at if all(each.word == "the" for each in tokens[1:at]) else None
    for at, token in enumerate(tokens[:2]):
        word = token.text if token.kind == "question" and at == 0 else token.word
        if word in english.ASKING:
            is_verb = tool.only_reads and (word in ("get", "show") or stem(word) == tool.first_verb)
        else:
            is_inflected = re.search(r"(?:[^su]s|...ing)$", word) and word not in tool.names
            is_verb = bool(word) and stem(word) in tool.verbs and not is_inflected
        if is_verb:
            return at if at == 0 or (tokens[0].is_content and stem(tokens[0].word) in tool.words) else None
    return None


class Match(ArgumentReader):
    def __init__(self, tool: ParsedTool, tokens: list[Token], verb: int, context: Context) -> None:
        super().__init__(tool, tokens, verb, context)
        self.wants_all = False
        self.read_aside()
        self.read_small_words()

    def read_aside(self) -> None:
        """In "with some_tool, using X" the tool is settled, and X could only choose among its namesakes."""
        said = [token.word for token in self.tokens]
        start = said.index("using") if "using" in said else 0
        aside = {at: stem(token.word) for at, token in self.unused() if at > start and token.is_content}
        is_named = not self.tool.names.isdisjoint(said[self.verb + 1 : start])
        if is_named and not self.tool.words.isdisjoint(aside.values()):
            namesakes = [tool for tool in self.context.tools if tool.bare_name == self.tool.bare_name]
            self.used.update(aside if len(namesakes) == 1 else ())

    def read_small_words(self) -> None:
        allowed = {*english.PREPOSITIONS, *english.FILLERS, *self.tool.names}
        if self.tokens[self.verb].kind == "question":
            allowed |= english.QUESTION_FILLERS | {"?"}
        for at, token in self.unused():
            word, after = token.word, self.word(at + 1)
            is_outside = at not in self.object or after in PLACES
            if word == "until" and not self.tool.parameters:  # There is only one call that it could mean.
                allowed |= {"until", "it", "is"}
            if word in english.QUANTIFIERS and is_outside and (after or at + 1 == len(self.tokens)):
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
        if token.word in english.QUANTIFIERS:
            return bool(self.word(at + 1)) and f"{token.word} {self.word(at + 1)} " in self.tool.description
        pair = re.escape(f"{self.word(at - 1)} {token.written.lower()}")
        is_number = token.kind == "number"
        return is_number and at not in self.object and bool(re.search(rf"\b{pair}\b", self.tool.description))

    def leftovers(self) -> list[Token]:
        """What the tool doesn't account for. That includes a second verb, and another tool's object."""
        nouns = [at for at, token in self.unused() if at in self.object and token.is_content]
        known = self.tool.words
        if any(each.is_id for each in self.tool.parameters if each.name in self.arguments):
            # An id settles which one is meant. So in "box 4 from the shed", the rest asks for something more.
            known = known & english.stems(f"{self.tool.name} {self.tool.summary}")
        found = []
        for at, token in self.unused():
            word = stem(token.word)
            is_choice = any(each.choices and each.convert(token.text) for each in self.tool.parameters)
            is_own = [at] != nouns[-1:] or word in self.tool.objects or token.word == self.tool.prefix
            if not token.is_content or word not in known or is_choice or not is_own:
                found.append(token)
        return found

    def says_enough(self) -> bool:
        """A verb alone could be about anything. The clause has to say the rest of the tool's name."""
        said = {stem(token.word) for token in self.tokens} | {stem(self.action)}
        if any(token.is_file_name for token in self.tokens):
            said.add(stem("file"))
        if any(token.word in self.tool.names for token in self.tokens):
            return True
        if self.tool.first_verb in self.tool.name_words or self.tool.name_words[:1] == [stem(self.action)]:
            parameters = {stem(word) for each in self.tool.parameters for word in each.words}
            return english.stems(self.tool.bare_name) - self.tool.verbs - parameters <= said
        has_word = any(token.is_content for token in self.tokens[self.verb + 1 :])
        return has_word or self.tool.needs_value or self.earlier is not None

    def fits(self) -> bool:
        return not self.leftovers() and self.says_enough()

    def missing(self) -> list[ParsedParameter]:
        return [each for each in self.unfilled() if each.required or self.is_amount(each)]
