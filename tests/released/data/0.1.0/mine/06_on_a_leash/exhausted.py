"""Before each turn and each call, the host asks whether any budget has run out.

`limits` maps a name to its limit, or to None for no limit. `used` maps a name to how much is spent, and
lacks the names of which nothing is. A limit is reached when what is spent equals it or is more.
Return the first name in `limits` whose limit is reached, or None if there is none.

    exhausted({"turns": 5, "calls": 3}, {"turns": 2, "calls": 3})  -> "calls"
    exhausted({"turns": 5, "calls": None}, {"calls": 900})         -> None
    exhausted({"calls": 0}, {})                                    -> "calls"
"""

from collections.abc import Mapping


def exhausted(limits: Mapping[str, float | None], used: Mapping[str, float]) -> str | None:
    return next((k for k, limit in limits.items() if limit is not None and limit - used.get(k, 0) <= 0), None)
