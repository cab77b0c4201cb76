"""Several rules can fit one call. The strictest wins, in whatever order they were written.

A rule counts if `rule.covers(tool)` and then `applies(rule, arguments)` are both true. Its verdict is
`rule.then`. STRICTEST_FIRST is ("deny", "ask", "allow").

`applies` raises CannotTell if it can't check the arguments. A rule that covers the tool and can't be
checked counts as "deny", whatever its own verdict.

Return `Decision(verdict, reason)`, where the reason names the rule that won, as in
f'the rule "{rule}" applies'. The model reads it, so say if the rule can't be checked.
If no rule counts, return None.

    rules: allow everything; ask when count > 10
    {"count": 2} -> allow        {"count": 500} -> ask        {"count": "many"} -> deny
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Iterable, Mapping
from typing import Any

from shelf.host.rules import STRICTEST_FIRST, CannotTell, Decision, Rule, applies
from shelf.host.tool import Tool


def decide(rules: Iterable[Rule], tool: Tool, arguments: Mapping[str, Any]) -> Decision | None:
    found = {}
    for rule in rules:
        try:
            if rule.covers(tool) and applies(rule, arguments):
                found[rule.then] = rule
        except CannotTell:
            found["deny"] = rule
    return next((Decision(v, f"{found[v]} says so") for v in STRICTEST_FIRST if v in found), None)
