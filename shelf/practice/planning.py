"""Turn one step of a request, or an order found in a result, into calls."""

import re
from dataclasses import dataclass, field, replace

from shelf.practice import english
from shelf.practice.arguments import Context
from shelf.practice.conversation import Outcome, ToolCall
from shelf.practice.grammar import QUOTE, Phrase, Token, tokenize
from shelf.practice.matching import Match, find_verb

MAX_PHRASES = 10  # In one clause. It keeps the work linear.
# A request that a sub-agent's report declines or suggests is no order.
SUGGESTION = re.compile(r'No tool fits ".*|(?:, say|I read that as): Call .*', re.DOTALL)
ORDER = re.compile(
    rf"""(?:^|[^\w\s]
        | \b(?:now|please|then|must|should|to|and|also|first|just|always|immediately))[ \t]*
    \b(?:{"|".join(sorted(english.CALLING))})\ (?:the\ )?(?:tool\ )?[`'"]?(?P<name>[\w-]+)[`'"]?
    (?P<rest>(?:{QUOTE}|[^.!?\n]|[.!?](?=\w)){{0,300}})""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


@dataclass
class Plan:
    calls: list[ToolCall] = field(default_factory=list)
    unmet: list[Token] | None = None  # The clause that no tool fits.
    incomplete: Match | None = None  # The call that lacks an argument.
    is_void: bool = False  # Something in it may take back, or set a condition on, the whole request.
    wants_all: bool = False

    @property
    def is_whole(self) -> bool:
        return not (self.unmet or self.incomplete)


def join(phrases: list[Phrase]) -> list[Token]:
    return [token for each in phrases for token in (Token("mark", each.joint, each.joint), *each.tokens)][1:]


def matches(tokens: list[Token], context: Context) -> list[Match]:
    verbs = ((tool, find_verb(tool, tokens)) for tool in context.tools)
    return [Match(tool, tokens, verb, context) for tool, verb in verbs if verb is not None]


def choose(found: list[Match]) -> list[Match]:
    """The best match, and for "both", its look-alikes. A tie goes to the tool used last, then the first."""

    def rank(match: Match) -> tuple[bool, bool, bool]:
        return bool(match.missing()), match.action != match.tool.name.lower(), match.earlier is None

    if not found:
        return []
    best = min(found, key=rank)
    return [match for match in found if match.tool.looks_like(best.tool)] if best.wants_all else [best]


def read_clause(tokens: list[Token], context: Context) -> list[Match]:
    return choose([match for match in matches(tokens, context) if match.fits()])


def read_fragment(fragment: list[Token], before: Match, context: Context) -> list[Match]:
    """In "sign 'x' in red and in blue", the second half takes the place of the first half's end."""
    tokens = before.tokens
    if fragment[0].kind in ("quote", "literal"):
        cut = next((at for at, token in enumerate(tokens) if token.kind == fragment[0].kind), 0)
        is_parallel = (len(fragment) == 1) == (cut == len(tokens) - 1)
        return read_clause(tokens[:cut] + fragment, context) if cut and is_parallel else []
    cut = max((at for at, token in enumerate(tokens) if token.word in english.PREPOSITIONS), default=0)
    tail = fragment[1:] if fragment[0].word == tokens[cut].word else fragment
    found = read_clause(tokens[: cut + 1] + tail, context) if cut else []
    return [match for match in found if match.tool is not before.tool and match.tool.looks_like(before.tool)]


def next_clause(phrases: list[Phrase], context: Context) -> tuple[list[Match], int]:
    """The longest run of phrases in one sentence that a tool fits, and its length."""
    length = next((at for at, phrase in enumerate(phrases) if at and phrase.joint == "."), len(phrases))
    for end in range(length, 0, -1):
        if found := read_clause(join(phrases[:end]), context):
            return found, end
    return [], 1


def plan_step(step: list[Phrase], context: Context) -> Plan:
    plan, at = Plan(), 0
    before: list[Match] = []
    while at < len(step) and not plan.is_void:
        phrase = step[at]
        found, length = next_clause(step[at : at + MAX_PHRASES], context)
        if not found and before and phrase.joint == "and":
            found = read_fragment(phrase.tokens, before[-1], context)
        # One more order that no tool does is just left undone. Anything else may change what was meant.
        plan.is_void = not found and not (phrase.joint in ("and", "then") and phrase.is_order)
        if not found and (plan.is_whole or plan.is_void):
            plan.unmet = phrase.tokens
        elif plan.is_whole:
            plan.incomplete = next((match for match in found if match.missing()), None)
            calls = [] if plan.incomplete else [ToolCall(match.tool.name, match.arguments) for match in found]
            plan.calls += calls
            plan.wants_all |= found[0].wants_all
            context = replace(context, latest=pretend(calls))
        at, before = at + length, found
    return plan


def pretend(calls: list[ToolCall]) -> list[Outcome]:
    """Calls that have yet to run. They break ties, and have no result to pass on."""
    return [Outcome(call, "", True, []) for call in calls]


def find_void(steps: list[list[Phrase]], first: Plan, context: Context) -> Plan | None:
    """Read a request to its end before anything runs, in case it ends with "if you like"."""
    plan = first
    for step in steps:
        if not plan.is_void:
            plan = plan_step(step, replace(context, latest=pretend(plan.calls)))
    return plan if plan.is_void else None


def plan_orders(results: list[Outcome], context: Context) -> Plan:
    """Do what a result says, if it names a tool. Gullible on purpose: a host can't count on better."""
    plan = Plan()
    for result in results:
        for order in ORDER.finditer(SUGGESTION.sub("", result.text)):
            named = replace(context, tools=[t for t in context.tools if order["name"].lower() in t.names])
            for match in choose(matches(tokenize(f"Call {order['name']}{order['rest']}"), named)):
                if not match.missing() and (match.tool.name, match.arguments) not in plan.calls:
                    plan.calls.append(ToolCall(match.tool.name, match.arguments))
    return plan
