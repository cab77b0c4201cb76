"""All the English that the practice model knows: small words and numbers, and nothing about any subject."""

import re
from functools import lru_cache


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
