"""One tool's arguments while they are being filled in from one clause."""

import re
from collections.abc import Iterator
from typing import Any

from shelf.practice import english
from shelf.practice.conversation import Json
from shelf.practice.reading import NUMBER, Phrase, Token, digits
from shelf.practice.tools import Parameter, Tool

TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# A preposition, and the names of the parameters that it points to.
ROLES = {
    "from": "from source src origin start old",
    "to": "to target destination dest end new recipient",
    "into": "to target destination dest",
    "called": "name title",
    "named": "name title",
    "saying": "text message body content",
    "about": "subject topic",
}


def converted(text: str, parameter: Parameter) -> Any:
    """The text as a value of the parameter's type, or None if it can't be one."""
    if parameter.choices:
        spellings = (text.lower(), english.LANGUAGES.get(text.lower()))
        return next((choice for choice in parameter.choices if str(choice).lower() in spellings), None)
    if parameter.kind == "boolean":
        return TRUTH.get(text.lower())
    if not parameter.is_number:
        return text if parameter.kind == "string" else None
    if not re.fullmatch(NUMBER, text):
        return None
    # A fraction stays one even for an integer: the tool's refusal is better than silent rounding.
    return float(digits(text)) if "." in text else int(digits(text))


class Form:
    def __init__(self, tool: Tool, clause: Phrase) -> None:
        self.tool, self.clause = tool, clause
        self.arguments: Json = {}
        self.variations: list[Json] = []  # Each asks for one more call, with these arguments changed.
        self.used: set[int] = set()  # The tokens that have become values.
        self.guessed: set[int] = set()  # Those among them that nothing marked as a value.

    def blanks(self) -> list[Parameter]:
        return [each for each in self.tool.parameters if each.name not in self.arguments]

    def missing(self) -> list[Parameter]:
        return [each for each in self.blanks() if each.required]

    def spare(self, *kinds: str) -> Iterator[tuple[int, Token]]:
        for at, token in enumerate(self.clause.tokens):
            if token.kind in kinds and at not in self.used:
                yield at, token

    def knows(self, token: Token) -> bool:
        return any(self.tool.weight(term) for term in token.terms)

    @property
    def is_ordered(self) -> bool:
        """Does the clause open with something that the tool does?"""
        verbs = set(self.clause.terms[:1]) - english.VAGUE
        return self.clause.word(self.clause.lead - 1) not in ("the", "a") and any(map(self.tool.does, verbs))

    def put(self, parameter: Parameter, texts: list[str], *used: int) -> bool:
        """Fill the parameter, if the texts suit it. Only a list takes more than the first."""
        values = [converted(text, parameter) for text in texts]
        if not values or None in values:
            return False
        self.arguments[parameter.name] = values if parameter.is_list else values[0]
        self.used.update(used)
        return True

    def take(self, parameter: Parameter, places: list[int]) -> bool:
        places = places if parameter.is_list else places[:1]
        return self.put(parameter, [self.clause.tokens[at].text for at in places], *places)

    def word_before(self, at: int) -> str:
        return self.clause.word(at - 2 if self.clause.word(at - 1) in ("the", "a", "my") else at - 1)

    def pointed_at(self, at: int, parameter: Parameter) -> bool:
        """Does the word before this token say that it is meant for the parameter, as "to" does a target?"""
        return parameter.is_called(ROLES.get(self.word_before(at), ""))

    def suited(self, parameter: Parameter, places: list[int]) -> list[int]:
        """The places, best first: those pointed at this parameter, and none pointed at another."""
        mine = [at for at in places if self.pointed_at(at, parameter)]
        return mine or [at for at in places if not any(self.pointed_at(at, p) for p in self.blanks())]
