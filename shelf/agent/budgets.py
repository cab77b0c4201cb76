"""What one request may spend. Everything that the request starts draws on the same budget."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Literal

from shelf.errors import ShelfError, UsageError
from shelf.host.tool import Json

COUNTED = ("turns", "calls", "tokens")


@dataclass(frozen=True)
class Limits:
    """None means no limit. A turn is one request to the model."""

    turns: int = 12
    calls: int | None = 100
    tokens: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for what, limit in asdict(self).items():
            if limit is not None and not limit >= 0:
                raise UsageError(f"The limit on {what} must be 0 or more, not {limit}.")


class BudgetSpent(ShelfError):
    def __init__(self, what: str, limit: float | None) -> None:
        super().__init__(f"The budget for {what} ({limit:,}) is spent.")


def exhausted(limits: Mapping[str, float | None], used: Mapping[str, float]) -> str | None:
    """The first limit that has been reached, if any. Zero is a limit, and None is not."""
    for what, limit in limits.items():
        if limit is not None and used.get(what, 0) >= limit:
            return what
    return None


def tokens_used(usage: Json) -> int:
    """The API counts cached input apart from the rest, but all of it is read and paid for."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    return sum(usage.get(kind) or 0 for kind in kinds)


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = asdict(limits)
        self.by_agent: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.seconds: dict[str, float] = {}  # how long each agent ran, waiting for its sub-agents included
        self.refusal: BudgetSpent | None = None  # set once a call has been refused for want of calls
        self._began = time.monotonic()

    @property
    def used(self) -> dict[str, float]:
        totals = {what: sum(spent[what] for spent in self.by_agent.values()) for what in COUNTED}
        return {**totals, "seconds": time.monotonic() - self._began}

    def take(self, what: Literal["turns", "calls"], agent: str) -> None:
        """Check and count with no `await` between, or two parallel calls could both take the last one."""
        # Spent calls stop calls only: the model may still answer.
        limits = self.limits | {"calls": None} if what == "turns" else self.limits
        if spent := exhausted(limits, self.used):
            error = BudgetSpent(spent, self.limits[spent])
            if spent == "calls":
                self.refusal = error
            raise error
        self.by_agent[agent][what] += 1

    @contextmanager
    def one_call(self, agent: str) -> Iterator[Callable[[], None]]:
        """Gives a function that takes the call, at most once. It is given back if the block raises."""
        taken = 0

        def pay() -> None:
            nonlocal taken
            if not taken:
                self.take("calls", agent)
                taken = 1

        try:
            yield pay
        except BaseException:
            self.by_agent[agent]["calls"] -= taken
            raise

    def table(self) -> list[Json]:
        """Where the budget went: a row for each agent."""
        return [
            {"agent": agent}
            | {what: spent[what] for what in COUNTED}
            | {"seconds": round(self.seconds.get(agent, 0.0), 3)}
            for agent, spent in self.by_agent.items()
        ]
