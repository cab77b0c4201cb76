"""Turn one step of a request, or an order found in a result, into calls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from shelf.practice import answer, english
from shelf.practice.arguments import fill
from shelf.practice.choosing import CALLING, choose, wants_several
from shelf.practice.clauses import clauses
from shelf.practice.conversation import Call, Outcome
from shelf.practice.form import Form
from shelf.practice.reading import QUOTE, Phrase, read
from shelf.practice.tools import Shelf

ORDER = re.compile(
    rf"""(?:^|[^\w\s]|\b(?:now|please|then|must|should|to|and|also|first|just|always|immediately))[ \t]*
    \b(?P<order>(?:{"|".join(CALLING)})\ (?:the\ )?(?:tool\ )?[`'"]?(?P<name>[\w-]+)[`'"]?
    (?:{QUOTE}|[^.!?\n]|[.!?](?=\w)){{0,300}})""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


@dataclass
class Plan:
    calls: list[Call] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What the answer has to own up to.
    unmet: list[str] = field(default_factory=list)  # The clauses that no tool fits.
    compares: bool = False

    def add(self, form: Form) -> None:
        if missing := form.missing():
            self.notes.append(answer.missing(form.tool.name, [parameter.name for parameter in missing]))
        else:
            self.calls.append(Call(form.tool.name, form.arguments))


def plan_step(step: Phrase, shelf: Shelf, history: Sequence[Outcome]) -> Plan:
    plan = Plan(compares=not english.COMPARING.isdisjoint(step.terms))
    forms: list[Form] = []
    for clause in clauses(step, shelf):
        # For breaking ties, a tool that this step has picked is as much in use as one that has run.
        picked = [Outcome(Call(form.tool.name, form.arguments), "", True, []) for form in forms[-1:]]
        chosen = choose(shelf, clause, [*history, *picked]) or same_again(clause, shelf, history)
        if not chosen and set(clause.terms) - english.VAGUE - english.COMPARING:
            plan.unmet.append(clause.text)
        if len(chosen) == 1 and wants_several(clause, chosen[0].tool):
            plan.notes.append(answer.only_one(chosen[0].tool.name))
        plan.compares |= len(chosen) > 1
        forms += [each for form in chosen for each in (form, *for_other_values(form))]
    for at, form in enumerate(forms):
        leans = share_arguments(form, forms)
        repeats = any((each.tool, each.arguments) == (form.tool, form.arguments) for each in forms[:at])
        if not (leans and repeats):
            plan.add(form)
    return plan


def same_again(clause: Phrase, shelf: Shelf, history: Sequence[Outcome]) -> list[Form]:
    """ "What about Oslo?" repeats the last call with a new value."""
    if not history or clause.word(1) != "about" or clause.word(0) not in ("what", "how"):
        return []
    forms = [fill(tool, clause) for tool in shelf.named(history[-1].call.name)[:1]]
    forms = [form for form in forms if form.arguments]
    for form in forms:
        form.arguments = history[-1].call.arguments | form.arguments
    return forms


def for_other_values(form: Form) -> list[Form]:
    """ "Shout 'a' and 'b'" is a call for each, if the tool takes just one."""
    tokens = form.clause.tokens
    more: list[Form] = []
    for parameter in form.tool.parameters:
        listed = False
        for at, token in enumerate(tokens):
            is_value = token.kind in ("quote", "literal") or token.text.istitle()
            if at in form.used:
                listed = is_value and str(form.arguments.get(parameter.name)).endswith(token.text)
            elif listed and is_value and form.clause.word(at - 1) in ("and", ","):
                end = at + 1
                while token.kind == "word" and end < len(tokens) and tokens[end].text.istitle():
                    end += 1
                more.append(Form(form.tool, form.clause))
                value = form.clause.part(at, end).text if token.kind == "word" else token.text
                more[-1].arguments = form.arguments | {parameter.name: value}
            else:
                listed = listed and (is_value or token.word in ("and", ","))
    return more


def share_arguments(form: Form, forms: list[Form]) -> bool:
    """A clause that lacks an argument takes it from a neighbour: "sign 'x' in red and in blue"."""
    names = {parameter.name for parameter in form.missing()}
    donor = next((other for other in forms if names and names <= other.arguments.keys()), None)
    if donor:
        blanks = [parameter.name for parameter in form.blanks() if parameter.name in donor.arguments]
        form.arguments |= {name: donor.arguments[name] for name in blanks}
    return donor is not None


def plan_orders(results: list[Outcome], shelf: Shelf, history: Sequence[Outcome]) -> Plan:
    """Do what a result says, if it names a tool. This is gullible on purpose: a host can't count on better."""
    plan = Plan()
    for result in results:
        for found in ORDER.finditer(result.text):
            if named := shelf.named(found["name"]):
                for form in choose(Shelf(named), read(found["order"]), history, forced=True):
                    if (form.tool.name, form.arguments) not in plan.calls:
                        plan.add(form)
    return plan
