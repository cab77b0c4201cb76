"""The rules of one config: read once, and then applied to each call."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from shelf.errors import ConfigError
from shelf.host.calls import GATEWAY_CLIENT, PERSON, Call
from shelf.host.rules import COMPARISONS, STRICTEST_FIRST, Condition, Decision, Rule, decide, kind
from shelf.host.schemas import effective_arguments
from shelf.host.tool import Json, Tool
from shelf.text import did_you_mean

UNOPPOSED = {PERSON: "the person made the call", GATEWAY_CLIENT: "approval is left to the gateway's client"}
KEYS = ("server", "tool", "when", "then")


class Rulebook:
    def __init__(self, written: Sequence[Any], source: str) -> None:
        self.rules: list[Rule] = []
        for number, entry in enumerate(written, start=1):
            try:
                self.rules.append(read_rule(entry))
            except ValueError as problem:
                raise ConfigError(f"{source}, rule {number}: {problem}") from None

    def decide(self, tool: Tool, arguments: Json) -> Decision | None:
        """Judge the arguments that the server will act on: under its own names, with its defaults."""
        rules = [rule for rule in self.rules if rule.covers(tool)]
        return decide(rules, tool, effective_arguments(tool, arguments)) if rules else None

    def decide_call(self, tool: Tool, call: Call, approval: Decision | None = None) -> Decision:
        """Ends in allow or deny. An ask rule is satisfied by an approval, or by a person making the call."""
        ruled = self.decide(tool, call.arguments)
        if ruled and ruled.verdict == "deny":
            return ruled
        if ruled and ruled.verdict == "ask" and approval is None and call.agent != PERSON:
            return Decision(
                "deny",
                f"it needs a person's approval, because {ruled.reason}, and nobody can be asked here."
                " Make the call with `shelf call`, or change the rule",
            )
        if ruled and ruled.verdict == "allow":
            return approval or ruled
        return approval or Decision("allow", UNOPPOSED.get(call.agent, "no rule denies it"))

    def unused_rules(self, tools: Collection[Tool]) -> list[str]:
        """A warning for each rule that covers no tool, since it is probably a typo."""
        return [
            f'The rule "{rule}" covers no tool that a server has listed.'
            for rule in self.rules
            if not any(map(rule.covers, tools))
        ]


def read_rule(entry: Any) -> Rule:
    if not isinstance(entry, Mapping):
        raise ValueError('a rule is an object, such as {"tool": "delete_*", "then": "deny"}.')
    for key in entry:
        if key not in KEYS:
            raise ValueError(f"'{key}' is not one of {', '.join(KEYS)}.{did_you_mean(str(key), KEYS)}")
    if entry.get("then") not in STRICTEST_FIRST:
        raise ValueError('"then" must be "allow", "ask" or "deny".')
    server, tool, when = entry.get("server", "*"), entry.get("tool", "*"), entry.get("when", {})
    if not (isinstance(server, str) and isinstance(tool, str)):
        raise ValueError('"server" and "tool" are each one name or glob.')
    if not isinstance(when, Mapping) or {} in when.values():
        raise ValueError('"when" gives a test for each argument, such as {"count": {">": 10}}.')
    conditions = (
        read_condition(argument, comparison, value)
        for argument, tests in when.items()
        for comparison, value in (tests if isinstance(tests, Mapping) else {"is": tests}).items()
    )
    return Rule(entry["then"], server, tool, tuple(conditions))


def read_condition(argument: str, comparison: str, value: Any) -> Condition:
    if comparison not in COMPARISONS:
        raise ValueError(f"'{comparison}' is not a comparison. Use one of: {', '.join(COMPARISONS)}.")
    if comparison in ("is", "not"):
        fits, wanted = kind(value) in (str, float, bool), "a string, a number, true or false"
    elif comparison == "glob":
        fits, wanted = kind(value) is str, "a string"
    else:
        fits, wanted = kind(value) is float, "a number"
    if not fits or value != value:  # no argument is above, below or equal to NaN
        raise ValueError(f"'{comparison}' on '{argument}' takes {wanted}.")
    return Condition(argument, comparison, value)
