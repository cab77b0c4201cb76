"""Fill a tool's arguments from a clause. The surest clues go first, and each token is used once."""

import re
from collections.abc import Sequence

from shelf.practice import english
from shelf.practice.conversation import Outcome
from shelf.practice.form import Form
from shelf.practice.loose_text import fill_loose_text, fill_places, fill_sums, find_other_values
from shelf.practice.reading import NUMBER, Phrase, read
from shelf.practice.tools import Parameter, Tool

VALUES = ("quote", "literal", "number")
LOOKING = ("get", "list", "count", "read", "show", "status")  # What a question with no verb is after.
# What a literal looks like, and the names of the parameters that take such a thing.
SHAPES = {
    r"\w+://.*": "url uri link address",
    r"[^@]+@.+": "email to recipient address",
    r"\d+:\d\d.*|\d+[ap]m": "time when",
    r"\d+-\d+-\d+": "date day when",
    r"\S*[./\\]\w\S*": "path file filename directory folder",
}


def fill(tool: Tool, clause: Phrase, history: Sequence[Outcome] = ()) -> Form:
    form = Form(tool, clause)
    fill_pairs(form)
    fill_labelled(form)
    fill_sums(form)
    fill_choices(form)
    fill_switches(form)
    fill_languages(form)
    fill_quoted(form)
    fill_places(form)
    fill_numbers(form, form.missing(), history)
    fill_from_history(form, history)
    fill_loose_text(form)
    fill_numbers(form, form.blanks(), ())
    find_other_values(form)
    return form


def fill_pairs(form: Form) -> None:
    """count=3, tags=[a, b]"""
    for at, pair in form.spare("pair"):
        for parameter in form.blanks():
            if parameter.name.lower() == pair.key.lower():
                items = [token.text for token in read(pair.text).tokens if token.kind != "mark"]
                form.put(parameter, items if parameter.is_list else [pair.text], at)


def fill_labelled(form: Form) -> None:
    """A value beside its parameter's name: "with size 3", "titled 'Plan'", "5 days"."""
    clause = form.clause
    for at, label in form.spare("word"):
        for parameter in form.blanks():
            if at == clause.lead or not is_label(label.word, parameter):
                continue
            start = at + 2 if clause.word(at + 1) in (":", "is", "of") else at + 1
            announced = form.word_before(at) in ("with", "and", ",", "using", "in") or not label.terms
            places = run_of_values(form, start, bare_words=announced)
            counts = at - 1 in dict(form.spare("number")) and parameter.is_number
            if form.take(parameter, places) or (counts and form.take(parameter, [at - 1])):
                form.used.add(at)
                break


def is_label(word: str, parameter: Parameter) -> bool:
    return word == parameter.name.lower() or english.stem(word) in parameter.terms


def run_of_values(form: Form, start: int, *, bare_words: bool) -> list[int]:
    """The value that starts here, and those of its kind that follow it in a list."""
    places: list[int] = []
    for at, token in enumerate(form.clause.tokens[start:], start):
        if places and token.word in (",", "and"):
            continue
        bare = bare_words and token.kind == "word" and (token.terms or token.word in ("on", "off", "no"))
        if at in form.used or not (token.kind in VALUES or bare) or token.word in english.LANGUAGES:
            break
        if places and token.kind != form.clause.tokens[start].kind and token.kind != "literal":
            break
        places.append(at)
    return places


def fill_choices(form: Form) -> None:
    """An enum takes the first of its values that the clause says, or failing that, hints at."""
    for parameter in form.blanks():
        said: dict[int, str] = {}
        hinted: dict[int, str] = {}
        for at, token in form.spare("word", "quote", "operator"):
            for choice in map(str, () if token.negated else parameter.choices):
                wanted = english.terms(choice)
                ahead = tuple(form.clause.part(at, at + len(wanted)).terms[: len(wanted)])
                spelled = choice.lower() in (token.text.lower(), english.LANGUAGES.get(token.word))
                if token.terms and (spelled or (wanted and ahead == wanted)):
                    said[at] = choice
                elif len(wanted) == 1 and english.synonyms(wanted[0]).intersection(token.terms):
                    hinted[at] = choice
                elif spelled and (token.kind == "quote" or at > 0):
                    hinted = {at: choice} | hinted if token.kind == "word" else hinted | {at: choice}
        # The verb decides, even by a synonym: "put in 3, to eat later".
        found = {at: choice for at, choice in hinted.items() if at == form.clause.lead} | said or hinted
        places = form.suited(parameter, list(found))[: None if parameter.is_list else 1]
        form.put(parameter, [found[at] for at in places], *places)
        if not found and parameter.required and form.clause.word(0) in ("what", "what's"):
            form.put(parameter, [choice for choice in map(str, parameter.choices) if choice in LOOKING])


def fill_switches(form: Form) -> None:
    """A boolean is true if the clause mentions it, and false if it does so with "not" or "without"."""
    for parameter in form.blanks():
        if parameter.kind != "boolean":
            continue
        own = [term for term in parameter.terms if term not in form.tool.name_terms][-1:]
        for at, token in form.spare("word"):
            if set(own) & set(token.terms) or token.word == parameter.name:
                denied = any(each.negated for each in form.clause.tokens[max(at - 1, 0) : at + 1])
                form.put(parameter, [str(not denied)], at)
            elif parameter.required and token.word in ("on", "off"):
                form.put(parameter, [token.word], at)


def fill_languages(form: Form) -> None:
    """ "In French" is "fr", unless the parameter asks for a name."""
    for parameter in form.blanks():
        about = {*parameter.terms, *english.terms(parameter.description)}
        speaks = about & english.stems("language locale") and not parameter.is_called("text query")
        if parameter.is_text and (speaks or parameter.name in ("to", "from", "source", "target")):
            places = [at for at, token in form.spare("word") if token.word in english.LANGUAGES]
            for at in form.suited(parameter, places)[:1]:
                name = form.clause.tokens[at].text
                form.put(parameter, [name if "name" in about else english.LANGUAGES[name.lower()]], at)


def fill_quoted(form: Form) -> None:
    """Quoted text and literals go where a preposition or their shape points, and the rest go in order."""
    for clue in (form.pointed_at, lambda at, parameter: has_shape(form, at, parameter)):
        for parameter in form.blanks():
            if parameter.is_text:
                places = [at for at, _ in form.spare("quote", "literal") if clue(at, parameter)]
                form.take(parameter, places)
    for parameter in form.blanks():
        if parameter.is_text:
            places = [at for at, token in form.spare("quote", "literal") if not names_tool(form, token.text)]
            quotes = [at for at in places if form.clause.tokens[at].kind == "quote"]
            if parameter.required or not any(each.is_text for each in form.tool.parameters if each.required):
                form.take(parameter, quotes or places * parameter.is_list)


def names_tool(form: Form, text: str) -> bool:
    return "_" in text and text in (form.tool.name, form.tool.bare_name)


def has_shape(form: Form, at: int, parameter: Parameter) -> bool:
    text = form.clause.tokens[at].text
    return parameter.is_called(next((names for s, names in SHAPES.items() if re.fullmatch(s, text)), ""))


def fill_numbers(form: Form, blanks: list[Parameter], history: Sequence[Outcome]) -> None:
    """Numbers go in order. If there are too few, "it" is the last number of the last result."""
    wanting = [parameter for parameter in blanks if parameter.is_number]
    numbers = {at: token.text for at, token in form.spare("number")}
    if len(numbers) < len(wanting) and (found := re.findall(NUMBER, last_result(form, history) or "")):
        numbers[form.clause.pronoun or 0] = found[-1]
    places = sorted(numbers)
    if len(places) == 2 and form.word_before(places[1]) == "from":
        places.reverse()  # "Subtract 3 from 10" is 10 - 3.
    for parameter in wanting:
        mine = form.suited(parameter, places)[: None if parameter.is_list else 1]
        if form.put(parameter, [numbers[at] for at in mine], *mine):
            places = [at for at in places if at not in mine]


def last_result(form: Form, history: Sequence[Outcome]) -> str | None:
    """The latest result. If look-alikes each gave one, this tool gets its own back."""
    if not history or history[-1].failed:
        return None
    twins = [done for done in history[-4:] if done.call.arguments == history[-1].call.arguments]
    return next((done for done in twins[::-1] if done.call.name == form.tool.name), history[-1]).text


def fill_from_history(form: Form, history: Sequence[Outcome]) -> None:
    at, result = form.clause.pronoun, last_result(form, history)
    wanting = [parameter for parameter in form.missing() if parameter.is_text]
    if wanting and at is not None and result is not None:
        form.put(wanting[-1], [result], at)
    if history and form.clause.says("again", "same"):
        own = [done for done in history if done.call.name == form.tool.name]
        before = (own or history)[-1].call.arguments
        form.arguments |= {each.name: before[each.name] for each in form.blanks() if each.name in before}
