"""Allow, ask or deny, by server, tool and argument. A server's annotations play no part."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from shelf.host.curation import matches
from shelf.host.names import SEPARATOR, join_name, offered_name
from shelf.host.tool import Tool
from shelf.host.uris import climbs, matches_uri, one_spelling

Verdict = Literal["allow", "ask", "deny"]
STRICTEST_FIRST: tuple[Verdict, ...] = ("deny", "ask", "allow")
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "is": operator.eq,
    "not": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "glob": fnmatchcase,
}


class CannotTell(Exception):
    """A condition can't be evaluated on these arguments."""


@dataclass(frozen=True)
class Condition:
    argument: str
    comparison: str
    value: str | float | bool


@dataclass(frozen=True)
class Rule:
    then: Verdict
    server: str = "*"
    tool: str = "*"
    when: tuple[Condition, ...] = ()

    def covers(self, tool: Tool) -> bool:
        names = [tool.name]
        if self.then != "allow" and (SEPARATOR in self.tool or "::" in self.tool):  # it gives a full name
            full = join_name(tool.server_id, tool.name)
            names += [tool.key, offered_name(tool.server_id, tool.name), full, join_name("mcp", full)]
        return matches(tool.server_id, [self.server]) and any(matches(name, [self.tool]) for name in names)

    def __str__(self) -> str:
        when = " and ".join(f"{c.argument} {c.comparison} {c.value!r}" for c in self.when)
        return f"{self.then} {self.server}::{self.tool}" + (f" when {when}" if when else "")


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str


def kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def holds(condition: Condition, arguments: Mapping[str, Any]) -> bool:
    """Compare like with like only: a server would read the string "500" as the number 500."""
    if condition.argument not in arguments:
        raise CannotTell(f"'{condition.argument}' was not given")
    given = arguments[condition.argument]
    if kind(given) is not kind(condition.value) or given != given:  # NaN is neither above nor below
        raise CannotTell(f"'{condition.argument}' can't be compared with {condition.value!r}")
    if condition.comparison == "glob" and ".." in given.replace("\\", "/").split("/"):
        raise CannotTell(f"'{condition.argument}' has a '..' in it, so it could lead anywhere")
    return COMPARISONS[condition.comparison](given, condition.value)


def is_met(condition: Condition, arguments: Mapping[str, Any], *, restricts: bool) -> bool:
    """`holds`, hardened. A permission holds for what it spells out, and a restriction for any spelling."""
    name, wanted = condition.argument, condition.value
    given = arguments.get(name)
    if condition.comparison == "glob" and isinstance(given, list) and given:
        each = (is_met(condition, {name: item}, restricts=restricts) for item in given)
        return any(each) if restricts else all(each)
    if holds(condition, arguments):
        return True
    if not (restricts and isinstance(wanted, str) and condition.comparison in ("is", "glob")):
        return False
    glob = wanted if condition.comparison == "glob" else re.sub(r"[*\[]", r"[\g<0>]", wanted)
    return could_be(name, str(given), glob)


def could_be(name: str, given: str, glob: str) -> bool:
    """Whether a server could read this text as one that fits. We can't see the folder that it starts from."""
    in_any_folder = [f"*/{glob}"] if root_of(given) and not root_of(glob) else []
    if matches_uri(given, [glob, *in_any_folder]):
        return True
    if "/" not in one_spelling(glob):
        return False
    if climbs(given):
        raise CannotTell(f"'{name}' has a '..' in it, so it could lead anywhere")
    may_start_above = glob.startswith("*") and not root_of(given)
    if may_start_above or root_of(glob) not in (None, root_of(given)):
        raise CannotTell(f"'{name}' is not a full path like the rule's, so it could lead anywhere")
    return False


def root_of(path: str) -> str | None:
    """What it starts from: "/", "~", or ":" for a drive or a URL's scheme. None if it is relative."""
    found = re.match(r"[/~]|[a-z][\w+.-]*:", one_spelling(path))
    return found[0][-1] if found else None


def applies(rule: Rule, arguments: Mapping[str, Any]) -> bool:
    """Whether every condition holds. One that plainly fails settles it, whatever the others are."""
    doubt = None
    for condition in rule.when:
        try:
            if not is_met(condition, arguments, restricts=rule.then != "allow"):
                return False
        except CannotTell as error:
            doubt = error
    if doubt:
        raise doubt
    return True


def decide(rules: Iterable[Rule], tool: Tool, arguments: Mapping[str, Any]) -> Decision | None:
    """The strictest rule that applies, in whatever order they were written. None if no rule does."""
    decisions = []
    for rule in rules:
        try:
            if rule.covers(tool) and applies(rule, arguments):
                decisions.append(Decision(rule.then, f'the rule "{rule}" applies'))
        except CannotTell as doubt:
            decisions.append(Decision("deny", f'the rule "{rule}" can\'t be checked: {doubt}'))
    return min(decisions, key=lambda decision: STRICTEST_FIRST.index(decision.verdict), default=None)
