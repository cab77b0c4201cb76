"""Cut a request into steps, and a step into phrases. It knows small words and numbers, and no tool."""

import json
import re
from functools import lru_cache
from typing import NamedTuple


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = word_set("with using via through in into on at to from for by of as")
FILLERS = word_set("a an the this its my our your some something more again current called named")
PRONOUNS = word_set("it them that")
QUANTIFIERS = word_set("both all each every")
# No description can account for these: each can turn an order into something else.
HEDGES = word_set(
    "if unless when whenever whether while once until before after because except only than or but so "
    "no not never none nothing don't doesn't didn't won't can't isn't cannot stop cancel wait "
    "can could may might must shall should will would maybe perhaps was were did had has been "
    "i i'm i'll i'd you you'll you're he she we we'll they who why how what which where "
    "later soon today tonight tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday"
)
OTHER_SMALL_WORDS = word_set(
    "and is are be do does have there me us his her their these those any anything everything other "
    "up down out off back above below half next last thanks sorry"
)
SMALL_WORDS = PREPOSITIONS | FILLERS | PRONOUNS | QUANTIFIERS | HEDGES | OTHER_SMALL_WORDS

CALLING = word_set("call use run invoke")
# A tool that opens with one of these only reads, so a question may call it.
ASKING = word_set("get give show tell")
# After "and", one of these may tell what an order would lead to: "touch it and get a shock".
CONSEQUENCES = word_set("get become feel gain lose risk regret suffer face pay")
QUESTION_FILLERS = word_set("is are there it do does i we have left")
# The parameters that a preposition points to.
ROLES = {"from": word_set("from source"), "to": word_set("to target destination"), "for": word_set("query")}
YES = r"(?:(?:y|yes|yeah|yep|sure|ok|okay|go ahead|do it|please do)(?:,? please)?[,.! ]*){1,3}"

LANGUAGES = dict(
    pair.split(":")
    for pair in word_set(
        "english:en french:fr german:de spanish:es italian:it portuguese:pt dutch:nl swedish:sv polish:pl "
        "russian:ru turkish:tr greek:el arabic:ar hindi:hi chinese:zh japanese:ja korean:ko"
    )
)
UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: n for n, word in enumerate(UNITS.split())}
NUMBERS |= {word: 10 * n for n, word in enumerate(TENS.split(), start=2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """A word without its -s, -ing or -e. An -ed stays, so that a report never reads as an order."""
    word = re.sub(r"(?<=..[^su])s$|(?<=...)ing$", "", word.lower())
    return re.sub(r"(?<=..)e$", "", re.sub(r"(?<=..)y$", "i", word))


def split_words(text: str) -> list[str]:
    """The lower-case words of prose, or of a name in snake_case, kebab-case or camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def stems(text: str) -> set[str]:
    return {stem(word) for word in split_words(text) if word not in SMALL_WORDS}


# A quote opens and closes at the edge of a word, so the apostrophe in "don't" does neither.
QUOTE = r"""(?<!\w)(?:".*?"|“.*?”|`.*?`|'.*?'(?!\w)|‘.*?’(?!\w))"""
# While the rest is rewritten, each quote or JSON value is one character from Unicode's private range.
FIRST_MASK, MASK = 0xE000, "[\ue000-\uf8ff]"
VALUE = re.compile(
    rf"""(?P<quote>{QUOTE}|{MASK})
      | (?P<json>(?:(?<==)|(?<==\ )|(?<=with\ )) (?:\{{|\[\s*(?:[][{{"\d-]|true|false|null)))""",
    re.VERBOSE | re.DOTALL,
)
JOINT = r"[,;.!?\n]|\b(?:and|then)\b"
OPENERS = "please|just|now|also|first|finally|ok|okay|hi|hey|let's|go ahead and|i(?: want|'d like) you to"

# Each puts one way of saying a thing into the form that the rest of the model reads.
REWRITES = {
    r"’": "'",
    r"(?:[, ]+(?:please|for me|now|thanks|thank you))+(?= *(?:[,;.!?\n]|$))": "",
    rf"(^|{JOINT}) *(?:(?:{OPENERS})\b[,! ]*)+": r"\1 ",
    r"(^|[.!?\n]) *(?:(?:can|could) you(?: please)?|(?:would|will) you please) ([^?]*)\??": r"\1 \2.",
    r",? and compare(?: them| the results)?(?= *(?:[.!]|$))": "",
    r"\bthe (?:results?|answer|output)\b": "it",
    rf"\b(?:the|this) (?:word|phrase|sentence|string|text):? (?={MASK})": "",
    r"(?<=\w )(?:number |#)(?=\d)": "",
    r",? (?:but not|without)\b": " not",
    r"\. +(?:it's|it is|use) (?=[a-z ]+\.?$)": " with ",
    rf"(^|{JOINT}) *(?:use|call) ([\w -]+?) to (.+?)(?=[.!] |[.!]?$|,? (?:and|then) )": r"\1 \3 using \2",
    r"\bkeep (\w+)ing (?=[\w ]+ until )": r"\1 ",
    r",? and (?:don't|do not) stop until\b": " until",
    r"\b(?:tell|show) me (?=how many|what)": "",
    r"\b(?:give|show|tell|get) me\b": "get",
    r"\?": "?.",
}
UNDER_100 = rf"(?:{TENS.replace(' ', '|')})[ -](?:{'|'.join(UNITS.split()[1:10])})"
UNDER_100 += "|" + "|".join(NUMBERS)
TOKEN = re.compile(
    rf"""(?P<quote>{MASK})
      | (?P<question>how\ many\b|what(?:'s)?\b)
      | (?P<number>(?:-?(?:\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d{{1,18}})(?:\.\d{{1,18}})?
            | (?:a|{UNDER_100})\ (?:{"|".join(SCALES)}) | {UNDER_100})(?![\w@/-]|[.:]\w))
      | (?P<literal>[\w~.*-]*(?:[/\\@*]|\w[.:](?=[\w*/\\]))[\w~./\\@*:+-]*(?<![.:]))
      | (?P<word>[\w-]+(?:'\w+)?)
      | (?P<mark>[^\s()\[\]:]|\n)""",
    re.VERBOSE | re.IGNORECASE,
)


class Token(NamedTuple):
    kind: str  # "bad json", or a group of VALUE or TOKEN. A literal is a path, an address, a glob or a time.
    text: str  # For a quote, what is inside it.
    written: str

    @property
    def word(self) -> str:
        """The token in lower case if it is part of the sentence, and empty if it is a value."""
        return self.text.lower() if self.kind in ("word", "mark") else ""

    @property
    def is_content(self) -> bool:
        return self.kind == "word" and self.word not in SMALL_WORDS

    @property
    def is_file_name(self) -> bool:
        return self.kind == "literal" and bool(re.search(r"\.[a-z]\w*$", self.text))


class Phrase(NamedTuple):
    """What stands between two joints. A clause is one phrase or several, as in "add 2 and 3"."""

    joint: str  # What came before it: "and", "then", "," or ".". The first phrase has none.
    tokens: list[Token]

    @property
    def is_order(self) -> bool:
        """Is it shaped like an order, a verb and then its object, with nothing that hedges?"""
        verb, *rest = self.tokens
        opens_object = FILLERS | PRONOUNS | {"me"}
        has_object = any(token.kind != "word" or token.word in opens_object for token in rest)
        is_warning = self.joint == "and" and verb.word in CONSEQUENCES
        return verb.is_content and has_object and not is_warning and not is_hedged(self.tokens)


def is_hedged(tokens: list[Token]) -> bool:
    """Is there a condition, a doubt or a denial? A "not" or an "until" after the verb may be none."""
    words = {token.word for token in tokens[:2]} | {token.word for token in tokens} - {"not", "until"}
    return not words.isdisjoint(HEDGES) or ("?" in words and tokens[0].kind != "question")


def written(tokens: list[Token]) -> str:
    return re.sub(r" (?=[,?])", "", " ".join(token.written for token in tokens))


def quoted(text: str) -> str:
    return next((f"{mark}{text}{mark}" for mark in "'\"`" if mark not in text), f"“{text}”")


def read_value(found: re.Match[str]) -> Token:
    if found.lastgroup != "json":
        return Token(found.lastgroup or "", found[0][1:-1] if len(found[0]) > 1 else found[0], found[0])
    rest = found.string[found.start() :]
    try:
        value, end = json.JSONDecoder().raw_decode(rest)
        return Token("json", json.dumps(value, allow_nan=False), rest[:end])
    except (ValueError, RecursionError) as error:
        return Token("bad json", str(error), rest)


def tokenize(text: str) -> list[Token]:
    text, at = text.strip(), 0
    masked: list[Token] = []
    while found := VALUE.search(text, at):
        masked.append(value := read_value(found))
        at, end = found.start() + 1, found.start() + len(value.written)
        text = text[: found.start()] + chr(FIRST_MASK + len(masked) - 1) + text[end:]
    text = re.sub(r"[^\S\n]+", " ", text)
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    tokens = []
    for found in TOKEN.finditer(text):
        kind, raw = found.lastgroup or "", found[0]
        if kind == "quote":
            tokens.append(masked[ord(raw) - FIRST_MASK])
        elif kind == "question":
            tokens.append(Token(kind, "count" if raw.lower() == "how many" else "get", raw))
        else:
            tokens.append(Token(kind, digits(raw) if kind == "number" else raw, raw))
    return tokens


def digits(number: str) -> str:
    """ "1,200" and "twelve hundred" both give "1200"."""
    if number[-1].isdigit():
        return number.replace(",", "")
    words = split_words(number)
    total = sum(1 if word == "a" else NUMBERS.get(word, 0) for word in words)
    return str(total * SCALES.get(words[-1], 1))


def split_steps(text: str) -> list[list[Phrase]]:
    phrases: list[Phrase] = []
    joints: set[str] = set()
    for token in tokenize(text):
        if token.word in ("and", "then", ",", ";", ".", "!", "\n"):
            joints.add(token.word)
        elif not phrases:
            phrases, joints = [Phrase("", [token])], set()
        elif joints:
            joint = next((word for word in ("then", "and", ",") if word in joints), ".")
            phrases.append(Phrase(joint, [token]))
            joints = set()
        else:
            phrases[-1].tokens.append(token)
    steps: list[list[Phrase]] = []
    for phrase in phrases:
        # "Reverse it" needs the result before it, and "how many are there?" asks about its effect.
        objects = (*phrase.tokens[1:2], phrase.tokens[-1])
        points_back = any(token.word in PRONOUNS for token in objects)
        if phrase.joint in ("", "then") or points_back or phrase.tokens[0].kind == "question":
            steps.append([])
        steps[-1].append(phrase)
    return steps
