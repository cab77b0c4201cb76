"""Decide the next reply.

Like Claude, the practice model keeps nothing between requests. It works through the user's request from the
start each time, and wherever it would call tools, it takes their results from the history. The first calls
that have no results yet are the reply. If there are none, it is time to answer.
"""

import re
from collections import deque
from collections.abc import Generator
from itertools import chain

from shelf.practice import answer, english
from shelf.practice.arguments import Context
from shelf.practice.conversation import Json, Outcome, ParsedHistory, ToolCall, read_history, visible_tools
from shelf.practice.grammar import Phrase, is_hedged, split_steps, tokenize, written
from shelf.practice.planning import Plan, find_void, join, plan_orders, plan_step
from shelf.practice.rewording import reread
from shelf.practice.tools import PREPOSITION, ParsedTool

# A yes-or-no question has no verb that a tool could have. It may still end in a name to look up.
YES_OR_NO = re.compile(
    rf"(?:Is|Are|Was|Were|Will|Does|Did|Has) [a-z' ]+ (?:{PREPOSITION}) ([A-Z]\w+(?: [A-Z]\w+)*)\?"
)


def take_turn(body: Json) -> str | list[ToolCall]:
    history = read_history(body["messages"])
    choice = body.get("tool_choice") or {"type": "auto"}
    tools = body.get("tools") or []
    turn = TurnPlanner(history, tools, one_at_a_time=bool(choice.get("disable_parallel_tool_use")))
    calls = next(turn.work_through(), None)
    if calls and choice["type"] != "none":
        return calls
    if calls:
        turn.notes.append(answer.TOOLS_ARE_OFF)
    # Rounds are left over when another model, or a person, made the calls.
    outcomes = turn.outcomes + [outcome for results in turn.rounds for outcome in results]
    return answer.write(outcomes, turn.notes, compare=turn.compares)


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
        if len(self.request) > answer.MAX_REQUEST:
            self.request = ""
            self.notes.append(answer.TOO_LONG)
        self.compares = "and compare" in self.request.lower()
        self.read_tools()
        self.last_answer = history.last_answer

    def read_tools(self) -> None:
        """A tool that finds others is kept for when nothing else fits."""
        tools = [ParsedTool(definition) for definition in visible_tools(self.definitions, self.loaded)]
        defers = any(definition.get("defer_loading") for definition in self.definitions)
        self.finder = next((tool for tool in tools if defers and tool.finds_tools), None)
        self.tools = [tool for tool in tools if tool is not self.finder]

    @property
    def context(self) -> Context:
        return Context(self.tools, self.latest)

    def spelled_out(self) -> str:
        """The request, or the call that it stands for if it is a yes-or-no question for a lone tool."""
        if (name := YES_OR_NO.fullmatch(self.request)) and len(self.definitions) == 1:
            (tool,) = self.tools
            if tool.only_reads and len(wanted := [each for each in tool.parameters if each.required]) == 1:
                return f"Call {tool.name} with {wanted[0].name}='{name[1]}'"
        return self.request

    def work_through(self) -> Generator[list[ToolCall], None, None]:
        if re.fullmatch(english.YES, self.request.strip(), re.IGNORECASE):
            yield from self.accept_offer()
            return
        steps = split_steps(self.spelled_out())
        for at, step in enumerate(steps):
            plan = plan_step(step, self.context)
            if self.finder and plan.unmet and not any(is_hedged(phrase.tokens) for phrase in step):
                yield from self.search(self.finder, step)
                plan = plan_step(step, self.context)
            if void := find_void(steps[1:] if at == 0 else [], plan, self.context):
                plan = Plan(unmet=void.unmet)
            went_well = yield from self.carry_out(plan)
            if at + 1 < len(steps) and not went_well:
                self.notes.append(answer.STOPPED)
            if not plan.is_whole:
                self.notes.append(self.suggest(plan))
            if not (went_well and plan.is_whole):
                return

    def suggest(self, plan: Plan) -> str:
        """Say how to get past a step that can't be made: with a "yes", or with another request."""
        is_alone = not (self.outcomes or self.rounds or self.notes)
        if plan.unmet and is_alone and (reading := reread(self.request, self.context)):
            reworded, has_more_steps = reading
            if reworded.incomplete:
                plan = reworded
            elif self.read_calls(answer.spelled_calls(reworded.calls)) == reworded.calls:
                return answer.offer(reworded.calls, has_more_steps=has_more_steps)
        if plan.unmet:
            about = tokenize(self.request) if is_alone else plan.unmet
            return answer.declined(plan.unmet, about, [*self.tools, *filter(None, [self.finder])])
        assert plan.incomplete
        return answer.incomplete(plan.incomplete)

    def read_calls(self, request: str) -> list[ToolCall]:
        return [call for step in split_steps(request) for call in plan_step(step, self.context).calls]

    def accept_offer(self) -> Generator[list[ToolCall], None, None]:
        """Make the very calls that the last answer offered: no search, and none that a result orders."""
        offer = answer.OFFER.fullmatch(self.last_answer)
        if offer and answer.spelled_calls(calls := self.read_calls(offer[1])) == offer[1]:
            self.outcomes += yield from self.call(calls)
        else:
            self.notes.append(answer.NO_OFFER)

    def search(self, finder: ParsedTool, step: list[Phrase]) -> Generator[list[ToolCall], None, None]:
        query = {each.name: written(join(step)) for each in finder.parameters if each.is_text}
        results = yield from self.call([ToolCall(finder.name, dict(list(query.items())[:1]))])
        self.outcomes += [result for result in results if result.failed]

    def carry_out(self, plan: Plan) -> Generator[list[ToolCall], None, bool]:
        """Make a plan's calls, and any that their results order. True unless one failed."""
        self.compares |= plan.wants_all
        if plan.wants_all and len(plan.calls) == 1:
            self.notes.append(answer.ONLY_ONE.format(plan.calls[0].name))
        went_well = True
        while plan.calls:
            self.latest = yield from self.call(plan.calls)
            self.outcomes += self.latest
            succeeded = [result for result in self.latest if not result.failed]
            went_well &= len(succeeded) == len(self.latest)
            plan = plan_orders(succeeded, self.context)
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
