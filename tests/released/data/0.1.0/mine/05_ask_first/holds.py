"""Eating 2 cookies is fine, and eating 500 needs a yes. So a rule has to look at a call's arguments.

A Condition has `.argument` (a name), `.comparison` (such as ">" or "glob") and `.value`.
Return True or False: `COMPARISONS[comparison](given, value)`, where `given` is that argument of the call.
But the model chose the arguments, so raise CannotTell, with a message, when comparing could mislead:

- the argument is missing;
- `kind(given)` is not `kind(value)`. `kind` counts int and float as one kind, and bool as another;
- it is NaN, the only value for which `given != given`;
- the comparison is "glob", and one of the parts between its slashes or backslashes is "..".

    holds(Condition("count", ">", 10), {"count": 500})                   -> True
    holds(Condition("count", ">", 10), {"count": "500"})                 -> raises CannotTell
    holds(Condition("path", "glob", "/tmp/*"), {"path": "/tmp/../etc"})  -> raises CannotTell
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Mapping
from typing import Any

from shelf.host.rules import COMPARISONS, CannotTell, Condition, kind


def holds(condition: Condition, arguments: Mapping[str, Any]) -> bool:
    given = arguments.get(condition.argument)
    if kind(given) != kind(condition.value) or given != given:
        raise CannotTell("It can't be compared.")
    if condition.comparison == "glob" and "/../" in "/" + given.replace("\\", "/") + "/":
        raise CannotTell("It climbs out.")
    return COMPARISONS[condition.comparison](given, condition.value)
