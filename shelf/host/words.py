"""Turning names and requests into the words that a search compares."""

import re
import unicodedata

# Thai, kana and Han put no spaces between words, and Hangul glues its particles on.
UNSPACED = re.compile(
    "[\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+"
)
# Between "get" and "File", and between "HTTP" and "Server", but not inside "URLs".
HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z]))")
WORD = re.compile(r"[^\W_]+")

# The grammar and manners of an English request, which say nothing about the tool that it needs.
STOP_WORDS = frozenset(
    """
    a about after again all along also am an and any are as at be because been before being both but by can
    could d did do does each finally for from give had has have he help her here him his how i if in into is
    it its just let like ll m many may me might much must my need no nor not of on once one only or other our
    own please re really s same shall she should so some something such t tell than that the their them then
    there these they this those three to too two us ve very want was we well were what when where which while
    who whom whose why will with would you your
    """.split()  # noqa: SIM905
)


def pairs(run: str) -> list[str]:
    """Every two neighbouring characters. Without a dictionary, these stand in for words."""
    return [run[start : start + 2] for start in range(len(run) - 1)] or [run]


def spaced(text: str) -> str:
    """The text in ordinary letter forms, with scripts that have no spaces cut into pairs."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    return UNSPACED.sub(lambda run: f" {' '.join(pairs(run[0]))} ", text)


def words(text: str) -> list[str]:
    """The words in lower case, whether written as prose, snake_case, kebab-case or camelCase."""
    return WORD.findall(HUMP.sub(" ", spaced(text)).lower())


def spellings(text: str) -> list[str]:
    """The words both split and whole, each once: "GitHub" may be meant as one word or as two."""
    return list(dict.fromkeys(words(text) + WORD.findall(spaced(text).lower())))


def keywords(request: str) -> list[str]:
    """The words of a request that are worth looking up."""
    return [word for word in spellings(request) if word not in STOP_WORDS]
