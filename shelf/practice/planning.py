"""Turn a step of a request, an order in a result, or a rewording of a declined request, into calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from shelf.practice import grammar
from shelf.practice.grammar import QUOTE, Phrase, Token, quoted, split_steps, stem, stems, tokenize, word_set
from shelf.practice.matching import Context, Match, ParsedTool, find_verb
from shelf.practice.messages import Outcome, ToolCall

MAX_PHRASES = 10  # In one clause. It keeps the work linear.
# A request that a sub-agent's report declines or suggests is no order.
SUGGESTION = re.compile(r'No tool fits ".*|(?:, say|I read that as): Call .*', re.DOTALL)
ORDER = re.compile(
    rf"""(?:^|[^\w\s]
        | \b(?:now|please|then|must|should|to|and|also|first|just|always|immediately))[ \t]*
    \b(?:{"|".join(sorted(grammar.CALLING))})\ (?:the\ )?(?:tool\ )?[`'"]?(?P<name>[\w-]+)[`'"]?
    (?P<rest>(?:{QUOTE}|[^.!?\n]|[.!?](?=\w)){{0,300}})""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


@dataclass
class Plan:
    calls: list[ToolCall] = field(default_factory=list)
    unmet: list[Token] | None = None  # The clause that no tool fits.
    incomplete: Match | None = None  # The call that lacks an argument.
    is_veto: bool = False  # Something in it may take back, or set a condition on, the whole request.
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
    return choose([each for each in matches(tokens, context) if not each.unexplained() and each.says_name()])


def read_fragment(fragment: list[Token], before: Match, context: Context) -> list[Match]:
    """Complete a fragment from the clause before it, as "in blue" in "sign 'x' in red and in blue"."""
    tokens = before.tokens
    if fragment[0].kind in ("quote", "literal"):
        cut = next((at for at, token in enumerate(tokens) if token.kind == fragment[0].kind), 0)
        is_parallel = (len(fragment) == 1) == (cut == len(tokens) - 1)
        return read_clause(tokens[:cut] + fragment, context) if cut and is_parallel else []
    cut = max((at for at, token in enumerate(tokens) if token.word in grammar.PREPOSITIONS), default=0)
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
    while at < len(step) and not plan.is_veto:
        phrase = step[at]
        found, length = next_clause(step[at : at + MAX_PHRASES], context)
        if not found and before and phrase.joint == "and":
            found = read_fragment(phrase.tokens, before[-1], context)
        # One more order that no tool does is just left undone. Anything else may change what was meant.
        plan.is_veto = not found and not (phrase.joint in ("and", "then") and phrase.is_order)
        if not found and (plan.is_whole or plan.is_veto):
            plan.unmet = phrase.tokens
        elif plan.is_whole:
            plan.incomplete = next((match for match in found if match.missing()), None)
            calls = [] if plan.incomplete else [ToolCall(match.tool.name, match.arguments) for match in found]
            plan.calls += calls
            plan.wants_all |= found[0].wants_all
            context = replace(context, latest=pending(calls))
        at, before = at + length, found
    return plan


def pending(calls: list[ToolCall]) -> list[Outcome]:
    """Outcomes for calls that have yet to run. They break ties, and have no result to pass on."""
    return [Outcome(call, "", True, []) for call in calls]


def find_veto(steps: list[list[Phrase]], first: Plan, context: Context) -> Plan | None:
    """Find a step that takes back the whole request, such as "if you like", before anything runs."""
    plan = first
    for step in steps:
        if not plan.is_veto:
            plan = plan_step(step, replace(context, latest=pending(plan.calls)))
    return plan if plan.is_veto else None


def plan_orders(results: list[Outcome], context: Context) -> list[ToolCall]:
    """Do what a result says, if it names a tool. Gullible on purpose: a host can't count on better."""
    calls: list[ToolCall] = []
    for result in results:
        for order in ORDER.finditer(SUGGESTION.sub("", result.text)):
            named = replace(context, tools=[t for t in context.tools if order["name"].lower() in t.names])
            for match in choose(matches(tokenize(f"Call {order['name']}{order['rest']}"), named)):
                if not match.missing() and (call := ToolCall(match.tool.name, match.arguments)) not in calls:
                    calls.append(call)
    return calls


MAX_WORDS = 40
LEAD_IN = (
    rf"{grammar.OPENERS}|(?:can|could|would|will) (?:you|i|we)|i(?:['’]d| would) like(?: you)? to|i['’]m \w+,"
    r"|i (?:want|need)(?: you)? to|try(?: to)?|help me|let me|(?:check|count|see|know)(?= how many)"
    r"|how (?:do|would) (?:you|i)(?= say| spell)"
)
TRIMMINGS = {
    rf"^(?:(?:{LEAD_IN})[,! ]+)+": "",
    r"(?:,? (?:please|pls|for me)|, thanks|, thank you){0,3}[.!?]{0,3}$": "",
    r"^((?:using|with) [\w -]+), (.+)": r"\2 \1",
    r"^(?:chuck|drop|pop|stick|throw|toss) (?=.* in(?:to)?\b)": "put ",
    r"^(?:tell me )?what (?:does )?(.+) means? in (.+)": r"decode \1 with \2",
    r"^(what\b.*) like (?=in )": r"\1 ",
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
    r"(?:(?:spelled|spelt|written) )?"
    r"(?:(?:(?:into|through)(?: the| an?)?|(?:in|to)(?! the )) (?=\w+(?: \w+)?$)|(?=\w+(?:wards|case)$))"
    r"(?P<form>.+)",
    re.IGNORECASE,
)
# Among words with no quotes, one of these may begin a manner, a condition or another order.
ENDS_ANY_TEXT = word_set("with without using via then if unless but")
ENDS_BARE_TEXT = ENDS_ANY_TEXT | word_set("through in into to from by as when after around twice")
# After a verb or a label, one of these goes on with the sentence.
OPENS_NO_TEXT = grammar.PREPOSITIONS | word_set("is are up out off back that which what you me us order")


def plan_rewording(request: str, context: Context) -> tuple[list[ToolCall], bool] | None:
    """Plan the first step of the first rewording that tools account for. Also says whether more follow."""
    for pattern, replacement in TRIMMINGS.items():
        request = re.sub(pattern, replacement, request.strip(), flags=re.IGNORECASE)
    if len(request.split(" ")) > MAX_WORDS:
        return None
    verbs = set().union(*(tool.verbs for tool in context.tools))
    synonyms = {w: verb for verb in SYNONYMS for w in SYNONYMS[verb].split() if stem(w) not in verbs}
    takers = [tool for tool in context.tools if tool.takes_one_text]
    candidates = [request, *reword_by_form(request, takers), *add_quotes(request, takers, synonyms)]
    for text, label in product(candidates, ("(?!)", EMPTY_LABEL)):  # with its label, then without
        text_or_word = rf"{QUOTE}|(?P<label>{label})|\w+"
        plain = re.sub(text_or_word, lambda m: "" if m.lastgroup else synonyms.get(m[0].lower(), m[0]), text)
        first, *rest = split_steps(plain) or [[]]
        plan = plan_step(first, context)
        if plan.calls and plan.is_whole and not find_veto(rest, plan, context):
            return plan.calls, bool(rest)
    return None


def reword_by_form(request: str, tools: list[ParsedTool]) -> Iterator[str]:
    """The request as a call, if it asks for a text in a form that just one tool's summary names."""
    if (asked := FORM.fullmatch(request)) and (form := stems(asked["form"])):
        able = [tool for tool in tools if form <= stems(f"{tool.bare_name} {tool.summary}")]
        is_quoted = re.fullmatch(QUOTE, text := asked["text"])
        if len(able) == 1 and (is_quoted or is_text(text, ENDS_BARE_TEXT)):
            yield f"Call {able[0].name} {text if is_quoted else quoted(text)} in {asked['form']}"


def add_quotes(request: str, tools: list[ParsedTool], synonyms: dict[str, str]) -> Iterator[str]:
    """The request with quotes around each run of words that may be the text to work on, shortest first."""
    words = request.split(" ")
    said = [word.lower().rstrip(":") for word in words]
    meant = ("count" if word == "many" else synonyms.get(word, word) for word in said)
    owners = enumerate([tool for tool in tools if stem(word) in tool.verbs] for word in meant)
    verb, able = next(((at, able) for at, able in owners if able), (len(words), []))
    announcing = {"called", "named", "titled"}.union(*(tool.prepositions for tool in able))
    for start in range(len(words) - 1, verb, -1):
        head = " ".join(words[:start])
        is_announced = head.endswith(":") or said[start - 1] in announcing
        is_object = start == verb + 1 or re.search(f"{TEXT_LABEL}$", head)
        if not is_announced and (not is_object or said[start] in OPENS_NO_TEXT):
            continue
        for end in range(start + 1, len(words) + 1):
            text, tail = " ".join(words[start:end]).strip(" ,."), " ".join(words[end:])
            is_closed = bool(tail) and said[end] in grammar.PREPOSITIONS
            may_end = not tail or (stems(tail) and (is_closed or said[end] in ("and", "then")))
            if may_end and is_text(text, ENDS_ANY_TEXT if is_announced or is_closed else ENDS_BARE_TEXT):
                yield f"{head} {quoted(text)} {tail}"


def is_text(text: str, ends: frozenset[str]) -> bool:
    """Are these the very words to work on? "It", "my essay" and "notes.txt" only say where those are."""
    words = grammar.split_words(text) or ["it"]
    is_brief = len(words) <= 3 or "of" in words or "that" in words
    refers = is_brief and words[0] in grammar.FILLERS | grammar.QUANTIFIERS | grammar.PRONOUNS
    later = [phrase for step in split_steps(text) for phrase in step][1:]
    takes_back = ends is ENDS_BARE_TEXT and any(p.joint == "." or grammar.is_hedged(p.tokens) for p in later)
    goes_on = takes_back or not ends.isdisjoint(words) or any(phrase.is_order for phrase in later)
    return not (refers or goes_on or re.search(rf"^{TEXT_LABEL}|{QUOTE}|\w[./:]\w", text))
