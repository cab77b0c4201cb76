"""Wait for many things at once, and let each fail alone."""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import TypeVar

T = TypeVar("T")


async def settle_all(attempts: Mapping[str, Awaitable[T]], timeout: float | None) -> dict[str, T | Exception]:
    """Run the attempts together. Each name gets its result, or the exception that stopped it."""

    async def settle(attempt: Awaitable[T]) -> T | Exception:
        try:
            return await asyncio.wait_for(attempt, timeout)
        except Exception as error:  # not BaseException: Ctrl-C must still stop everything
            return error

    outcomes = await asyncio.gather(*(settle(attempt) for attempt in attempts.values()))
    return dict(zip(attempts, outcomes, strict=True))
