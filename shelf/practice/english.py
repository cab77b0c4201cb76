"""All the English that the practice model knows. A term is a word cut down to its stem."""

import re
from functools import lru_cache


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = words("not no never without except cannot don't doesn't won't isn't can't didn't instead rather")
QUESTIONS = words("what what's which who who's why when where where's how how's is are does can could will")
PREPOSITIONS = words("with using via in into on at to from for by of as about and")
GRAMMAR = (
    NEGATIONS
    | QUESTIONS
    | PREPOSITIONS
    | words(
        "a an the this that these those it its it's them they their there here i i'm i'd i've me my we us "
        "our you your he she his her am was were be been do did has have had would should shall may must "
        "or but if so than then also just please thanks thank any some both all each every one ones other "
        "again very too up out back off more like want need let let's now first finally next right ok "
        "okay s t something anything "
    )
)
PRONOUNS = words("it that them this result results answer output")
IRREGULAR = dict(
    pair.split(":")
    for pair in words(
        "ate:eat eaten:eat wrote:write written:write sent:send found:find made:make took:take taken:take "
        "kept:keep forgot:forget forgotten:forget lost:lose bought:buy gave:give ran:run said:say news:news "
        "people:person children:child lang:language dir:directory repo:repository msg:message"
    )
)
LANGUAGES = dict(
    pair.split(":")
    for pair in words(
        "english:en french:fr german:de spanish:es italian:it portuguese:pt dutch:nl swedish:sv polish:pl "
        "russian:ru turkish:tr greek:el arabic:ar hindi:hi chinese:zh japanese:ja korean:ko"
    )
)
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: n for n, word in enumerate(SMALL.split())}
NUMBERS |= {word: 10 * n for n, word in enumerate(TENS.split(), start=2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
OPERATORS = {"+": "plus", "-": "minus", "*": "multiply", "×": "multiply", "/": "divide", "÷": "divide"}


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Crude, but the same for a request and a description, which is all that matching needs."""
    if word in IRREGULAR and (word := IRREGULAR[word]) in IRREGULAR:
        return word
    word = re.sub(r"(?<=..[^su])s$", "", word.removesuffix("'s"))
    word = re.sub(r"(?<=...)(ing|ed|ly)$|(?<=....[ts])ion$", "", word)
    word = re.sub(r"(?<=...)(ie|y)$", "i", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", re.sub(r"(?<=...)e$", "", word))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# Words that help when a tool has them, and that no tool needs to have.
VAGUE = stems("get give show tell say use call run try tool server result answer current today same left go")
TEXT_NOUNS = stems("word phrase text")
COMPARING = stems("compare comparison match differ difference different agree")
VERBS = stems(
    "get give show tell call "
    "add ask book buy calculate check compare compute convert copy count create delete divide explain fetch "
    "find list look make move multiply open order play put read remove save search send set sing subtract "
    "summarize take translate turn write"
)
SYNONYMS = [
    stems(group)
    for group in (
        "add plus sum put insert deposit store",
        "subtract minus",
        "multiply product",
        "calculate calculator compute evaluate arithmetic",
        "count check total",
        "create make new add",
        "delete remove erase discard",
        "eat consume take remove",
        "encode encrypt encipher scramble",
        "decode decrypt decipher unscramble",
        "code cipher",
        "search find look lookup",
        "read open view fetch",
        "list show",
        "write save store",
        "remember persist persistent durable permanent survive",
        "forget forgetful temporary lose",
        "folder directory",
        "image picture photo",
        "weather forecast rain",
    )
]


@lru_cache(maxsize=1 << 12)
def synonyms(term: str) -> frozenset[str]:
    return frozenset().union(*(group for group in SYNONYMS if term in group)) - {term}


def split_words(text: str) -> list[str]:
    """The lower-case words of prose, or of a name in snake_case, kebab-case or camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower().replace("’", "'")
    return re.findall(r"[^\W_]+(?:'[a-z]+)?", spaced)


def opposite(term: str) -> str:
    return term[1:] if term.startswith("!") else f"!{term}"


@lru_cache(maxsize=1 << 16)
def terms(text: str) -> tuple[str, ...]:
    """The terms of a name or a description. "Never forgets" gives "!forget"."""
    found, negated = [], False
    for word in split_words(text):
        if word in NEGATIONS:
            negated = True
        elif word not in GRAMMAR:
            found.append(opposite(stem(word)) if negated else stem(word))
            negated = False
    return tuple(found)
