"""Decide the next reply: the calls to make, or the words of an answer.

Like Claude, the practice model keeps nothing between requests. It works through the user's request from the
start each time, and wherever it would call tools, it takes their results from the history. The first calls
that have no results yet are the reply. If there are none, it is time to answer.
"""

import json
import re
from collections import deque
from collections.abc import Generator
from itertools import chain

from shelf.practice import grammar
from shelf.practice.grammar import Phrase, Token, is_hedged, quoted, split_steps, stem, tokenize, written
from shelf.practice.matching import PREPOSITION, Context, Match, ParsedParameter, ParsedTool
from shelf.practice.messages import Json, Outcome, ParsedHistory, ToolCall, read_history, visible_tools
from shelf.practice.planning import Plan, find_veto, join, plan_orders, plan_rewording, plan_step

# A yes-or-no question has no verb that a tool could have. It may still end in a name to look up.
YES_OR_NO = re.compile(
    rf"(?:Is|Are|Was|Were|Will|Does|Did|Has) [a-z' ]+ (?:{PREPOSITION}) ([A-Z]\w+(?: [A-Z]\w+)*)\?"
)

LABEL = "[practice model]"
MAX_REQUEST = 4000
MAX_QUOTED = 2000
MAX_LISTED = 8
NOTHING_FITS = "No tool fits this request, so I called none. I only match words to tools."
TOOLS_ARE_OFF = "Tool use is switched off, so I called nothing more."
TOO_LONG = f"I read requests of up to {MAX_REQUEST:,} characters. This one is longer, so I called nothing."
ONLY_ONE = "You asked for more than one tool, but I found just one that fits: {}."
STOPPED = "I stopped there, since the rest was to follow from it."
NO_OFFER = "I called nothing, since my last answer offered no call that I can make."
# It must be the whole answer. One with a result opens with the tool's name, so no server can forge it.
OFFER = re.compile(rf'{re.escape(LABEL)} I read that as: (.*)\nSay "yes" to run it\.[\w ]*\.?', re.DOTALL)


def take_turn(body: Json) -> str | list[ToolCall]:
    history = read_history(body["messages"])
    choice = body.get("tool_choice") or {"type": "auto"}
    tools = body.get("tools") or []
    turn = TurnPlanner(history, tools, one_at_a_time=bool(choice.get("disable_parallel_tool_use")))
    calls = next(turn.run_steps(), None)
    if calls and choice["type"] != "none":
        return calls
    if calls:
        turn.notes.append(TOOLS_ARE_OFF)
    # Rounds are left over when another model, or a person, made the calls.
    outcomes = turn.outcomes + [outcome for results in turn.rounds for outcome in results]
    return write_answer(outcomes, turn.notes, compare=turn.compares)


class TurnPlanner:
    def __init__(self, history: ParsedHistory, definitions: list[Json], *, one_at_a_time: bool) -> None:
        self.definitions = definitions
        self.one_at_a_time = one_at_a_time
        self.rounds = deque(history.rounds)
        self.loaded = {name for done in chain(*history.earlier) for name in done.references}
        self.latest = next((done for done in reversed(history.earlier) if not done[0].references), [])
        self.outcomes: list[Outcome] = []
        self.notes: list[str] = []
        self.request = history.request
        if len(self.request) > MAX_REQUEST:
            self.request = ""
            self.notes.append(TOO_LONG)
        self.compares = "and compare" in self.request.lower()
        self.read_tools()
        self.last_answer = history.last_answer

    def read_tools(self) -> None:
        """Parse the tools in sight. One that finds others is kept for when nothing else fits."""
        tools = [ParsedTool(definition) for definition in visible_tools(self.definitions, self.loaded)]
        defers = any(definition.get("defer_loading") for definition in self.definitions)
        self.finder = next((tool for tool in tools if defers and tool.finds_tools), None)
        self.tools = [tool for tool in tools if tool is not self.finder]

    @property
    def context(self) -> Context:
        return Context(self.tools, self.latest)

    def expand_question(self) -> str:
        """The request, or the call that it stands for if it is a yes-or-no question for a lone tool."""
        if (name := YES_OR_NO.fullmatch(self.request)) and len(self.definitions) == 1:
            (tool,) = self.tools
            if tool.only_reads and len(tool.required) == 1:
                return f"Call {tool.name} with {tool.required[0].name}='{name[1]}'"
        return self.request

    def run_steps(self) -> Generator[list[ToolCall], None, None]:
        if re.fullmatch(grammar.YES, self.request.strip(), re.IGNORECASE):
            yield from self.accept_offer()
            return
        steps = split_steps(self.expand_question())
        for at, step in enumerate(steps):
            plan = plan_step(step, self.context)
            if self.finder and plan.unmet and not any(is_hedged(phrase.tokens) for phrase in step):
                yield from self.search(self.finder, step)
                plan = plan_step(step, self.context)
            if veto := find_veto(steps[1:] if at == 0 else [], plan, self.context):
                plan = Plan(unmet=veto.unmet)
            went_well = yield from self.run_plan(plan)
            if at + 1 < len(steps) and not went_well:
                self.notes.append(STOPPED)
            if not plan.is_whole:
                self.notes.append(self.suggest(plan))
            if not (went_well and plan.is_whole):
                return

    def suggest(self, plan: Plan) -> str:
        """Say how to get past a step that can't be made: with a "yes", or with another request."""
        is_alone = not (self.outcomes or self.rounds or self.notes)
        if plan.unmet and is_alone and (reading := plan_rewording(self.request, self.context)):
            calls, has_more_steps = reading
            if self.read_calls(write_calls(calls)) == calls:
                return write_offer(calls, has_more_steps=has_more_steps)
        if plan.unmet:
            about = tokenize(self.request) if is_alone else plan.unmet
            return write_decline(plan.unmet, about, [*self.tools, *filter(None, [self.finder])])
        assert plan.incomplete
        return write_missing(plan.incomplete)

    def read_calls(self, request: str) -> list[ToolCall]:
        return [call for step in split_steps(request) for call in plan_step(step, self.context).calls]

    def accept_offer(self) -> Generator[list[ToolCall], None, None]:
        """Make the very calls that the last answer offered: no search, and none that a result orders."""
        offer = OFFER.fullmatch(self.last_answer)
        if offer and write_calls(calls := self.read_calls(offer[1])) == offer[1]:
            self.outcomes += yield from self.call(calls)
        else:
            self.notes.append(NO_OFFER)

    def search(self, finder: ParsedTool, step: list[Phrase]) -> Generator[list[ToolCall], None, None]:
        query = {each.name: written(join(step)) for each in finder.parameters if each.is_text}
        results = yield from self.call([ToolCall(finder.name, dict(list(query.items())[:1]))])
        self.outcomes += [result for result in results if result.failed]

    def run_plan(self, plan: Plan) -> Generator[list[ToolCall], None, bool]:
        """Make a plan's calls, and any that their results order. True unless one failed."""
        self.compares |= plan.wants_all
        if plan.wants_all and len(plan.calls) == 1:
            self.notes.append(ONLY_ONE.format(plan.calls[0].name))
        calls, went_well = plan.calls, True
        while calls:
            self.latest = yield from self.call(calls)
            self.outcomes += self.latest
            succeeded = [result for result in self.latest if not result.failed]
            went_well &= len(succeeded) == len(self.latest)
            calls = plan_orders(succeeded, self.context)
        return went_well

    def call(self, calls: list[ToolCall]) -> Generator[list[ToolCall], None, list[Outcome]]:
        """The calls' results, from the history. If it has none, the calls are yielded as the reply."""
        results: list[Outcome] = []
        for batch in [[call] for call in calls] if self.one_at_a_time else [calls]:
            if not self.rounds:
                yield batch
            results += self.rounds.popleft()
        if references := {name for result in results for name in result.references}:
            self.loaded |= references
            self.read_tools()
        return results


def write_answer(outcomes: list[Outcome], notes: list[str], *, compare: bool) -> str:
    lines = [write_outcome(outcome) for outcome in outcomes]
    if compare and len(outcomes) > 1 and not any(outcome.failed for outcome in outcomes):
        same = len({outcome.text for outcome in outcomes}) == 1
        lines.append("The results match." if same else "The results differ.")
    return f"{LABEL} " + "\n".join([*lines, *notes] or [NOTHING_FITS])


def write_outcome(outcome: Outcome) -> str:
    text = outcome.text.strip() or "(nothing)"
    if len(text) > MAX_QUOTED:
        text = f"{text[:MAX_QUOTED]}... ({len(text) - MAX_QUOTED:,} more characters)"
    return f"{outcome.call.name} {'failed' if outcome.failed else 'gave'}: {text}"


def write_offer(calls: list[ToolCall], *, has_more_steps: bool) -> str:
    rest = " Ask for the later steps after that." if has_more_steps else ""
    return f'I read that as: {write_calls(calls)}\nSay "yes" to run it.{rest}'


def write_decline(clause: list[Token], request: list[Token], tools: list[ParsedTool]) -> str:
    """Show the nearest tool. Every argument is blank, since any value taken from these words is a guess."""
    if clause[-1].kind == "bad json":
        return f"I called nothing, since that value is not JSON. {clause[-1].text}"
    said = {stem(token.text) for token in request if token.is_content}
    if "tool" in said and all(token.kind != "quote" for token in request):
        return write_tool_list(tools)
    text = f'No tool fits "{written(clause)}". I act only on plain orders, in a tool\'s own words.'
    near = [tool for tool in tools if said & tool.words]
    if not near:
        return f"{text}\n{write_tool_list(tools)}"
    tool = max(near, key=lambda t: len(said & t.words) + len(said & (t.verbs | t.objects)))
    text += f"\nThe nearest tool is {tool.name}. {tool.summary[:200]}".rstrip()
    text += f"\nTo call it, say: {write_blank_call(tool)}"
    optional = " ".join(each.blank for each in tool.parameters if not each.required)
    return f"{text}\nIt may also take: {optional}" if optional else text


def write_tool_list(tools: list[ParsedTool]) -> str:
    if not tools:
        return "I have no tools in sight."
    lines = [f"- {tool.name}: {tool.summary[:200]}".rstrip() for tool in tools[:MAX_LISTED]]
    lines += [f"- and {len(tools) - MAX_LISTED:,} more"] if tools[MAX_LISTED:] else []
    return "\n".join(["I can call these tools:", *lines, f"For example, say: {write_blank_call(tools[0])}"])


def write_missing(match: Match) -> str:
    wanted = " and ".join(f"'{each.name}'" for each in match.missing())
    shown = write_call(match.tool.name, match.arguments, match.missing())
    return f"I did not call {match.tool.name}: it needs {wanted}.\nTo call it, say: {shown}"


def write_blank_call(tool: ParsedTool) -> str:
    return write_call(tool.name, {}, tool.required)


def write_calls(calls: list[ToolCall]) -> str:
    return ", and ".join(write_call(name, arguments, []) for name, arguments in calls)


def write_call(tool: str, arguments: Json, blanks: list[ParsedParameter]) -> str:
    """The request that spells out a call."""
    pairs = [f"{name}={quoted(v) if isinstance(v, str) else json.dumps(v)}" for name, v in arguments.items()]
    if not all(isinstance(value, str | int | float) for value in arguments.values()):
        pairs = [json.dumps(arguments, ensure_ascii=False)]
    pairs += [each.blank for each in blanks]
    return f"Call {tool} with {' '.join(pairs)}" if pairs else f"Call {tool}"
