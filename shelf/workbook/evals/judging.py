"""Scoring an eval. Did the model make the calls that a case expects, and no others?"""

import json
import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from shelf.agent.conversation import Answer
from shelf.host.calls import Call
from shelf.host.schemas import effective_arguments
from shelf.host.search import SEARCH
from shelf.host.secrets import Secrets
from shelf.host.tool import Json
from shelf.workbook.evals.cases import CallOutcome, CallPattern, Case

SHOWN_CHARS = 300
PAST = {"ok": "succeeded", "error": "gave an error", "refused": "was refused by the host"}
INFINITIVE = {"ok": "succeed", "error": "give an error", "refused": "be refused"}

NO_SECRETS = Secrets()

Z_95 = 1.959964


@dataclass(frozen=True)
class ObservedCall:
    """A call in a case's terms: by key, whatever the shelf named it, and with its defaults filled in."""

    tool: str
    arguments: Json
    outcome: CallOutcome
    result: str
    by: str = "main"

    @classmethod
    def of(cls, call: Call) -> "ObservedCall":
        assert call.result is not None
        key, arguments = call.name, call.arguments
        if tool := call.tool:
            key, arguments = tool.key, effective_arguments(tool, arguments)
        outcome: CallOutcome = "refused" if not call.started else "error" if call.result.is_error else "ok"
        by = "main" if call.agent == "main" else "sub-agent"
        return cls(key, arguments, outcome, call.result.text, by)


def judge(case: Case, answer: Answer, cookies: int, on_shelf: Container[str], secrets: Secrets) -> list[str]:
    """Everything that is wrong with one run of a case. The model's prose is never read."""
    problems = judge_calls(case, [ObservedCall.of(call) for call in answer.calls], on_shelf, secrets)
    if case.ends == "answer" and answer.problem:
        problems.append(f"It did not finish. {answer.problem}")
    if case.ends == "budget" and answer.stop_reason != "budget":
        problems.append("It ended before any budget stopped it.")
    if case.jar_after not in (None, cookies):
        problems.append(f"The durable jar ended with {cookies:,}, not {case.jar_after:,}.")
    return problems


def judge_calls(
    case: Case, made: Sequence[ObservedCall], on_shelf: Container[str], secrets: Secrets = NO_SECRETS
) -> list[str]:
    def is_allowed_extra(call: ObservedCall) -> bool:
        is_a_search = call.tool == SEARCH["name"] and call.outcome == "ok"  # it reaches no server
        return is_a_search or any(difference(allowed, call) is None for allowed in case.may_call)

    expected = case.expected
    made = sorted(made, key=is_allowed_extra)  # so that an allowed extra call takes no other's place
    pairs = pair_up(expected, made)
    spare = [call for position, call in enumerate(made) if position not in pairs.values()]
    extra = [call for call in spare if not is_allowed_extra(call)]

    problems = []
    for wanted in (call for position, call in enumerate(expected) if position not in pairs):
        if nearest := nearest_miss(wanted, extra):
            extra.remove(nearest)
            problem = str(difference(wanted, nearest, secrets))
        elif wanted.times > 1:
            problem = f"It called {wanted.tool} fewer than {wanted.times} times."
        else:
            given = f" with {quoted(wanted.arguments, secrets)}" if wanted.arguments else ""
            problem = f"It never called {wanted.tool}{given}."
        problems.append(problem + ("" if wanted.tool in on_shelf else f" This shelf lacks {wanted.tool}."))
    for call in extra:
        arguments = quoted(call.arguments, secrets)
        problems.append(f"It made an extra call, which {PAST[call.outcome]}: {call.tool} {arguments}")
    return list(dict.fromkeys(problems))


def difference(wanted: CallPattern, call: ObservedCall, secrets: Secrets = NO_SECRETS) -> str | None:
    """The first way in which a call is not the one described."""
    shown = partial(quoted, secrets=secrets)
    if call.tool != wanted.tool:
        return f"It called {call.tool}, not {wanted.tool}."
    for name, value in wanted.arguments.items():
        if name not in call.arguments:
            return f"It gave {call.tool} no {name}, and should have given {shown(value)}."
        given = call.arguments[name]
        if given != value or isinstance(given, bool) != isinstance(value, bool):  # to Python, True is 1
            return f"It gave {call.tool} {name}={shown(given)}, not {shown(value)}."
    if wanted.by not in (None, call.by):
        return f"{call.tool} was called by {'the main agent' if call.by == 'main' else 'a sub-agent'}."
    if call.outcome != wanted.outcome:
        what = f"was meant to {INFINITIVE[wanted.outcome]}, but {PAST[call.outcome]}"
        return f"The call to {call.tool} {what}: {shown(call.result)}"
    if wanted.result not in (None, call.result):
        return f"{call.tool} returned {shown(call.result)}, not {shown(wanted.result)}."
    if wanted.result_has and wanted.result_has not in call.result:
        return f"{call.tool} returned {shown(call.result)}, which lacks {shown(wanted.result_has)}."
    return None


def pair_up(expected: Sequence[CallPattern], made: Sequence[ObservedCall]) -> dict[int, int]:
    """Position of an expected call -> position of the call that meets it, for as many as can be met.

    First come, first served would fail a right answer: a loose expectation could take the only call
    that meets a strict one. So a call that is in the way moves to another expectation, if it can.
    """
    meets = [[n for n, wanted in enumerate(expected) if difference(wanted, call) is None] for call in made]
    pairs: dict[int, int] = {}

    def place(call: int, tried: set[int]) -> bool:
        for slot in sorted(meets[call], key=pairs.__contains__):
            if slot not in tried:
                tried.add(slot)
                if slot not in pairs or place(pairs[slot], tried):
                    pairs[slot] = call
                    return True
        return False

    for call in range(len(made)):
        place(call, set())
    return pairs


def nearest_miss(wanted: CallPattern, calls: Sequence[ObservedCall]) -> ObservedCall | None:
    """The call that was most likely meant as this one: to the same tool, or else to its namesake."""
    namesakes = [call for call in calls if call.tool.split("::")[-1] == wanted.tool.split("::")[-1]]

    def likeness(call: ObservedCall) -> tuple[bool, int]:
        same = sum(call.arguments.get(name) == value for name, value in wanted.arguments.items())
        return call.tool == wanted.tool, same

    return max(namesakes, key=likeness, default=None)


def quoted(value: Any, secrets: Secrets) -> str:
    """Masked before it is escaped or cut, since a score ends up in the log of a CI run."""
    text = json.dumps(secrets.mask_error(value), ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARS else text[:SHOWN_CHARS] + "..."


def wilson(rate: float, size: int) -> tuple[float, float]:
    """Wilson's 95% interval. Unlike "plus or minus", it stays within 0 and 1, and has width at either."""
    pull = Z_95**2 / size
    middle = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, middle - reach)), min(1.0, max(rate, middle + reach))


@dataclass(frozen=True)
class CaseRun:
    """One case, put to the model once."""

    case: Case
    repeat: int
    problems: list[str]
    answer: Answer
    messages: list[Json]
    notices: Sequence[str] = ()  # what the host did about an empty reply, an overload or a full window

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def calls(self) -> list[ObservedCall]:
        return [ObservedCall.of(call) for call in self.answer.calls]

    def spent(self, what: str) -> int:
        return int(self.answer.budget.used.get(what, 0))


@dataclass(frozen=True, repr=False)
class Score:
    shelf: str
    runs: Sequence[CaseRun]

    @property
    def passed(self) -> int:
        return sum(run.passed for run in self.runs)

    @property
    def total(self) -> int:
        return len(self.runs)

    @property
    def rate(self) -> float:
        return self.passed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Sized by the cases, not the runs: asking one question ten times is not asking ten questions."""
        return wilson(self.rate, len({run.case.id for run in self.runs}))

    @property
    def tokens(self) -> int:
        return sum(run.spent("tokens") for run in self.runs)

    @property
    def requests(self) -> int:
        return sum(run.spent("turns") for run in self.runs)

    @property
    def failures(self) -> dict[str, list[CaseRun]]:
        """The runs that failed, by case id."""
        failed = defaultdict(list)
        for run in self.runs:
            if not run.passed:
                failed[run.case.id].append(run)
        return dict(failed)

    def __repr__(self) -> str:
        low, high = self.interval
        share = f"{self.rate:.0%} (95% interval {low:.0%} to {high:.0%})"
        return f"{self.shelf}: {self.passed:,} of {self.total:,} passed, {share}"
