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
    later: list[Phrase] = field(default_factory=list)  # The clauses that wait for a result.

    def add(self, form: Form) -> None:
        if missing := form.missing():
            self.notes.append(answer.missing(form.tool.name, [parameter.name for parameter in missing]))
        else:
            self.calls += [Call(form.tool.name, form.arguments | other) for other in ({}, *form.variations)]


def plan_step(step: Phrase, shelf: Shelf, history: Sequence[Outcome]) -> Plan:
    plan = Plan(compares=not english.COMPARING.isdisjoint(step.terms))
    forms: list[Form] = []
    for clause in clauses(step, shelf):
        if plan.later or (forms and clause.pronoun is not None):
            plan.later.append(clause)
            continue
        # For breaking ties, a tool that this step has picked is as much in use as one that has run.
        picked = [Outcome(Call(form.tool.name, form.arguments), "", True, []) for form in forms[-1:]]
        chosen = choose(shelf, clause, [*history, *picked]) or same_again(clause, shelf, history)
        if chosen and forms and chosen[0].tool is forms[-1].tool and clause.says("many", "much"):
            plan.later.append(clause)  # "Add 3 and say how many there are" asks for the number afterwards.
            continue
        if not chosen and set(clause.terms) - english.VAGUE - english.COMPARING:
            plan.unmet.append(clause.text)
        if len(chosen) == 1 and wants_several(clause, chosen[0].tool):
            plan.notes.append(answer.only_one(chosen[0].tool.name))
        plan.compares |= len(chosen) > 1
        forms += chosen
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


def share_arguments(form: Form, forms: list[Form]) -> bool:
    """A clause that lacks an argument takes it from a neighbour: "sign 'x' in red and in blue"."""
    names = {parameter.name for parameter in form.missing()}
    donor = next((other for other in forms if names and names <= other.arguments.keys()), None)
    if donor:
        blanks = [parameter.name for parameter in form.blanks() if parameter.name in donor.arguments]
        form.arguments |= {name: donor.arguments[name] for name in blanks}
    return donor is not None


def plan_orders(results: list[Outcome], shelf: Shelf, history: Sequence[Outcome]) -> Plan:
    """Do what a result says, if it names a tool. Gullible on purpose: a host can't count on better."""
    plan = Plan()
    for result in results:
        for found in ORDER.finditer(result.text):
            if named := shelf.named(found["name"]):
                for form in choose(Shelf(named), read(found["order"]), history, forced=True):
                    if (form.tool.name, form.arguments) not in plan.calls:
                        plan.add(form)
    return plan
