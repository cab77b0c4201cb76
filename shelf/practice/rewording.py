"""Reword a request that the grammar declined, until the grammar accepts it.

A rewording may be mistaken, so its calls are only offered. They run if the person says "yes".
"""

import re
from collections.abc import Iterator
from itertools import product

from shelf.practice import english
from shelf.practice.arguments import Context
from shelf.practice.grammar import OPENERS, QUOTE, quoted, split_steps
from shelf.practice.planning import Plan, find_void, plan_step
from shelf.practice.tools import ParsedTool

MAX_WORDS = 40
LEAD_IN = (
    rf"{OPENERS}|(?:can|could|would|will) (?:you|i|we)|i(?:['’]d| would) like(?: you)? to|i['’]m \w+,"
    r"|i (?:want|need)(?: you)? to|try(?: to)?|help me|let me|(?:check|count|see|know)(?= how many)"
)
TRIMMINGS = {
    rf"^(?:(?:{LEAD_IN})[,! ]+)+": "",
    r"(?:,? (?:please|pls|for me)|, thanks|, thank you){0,3}[.!?]{0,3}$": "",
    r"^((?:using|with) [\w -]+), (.+)": r"\2 \1",
    r"^(?:drop|pop|throw|toss) (?=.* in(?:to)? )": "put ",
}
# What people say in place of a verb that tools often have.
SYNONYMS = {
    "add": "put place insert store",
    "create": "make",
    "decode": "decrypt decipher unscramble",
    "delete": "remove erase",
    "encode": "encrypt encipher scramble",
    "read": "open",
    "reverse": "flip invert",
    "search": "find look",
}
# Words that announce a text and are no part of it, as in "the word" or "this Morse message".
THE = r"\b(?:the|this|these|a|my)"
TEXT = r"(?:words?|letters (?:in|of)|phrase|sentence|text|message|string|name|following)"
TEXT_LABEL = rf"(?i:{THE} (?:\w+ )?{TEXT}\b(?! is\b))"
EMPTY_LABEL = rf"(?i:{THE} (?:following )?{TEXT}(?=:? ['\"`“‘]| with .*:| using .*:))"
# After these verbs, only the last words say what to do: "spell 'x' backwards", "turn 'x' into Morse".
FORM = re.compile(
    rf"(?:say|spell|write|turn|convert|translate|run|what(?: is|['’]s)) (?:{TEXT_LABEL} )?(?P<text>.+?) "
    r"(?:(?:(?:into|through)(?: the| an?)?|(?:in|to)(?! the )) (?=\w+(?: \w+)?$)|(?=\w+(?:wards|case)$))"
    r"(?P<form>.+)",
    re.IGNORECASE,
)
# Among words with no quotes, one of these may begin a manner, a condition or another order.
ENDS_ANY_TEXT = english.word_set("with without using via then if unless but")
ENDS_BARE_TEXT = ENDS_ANY_TEXT | english.word_set("through in into to from by as when after around twice")
# After a verb or a label, one of these goes on with the sentence.
OPENS_NO_TEXT = english.PREPOSITIONS | english.word_set("is are up out off back that which what you order")


def reread(request: str, context: Context) -> tuple[Plan, bool] | None:
    """Plan the first step of the first rewording that tools account for. Also says whether more follow."""
    for pattern, replacement in TRIMMINGS.items():
        request = re.sub(pattern, replacement, request.strip(), flags=re.IGNORECASE)
    if len(request.split(" ")) > MAX_WORDS:
        return None
    verbs = set().union(*(tool.verbs for tool in context.tools))
    synonyms = {w: verb for verb in SYNONYMS for w in SYNONYMS[verb].split() if english.stem(w) not in verbs}
    takers = [tool for tool in context.tools if tool.takes_one_text]
    candidates = [request, *by_form(request, takers), *with_quotes(request, takers, synonyms)]
    for text, label in product(candidates, ("$", EMPTY_LABEL)):
        text_or_word = rf"{QUOTE}|(?P<label>{label})|\w+"
        plain = re.sub(text_or_word, lambda m: "" if m.lastgroup else synonyms.get(m[0].lower(), m[0]), text)
        first, *rest = split_steps(plain) or [[]]
        plan = plan_step(first, context)
        lacks_only_a_value = plan.incomplete and text == request and not (plan.unmet or plan.calls or rest)
        if (lacks_only_a_value or (plan.calls and plan.is_whole)) and not find_void(rest, plan, context):
            return plan, bool(rest)
    return None


def by_form(request: str, tools: list[ParsedTool]) -> Iterator[str]:
    """The request as a call, if it asks for a text in a form that just one tool's summary names."""
    if (asked := FORM.fullmatch(request)) and (form := english.stems(asked["form"])):
        able = [tool for tool in tools if form <= english.stems(f"{tool.bare_name} {tool.summary}")]
        is_quoted = re.fullmatch(QUOTE, text := asked["text"])
        if len(able) == 1 and (is_quoted or is_text(text, ENDS_BARE_TEXT)):
            yield f"Call {able[0].name} {text if is_quoted else quoted(text)} in {asked['form']}"


def with_quotes(request: str, tools: list[ParsedTool], synonyms: dict[str, str]) -> Iterator[str]:
    """The request with quotes around each run of words that may be the text to work on, shortest first."""
    words = request.split(" ")
    said = [word.lower().rstrip(":") for word in words]
    stems = (english.stem("count" if word == "many" else synonyms.get(word, word)) for word in said)
    owners = enumerate([tool for tool in tools if stem in tool.verbs] for stem in stems)
    verb, able = next(((at, able) for at, able in owners if able), (len(words), []))
    announcing = {"called", "named", "titled"}.union(*(tool.prepositions for tool in able))
    for start in range(len(words) - 1, verb, -1):
        head = " ".join(words[:start])
        is_announced = head.endswith(":") or said[start - 1] in announcing
        is_object = (start == verb + 1 or re.search(f"{TEXT_LABEL}$", head)) and said[
            start
        ] not in OPENS_NO_TEXT
        for end in range(start + 1, len(words) + 1) if is_announced or is_object else ():
            text, tail = " ".join(words[start:end]).rstrip(","), " ".join(words[end:])
            is_closed = bool(tail) and said[end] in english.PREPOSITIONS
            may_end = not tail or (english.stems(tail) and (is_closed or said[end] in ("and", "then")))
            if may_end and is_text(text, ENDS_ANY_TEXT if is_announced or is_closed else ENDS_BARE_TEXT):
                yield f"{head} {quoted(text)} {tail}"


def is_text(text: str, ends: frozenset[str]) -> bool:
    """Are these the very words to work on? "It", "my essay" and "notes.txt" only say where those are."""
    words = english.split_words(text) or ["it"]
    is_brief = len(words) <= 3 or "of" in words or "that" in words
    refers = is_brief and words[0] in english.FILLERS | english.QUANTIFIERS | english.PRONOUNS
    later = [phrase for step in split_steps(text) for phrase in step][1:]
    goes_on = not ends.isdisjoint(words) or any(phrase.is_order for phrase in later)
    return not (refers or goes_on or re.search(rf"^{TEXT_LABEL}|{QUOTE}|\w[./:]\w", text))
