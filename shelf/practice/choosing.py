"""Choose the tool for one clause: the one that shares most with it, provided that it fits at all."""

from collections.abc import Sequence

from shelf.practice import english
from shelf.practice.arguments import fill
from shelf.practice.conversation import Outcome
from shelf.practice.form import Form
from shelf.practice.reading import Phrase
from shelf.practice.tools import IN_PARAMETERS, Shelf, Tool

SHORTLIST = 25  # Filling arguments is the slow part, so only this many tools get that far.
CALLING = ("call", "use", "run", "invoke", "execute", "try")


def choose(shelf: Shelf, clause: Phrase, history: Sequence[Outcome], *, forced: bool = False) -> list[Form]:
    """The tools to call, with their arguments: none, one, or for "both", all the look-alikes."""
    named = named_tools(shelf, clause)
    scores = score(shelf, clause)
    candidates = named or [tool for tool in shelf.tools if forced or scores.get(tool, 0) > 0]
    # Sorting is stable, so a tie goes to the tool that is already in use, or else to the first listed.
    latest = history[-1].call.name if history else None
    candidates = sorted(candidates, key=lambda tool: (-scores.get(tool, 0), tool.name != latest))
    forms = [fill(tool, clause, history) for tool in candidates[:SHORTLIST]]
    forms = [form for form in forms if named or forced or fits(form)]
    forms.sort(key=lambda form: -max(scores.get(form.tool, 0), 0) * completeness(form))
    if clause.pronoun is not None and len(clause.terms) == 1:
        forms.sort(key=lambda form: form.tool.name != latest)  # "Count them" is about the tool in use.
    if not forms or not wants_several(clause, forms[0].tool):
        return forms[:1]
    twins = {form.tool: form for form in forms if looks_alike(form.tool, forms[0].tool)}
    return [twins[tool] for tool in shelf.tools if tool in twins]


def named_tools(shelf: Shelf, clause: Phrase) -> list[Tool]:
    """The tools that the clause names. A plain word counts only in "call X" or "the X tool"."""
    found: list[Tool] = []
    for at, token in enumerate(clause.tokens):
        if token.word == "tools":
            break  # What follows is a list of tools, to be passed as an argument.
        announced = clause.word(at - 1) in CALLING or clause.word(at + 1) in ("tool", "tools")
        if not token.negated and (announced or ("_" in token.text and token.kind == "word")):
            found += shelf.named(token.text)
    return list(dict.fromkeys(found))


def score(shelf: Shelf, clause: Phrase) -> dict[Tool, float]:
    worth: dict[str, float] = {}
    for at, token in enumerate(clause.tokens):
        for term in english.terms("language") if token.word in english.LANGUAGES else token.terms:
            if token.negated:
                worth |= {term: -2, english.opposite(term): 1}
            elif term in english.VAGUE:
                worth[term] = 0.2
            else:
                worth.setdefault(term, 2 if at == clause.lead else 1)
                worth.setdefault(english.opposite(term), -0.5)
    scores: dict[Tool, float] = {}
    for term, factor in worth.items():
        for tool, value in shelf.scores(term).items():
            scores[tool] = scores.get(tool, 0) + factor * value
    # A prefix such as "shop-a" can differ from its neighbour's in nothing but grammar.
    said = {token.text.lower() for token in clause.tokens if not token.negated and "-" in token.text}
    return {tool: value * (2 if tool.prefix.lower() in said else 1) for tool, value in scores.items()}


def said_terms(form: Form) -> set[str]:
    return {near for term in form.clause.terms for near in (term, *english.synonyms(term))}


def name_share(form: Form) -> float:
    """How much of the tool's name the clause says."""
    own = set(form.tool.name_terms)
    return len(own & said_terms(form)) / len(own) if own else 0


def is_meant(form: Form) -> bool:
    """Any words can be poured into a string. Is there more reason than that to think them this tool's?"""
    first = min(form.guessed, default=0)
    before = form.clause.word(first - 1)
    if not form.is_ordered:
        is_marked = before in {*english.PREPOSITIONS, ":"} or form.clause.tokens[first].text[:1].isupper()
        return name_share(form) == 1 and is_marked
    # The rest of the name may go unsaid if it only names a parameter, as in reverse_text(text).
    said = {*said_terms(form), *(term for each in form.tool.parameters for term in each.terms)}
    in_name = any(form.tool.does(term) for term in form.tool.name_terms)
    return not in_name or said.issuperset(form.tool.name_terms) or before in ("for", ":")


def evidence(form: Form) -> tuple[int, int]:
    """How many of the clause's words and values the tool accounts for, and how many it doesn't."""
    taken = form.used if form.guessed and is_meant(form) else form.used - form.guessed
    known, unknown = set(), set()
    for at, token in enumerate(form.clause.tokens):
        terms = set(token.terms) - english.VAGUE
        shared = {
            term for term in terms if form.tool.weight(term) or form.tool.weight(english.opposite(term))
        }
        known |= shared
        is_telling = terms - english.COMPARING - english.TEXT_NOUNS or token.kind in (
            "quote",
            "literal",
            "number",
        )
        if is_telling and not shared and at not in taken and not token.negated:
            unknown.add(token.text)
    return len(known), len(unknown)


def fits(form: Form) -> bool:
    """A word or two in common is not enough: the tool has to account for most of the clause."""
    clause, tool = form.clause, form.tool
    if not any(tool.weight(term) > IN_PARAMETERS for term in set(clause.terms) - english.VAGUE):
        return False
    for at, token in enumerate(clause.tokens[1:]):
        if clause.word(at) in ("many", "much") and not form.knows(token) and set(token.terms) - english.VAGUE:
            return False  # It would count the wrong thing.
    known, unknown = evidence(form)
    if clause.word(0) in ("who", "why"):
        return not unknown
    if not form.is_ordered and is_far_fetched(form, known, unknown):
        return False
    has_quote = any(clause.tokens[at].kind in ("quote", "literal") for at in form.used - form.guessed)
    fully_named = name_share(form) == 1 and not form.missing()
    if (form.is_ordered or fully_named) and known + has_quote >= 2:
        return True
    return known > unknown or (known == unknown and fully_named and bool(form.used - form.guessed))


def is_far_fetched(form: Form, known: int, unknown: int) -> bool:
    """A clause that only talks about a tool's subject: "do you like maps?", "is the map old?"."""
    if form.guessed:
        return not is_meant(form)
    if name_share(form) == 1:
        return False
    # A fragment such as "with the red one" is the tail of a command, and needs no more than its one word.
    opening = form.clause.tokens[0]
    is_fragment = opening.word in {*english.PREPOSITIONS, "the"} or bool(set(opening.terms) - english.VAGUE)
    return bool(unknown and form.missing()) or (known < 2 and not form.arguments and not is_fragment)


def completeness(form: Form) -> float:
    """Marks a tool down for words that it leaves over, parts of its name unsaid and arguments not given."""
    known, unknown = evidence(form)
    return (1 + known) / (1 + known + unknown) * (3 + name_share(form)) * 0.6 ** len(form.missing())


def wants_several(clause: Phrase, tool: Tool) -> bool:
    """ "Both", or "all" and "each" when they are said of tools and not of what a tool handles."""
    things = set(english.stems("tool server"))
    if tool.name_terms and tool.name_terms[0] not in english.VERBS:
        things |= {tool.name_terms[-1], *english.synonyms(tool.name_terms[-1])}
    for at, token in enumerate(clause.tokens):
        if token.word == "both" and not any(t.kind == "quote" for t in clause.tokens[at + 1 : at + 2]):
            return True
        if token.word in ("all", "each", "every"):
            for after in clause.tokens[at + 1 : at + 5]:
                if after.word in english.PREPOSITIONS - {"of"}:
                    break
                if things.intersection(after.terms):
                    return True
    return False


def looks_alike(tool: Tool, other: Tool) -> bool:
    names = [[parameter.name for parameter in each.parameters] for each in (tool, other)]
    return tool.bare_name == other.bare_name or names[0] == names[1]
