"""Cut the user's text into tokens: words, numbers, quoted text, key=value pairs and punctuation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shelf.practice import english

# A quote opens and closes at the edge of a word, so the apostrophe in "don't" does neither.
QUOTE = r"""(?<!\w)(?:".*?"|“.*?”|`.*?`|'.*?'(?!\w)|‘.*?’(?!\w))"""
NUMBER = r"-?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,18})?"
NUMBER_WORD = "|".join([*english.NUMBERS, *english.SCALES])
TOKEN = re.compile(
    rf"""(?P<pair>(?P<key>\b[a-z_][\w.-]{{0,63}})\ ?=\ ?|["'](?P<json_key>[\w.-]{{1,64}})["']:\ ?)
            (?P<value>{QUOTE}|\[[^\]]*\]|[^\s,;)}}]*[^\s,;)}}.?!])
      | (?P<quote>{QUOTE})
      | (?P<number>(?<![\w)]){NUMBER}(?![\w@]|[.:]\w|[-/]\d+[-/])
            | (?:{NUMBER_WORD})(?:(?:[ -]|(?<=hundred)\ and\ )(?:{NUMBER_WORD})){{0,8}}\b)
      | (?P<operator>[+×÷]|(?<=[\d\s)])[-*/](?=[\d\s(]))
      | (?P<literal>\w+://\S*[\w/]|[\w~.*-]*(?:[/\\@*]|[.:](?=[\w*/\\]))[\w~./\\@*:+-]*(?<![.:])|\d[\w-]*)
      | (?P<word>\w+(?:['’-]\w+)*)
      | (?P<mark>[.,;:?!\n])""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Token:
    kind: str  # A group of TOKEN. A literal is a path, address, glob, date or time.
    text: str  # Without its quotes; for a number, its digits; for a pair, its value.
    start: int
    end: int
    key: str = ""
    terms: tuple[str, ...] = ()
    negated: bool = False

    @property
    def word(self) -> str:
        """The token in lower case if it is part of the sentence, and empty if it is a value."""
        return self.text.lower().replace("’", "'") if self.kind in ("word", "mark") else ""


@dataclass(frozen=True)
class Phrase:
    """A run of tokens, and the text that they came from."""

    source: str
    tokens: tuple[Token, ...]

    def __add__(self, other: "Phrase") -> "Phrase":
        return Phrase(self.source, self.tokens + other.tokens)

    def part(self, start: int, end: int | None = None) -> "Phrase":
        return Phrase(self.source, self.tokens[start:end])

    def word(self, at: int) -> str:
        return self.tokens[at].word if 0 <= at < len(self.tokens) else ""

    def says(self, *words: str) -> bool:
        return any(token.word in words for token in self.tokens)

    @property
    def text(self) -> str:
        return self.source[self.tokens[0].start : self.tokens[-1].end] if self.tokens else ""

    @property
    def terms(self) -> list[str]:
        return [term for token in self.tokens for term in token.terms]

    @property
    def pronoun(self) -> int | None:
        """Where the phrase points back to a result. In "the box that locks", it doesn't."""
        for at, token in enumerate(self.tokens):
            after = self.word(at + 1)
            stands_alone = not after.isalpha() or after in english.PREPOSITIONS | {"back", "again"}
            is_dummy = token.word == "it" and self.word(at - 1) in ("is", "will")  # "Is it late?"
            is_pointer = token.word in ("that", "this") and not stands_alone
            if token.word in english.PRONOUNS and not is_dummy and not is_pointer:
                return at
        return None

    @property
    def lead(self) -> int:
        """Where the first word that means something is. In a command, that is the verb."""
        return next((at for at, token in enumerate(self.tokens) if token.terms), 0)


def read(text: str) -> Phrase:
    tokens: list[Token] = []
    negated = False
    for token in scan(text):
        before = [earlier.word for earlier in tokens[-2:]]
        if token.word in ("many", "much") and before[-1:] == ["how"]:
            token = replace(token, terms=english.terms("count"))
        elif token.word == "times" and tokens and tokens[-1].kind == "number":
            token = replace(token, terms=english.terms("multiply"))
        elif text[token.start : token.end] == "one" and {"the", "which", "each", "that"} & set(before):
            token = replace(token, kind="word", text="one")
        elif text[token.start : token.end] == "two" and before[-1:] == ["the"]:
            token = replace(token, kind="word", text="both")
        # A negation reaches the next word that means something: "do not use the red one".
        if negated and not english.VAGUE.issuperset(token.terms):
            token, negated = replace(token, negated=True), False
        negated = token.word in english.NEGATIONS or (negated and token.kind == "word")
        tokens.append(token)
    return Phrase(text, tuple(tokens))


def scan(text: str) -> Iterator[Token]:
    for found in TOKEN.finditer(text):
        raw, (start, end) = found[0], found.span()
        if found["pair"]:
            key = found["key"] or found["json_key"]
            yield Token("pair", unquoted(found["value"]), start, end, key, english.terms(key))
        elif found["number"]:
            yield Token("number", digits(raw), start, end)
        elif found["operator"]:
            yield Token(
                "operator", raw, start, end, terms=english.terms(f"{english.OPERATORS[raw]} calculate")
            )
        elif found["word"]:
            yield Token("word", raw, start, end, terms=english.terms(raw))
        else:
            yield Token(found.lastgroup or "", unquoted(raw), start, end)


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(QUOTE, text, re.DOTALL) else text


def digits(number: str) -> str:
    """ "1,200" and "twelve hundred" both give "1200"."""
    if re.fullmatch(NUMBER, number):
        return number.replace(",", "")
    total = group = 0
    for word in english.split_words(number):
        group = (group or 1) * english.SCALES[word] if word in english.SCALES else group
        group += english.NUMBERS.get(word, 0)
        if english.SCALES.get(word, 0) >= 1000:
            total, group = total + group, 0
    return str(total + group)
