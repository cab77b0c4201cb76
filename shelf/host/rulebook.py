"""The rules of one config: read once, and indexed so that a call pays only for those that cover its tool."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from shelf.errors import ConfigError
from shelf.host.rules import COMPARISONS, STRICTEST_FIRST, Condition, Decision, Rule, decide, kind
from shelf.host.schemas import effective_arguments
from shelf.host.tool import Json, Tool
from shelf.text import did_you_mean

KEYS = ("server", "tool", "when", "then")


class Rulebook:
    def __init__(self, written: Sequence[Any], source: str) -> None:
        self.rules: list[Rule] = []
        self._covering: dict[tuple[str, str], list[Rule]] = {}
        for number, entry in enumerate(written, start=1):
            try:
                self.rules.append(read_rule(entry))
            except ValueError as problem:
                raise ConfigError(f"{source}, rule {number}: {problem}") from None

    def decide(self, tool: Tool, arguments: Json) -> Decision | None:
        """Judge the arguments that the server will act on: under its own names, with its defaults."""
        key = tool.server_id, tool.name
        if key not in self._covering:
            self._covering[key] = [rule for rule in self.rules if rule.covers(tool)]
        if not self._covering[key]:
            return None
        return decide(self._covering[key], tool, effective_arguments(tool, arguments))

    def idle(self, tools: Collection[Tool]) -> list[str]:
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
    if not fits:
        raise ValueError(f"'{comparison}' on '{argument}' takes {wanted}.")
    return Condition(argument, comparison, value)
