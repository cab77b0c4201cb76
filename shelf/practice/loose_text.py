"""Find the values that nobody put in quotes: places, sums, and whatever follows the verb."""

import re

from shelf.practice import english
from shelf.practice.form import Form
from shelf.practice.reading import Token
from shelf.practice.tools import IN_CHOICES

PLACES = "city location place country town region zone timezone airport origin destination"
LEAD_INS = english.words("for about of in at to that is")
SUM = re.compile(r"[(\s]*-?\d[\d.\s()]*(?:[-+*/^%][-\d.\s()*]*[\d)])+")


def fill_sums(form: Form) -> None:
    for parameter in form.blanks():
        if parameter.is_text and parameter.is_called("expression expr formula"):
            tokens, source = form.clause.tokens, form.clause.source
            start = next((token.start for _, token in form.spare("number")), len(source))
            if found := SUM.match(source, len(source[:start].rstrip("("))):
                used = [at for at, token in enumerate(tokens) if found.start() <= token.start < found.end()]
                form.put(parameter, [found[0].strip()], *used)


def fill_places(form: Form) -> None:
    """A place is the unknown words after a preposition: "in New York", "to Asia/Tokyo"."""
    for parameter in form.blanks():
        if not (parameter.is_text and parameter.is_called(PLACES)):
            continue
        unknown = [at for at, token in form.spare("word", "literal") if is_foreign(form, token)]
        starts = [at for at in unknown if form.word_before(at) in ("in", "at", "for", "from", "to", "about")]
        for start in form.suited(parameter, starts)[:1]:
            end = start + 1
            while end in unknown and is_capital(form, end) == is_capital(form, start):
                end += 1
            form.put(parameter, [form.clause.part(start, end).text], *range(start, end))
            if form.clause.tokens[start].text.islower():
                form.guessed.update(range(start, end))


def is_foreign(form: Form, token: Token) -> bool:
    """Is this a name, or at least neither grammar nor one of the tool's own words?"""
    if token.kind == "literal" or token.text.istitle():
        return True
    return not english.VAGUE.issuperset(token.terms) and not form.knows(token)


def is_capital(form: Form, at: int) -> bool:
    return form.clause.tokens[at].text[:1].isupper()


def fill_loose_text(form: Form) -> None:
    """A required string that is still blank takes the words between the command and its trimmings."""
    for parameter in form.missing():
        if not parameter.is_text:
            continue
        pointed = [at for at, _ in form.spare("word") if form.pointed_at(at, parameter)]
        start = pointed[0] if pointed else text_start(form)
        end = text_end(form, start)
        found = form.clause.part(start, end)
        # With no verb, as in "and the red pen", the tool's own words only say which tool is meant.
        marked = form.is_ordered or form.clause.word(start - 1) in {*LEAD_INS, ":"}
        telling = [t for t in found.tokens if t.kind != "word" or not english.VAGUE.issuperset(t.terms)]
        if any(marked or not form.knows(token) for token in telling):
            items = re.split(r",? and |, ?", found.text) if parameter.is_list else [found.text]
            form.put(parameter, items, *range(start, end))
            form.guessed.update(range(start, end))


def text_start(form: Form) -> int:
    clause = form.clause
    for at, token in form.spare("word", "mark"):
        if token.word in (":", "saying", "says") and at + 1 not in form.used:
            return at + 1
    start = clause.lead
    for at, token in enumerate(clause.tokens[start:], start):
        if at in form.used and at > start and form.clause.word(at - 1) not in english.GRAMMAR:
            start = at + 1
        elif token.word in ("for", "about") and at > clause.lead:
            return at + 1
        elif at in form.used or is_command(form, at):
            start = at + 1
        elif token.kind != "word" or (token.terms and clause.word(at - 1) + clause.word(at + 1) != "thefor"):
            break
    while clause.word(start) in LEAD_INS or clause.word(start) in ("up", ","):
        start += 1
    return start


def is_command(form: Form, at: int) -> bool:
    """Is this word about the tool, and so no part of the text?"""
    token = form.clause.tokens[at]
    if not token.terms:
        return False
    labels = {term for parameter in form.tool.parameters for term in parameter.terms}
    if form.clause.word(at - 1) == "the" and token.terms[0] in english.TEXT_NOUNS:
        return True
    if form.clause.word(at - 1) == "the" and token.terms[0] in form.tool.name_terms[:-1]:
        return not any(after.terms and not form.knows(after) for after in form.clause.tokens[at + 1 : at + 2])
    own = {*labels, *english.terms(form.tool.prefix), *english.VAGUE}
    if own.issuperset(token.terms) or any(form.tool.weight(term) >= IN_CHOICES for term in token.terms):
        return True
    trimming = form.clause.part(max(at - 3, 0), at).says("with", "using") or form.clause.word(at + 1) in (
        "to",
        "for",
    )
    verb = at == form.clause.lead
    return (form.knows(token) and (verb or trimming)) or (verb and token.terms[0] in english.VERBS)


def text_end(form: Form, start: int) -> int:
    clause = form.clause
    end = start
    while end < len(clause.tokens) and end not in form.used and not starts_trimming(form, end):
        end += 1
    while end > start and (
        clause.tokens[end - 1].kind == "mark" or clause.word(end - 1) in {*english.PREPOSITIONS, "please"}
    ):
        end -= 1
    return end


def starts_trimming(form: Form, at: int) -> bool:
    """Does a phrase such as "with the red tool" or "to my list" start here?"""
    word = form.clause.word(at)
    if word not in ("with", "using", "via", "in", "into", "on", "to", "from"):
        return False
    for ahead, token in enumerate(form.clause.tokens[at + 1 : at + 5], at + 1):
        if token.word in english.PREPOSITIONS:
            break
        if ahead in form.used or form.knows(token) or token.word in ("both", "tool", "tools"):
            return True
    return word == "using"


def find_other_values(form: Form) -> None:
    """Where a tool takes one value and the clause lists several, as in "Rome and Oslo", each gets a call."""
    clause = form.clause
    for at, token in form.spare("quote", "literal", "word"):
        before = at - 1
        while clause.word(before) in ("and", ","):
            before -= 1
        if before == at - 1 or before not in form.used or not (token.kind != "word" or token.text.istitle()):
            continue
        end = at + 1
        while token.word and clause.word(end) and is_capital(form, end):
            end += 1
        listed = clause.tokens[before]
        for name, value in (form.arguments | (form.variations or [{}])[-1]).items():
            if listed.kind == token.kind and isinstance(value, str) and value.endswith(listed.text):
                form.variations.append({name: clause.part(at, end).text if token.word else token.text})
                form.used.update(range(at, end))
                break
