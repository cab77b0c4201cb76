"""Decide the next reply.

Like Claude, the practice model keeps nothing between requests. It works through the user's request from the
start each time, and wherever it would call tools, it takes their results from the history. The first calls
that have no results yet are the reply. If there are none, it is time to answer.
"""

from collections import deque
from collections.abc import Generator

from shelf.practice import answer
from shelf.practice.choosing import choose
from shelf.practice.clauses import steps
from shelf.practice.conversation import Call, Conversation, Json, Outcome, read_conversation, visible_tools
from shelf.practice.planning import Plan, plan_orders, plan_step
from shelf.practice.reading import Phrase, read
from shelf.practice.tools import Shelf, Tool

MAX_REQUEST = 4000


def take_turn(body: Json) -> str | list[Call]:
    conversation = read_conversation(body["messages"])
    choice = body.get("tool_choice") or {"type": "auto"}
    tools = body.get("tools") or []
    if choice["type"] == "tool":
        tools = [{**tool, "defer_loading": False} for tool in tools if tool["name"] == choice["name"]]
    turn = Turn(conversation, tools, one_at_a_time=bool(choice.get("disable_parallel_tool_use")))
    request = read(conversation.request if len(conversation.request) <= MAX_REQUEST else "")
    calls = next(turn.work_through(request), None)
    if not calls and choice["type"] in ("any", "tool"):
        forms = choose(Shelf(turn.in_sight()), request, turn.history, forced=True)
        calls = [Call(form.tool.name, form.arguments) for form in forms[:1]]
    if calls and choice["type"] != "none":
        return calls
    if calls:
        turn.notes.append(answer.TOOLS_ARE_OFF)
    if len(conversation.request) > MAX_REQUEST:
        turn.notes.append(answer.too_long(MAX_REQUEST))
    # Rounds are left over when another model, or a person, made the calls.
    outcomes = turn.outcomes + [outcome for results in turn.rounds for outcome in results]
    return answer.write(outcomes, turn.notes, compare=turn.compares)


class Turn:
    def __init__(self, conversation: Conversation, definitions: list[Json], *, one_at_a_time: bool) -> None:
        self.definitions = definitions
        self.one_at_a_time = one_at_a_time
        self.rounds = deque(conversation.rounds)
        self.loaded = {name for outcome in conversation.earlier for name in outcome.references}
        self.history = [outcome for outcome in conversation.earlier if not outcome.references]
        self.outcomes: list[Outcome] = []
        self.notes: list[str] = []
        self.compares = False
        self.look()

    def in_sight(self) -> list[Tool]:
        return [Tool(definition) for definition in visible_tools(self.definitions, self.loaded)]

    def look(self) -> None:
        """Take stock of the tools. One that finds others is kept for when nothing else fits."""
        tools = self.in_sight()
        defers = any(definition.get("defer_loading") for definition in self.definitions)
        self.finder = next((tool for tool in tools if defers and tool.finds_tools), None)
        self.shelf = Shelf([tool for tool in tools if tool is not self.finder])

    def work_through(self, request: Phrase) -> Generator[list[Call], None, None]:
        remaining = deque(steps(request))
        while remaining:
            step = remaining.popleft()
            plan = plan_step(step, self.shelf, self.history)
            if self.finder and (plan.unmet or (plan.notes and not plan.calls)):
                yield from self.search(self.finder, step)
                plan = plan_step(step, self.shelf, self.history)
            went_well = yield from self.carry_out(plan)
            remaining.extendleft(reversed(plan.later))
            if remaining and not went_well:
                self.notes.append(answer.STOPPED)
                return

    def search(self, finder: Tool, step: Phrase) -> Generator[list[Call], None, None]:
        query = {parameter.name: step.text for parameter in finder.parameters if parameter.is_text}
        results = yield from self.call([Call(finder.name, dict(list(query.items())[:1]))])
        self.outcomes += [result for result in results if result.failed]

    def carry_out(self, plan: Plan) -> Generator[list[Call], None, bool]:
        """Make a plan's calls, and any that their results order. True unless something went wrong."""
        self.compares |= plan.compares
        self.notes += [*plan.notes, *map(answer.unmet, plan.unmet)]
        went_well = bool(plan.calls) or not (plan.notes or plan.unmet)
        while plan.calls:
            results = yield from self.call(plan.calls)
            self.outcomes += results
            self.history += results
            succeeded = [result for result in results if not result.failed]
            went_well &= len(succeeded) == len(results)
            plan = plan_orders(succeeded, self.shelf, self.history)
            self.notes += plan.notes
        return went_well

    def call(self, calls: list[Call]) -> Generator[list[Call], None, list[Outcome]]:
        """The calls' results, from the history. If it has none, the calls are yielded as the reply."""
        results: list[Outcome] = []
        for batch in [[call] for call in calls] if self.one_at_a_time else [calls]:
            if not self.rounds:
                yield batch
            results += self.rounds.popleft()
        if references := {name for result in results for name in result.references}:
            self.loaded |= references
            self.look()
        return results
