"""Connect to every server at once, and let each one fail alone.

`attempts` maps a name to something to await, such as a server's connection. Run them all at the same time.
Return a dict with the same names in the same order, and for each its result, or the Exception that it raised.

An attempt that takes more than `timeout` seconds is cancelled, and gets a TimeoutError. None means no limit.
If settle_all is itself cancelled, as by Ctrl-C, the attempts are cancelled and it does not return.

`await asyncio.gather(a, b)` runs a and b together. `await asyncio.wait_for(a, seconds)` sets a time limit.

    await settle_all({"good": works(), "dead": fails(), "stuck": hangs()}, 5)
        -> {"good": "up", "dead": OSError("no such command"), "stuck": TimeoutError()}
"""

# ruff: noqa: F401 - the imports are there for you to use
import asyncio
from collections.abc import Awaitable, Mapping
from typing import TypeVar

T = TypeVar("T")


async def settle_all(attempts: Mapping[str, Awaitable[T]], timeout: float | None) -> dict[str, T | Exception]:
    limited = [asyncio.wait_for(attempt, timeout) for attempt in attempts.values()]
    return dict(zip(attempts, await asyncio.gather(*limited, return_exceptions=True)))
