"""The judges of the "Your turn" cells in 00_async."""

import asyncio
import inspect

from shelf.workbook.turns import expect


async def fetch_all(fetch_all):
    events = []

    async def fetch(name):
        events.append("began")
        await asyncio.sleep(0.05 if name == "slow" else 0.01)
        events.append("ended")
        return name.upper()

    fetched = await fetch_all(fetch, ["slow", "quick"])
    if inspect.isawaitable(fetched):
        await fetched
        expect(False, "It returned before the results were in. An `await` is missing.")
    expect(fetched == ["SLOW", "QUICK"], f"It gave {fetched!r}, not ['SLOW', 'QUICK'].")
    expect(events == ["began", "began", "ended", "ended"], "One fetch ended before the next began.")


async def in_time(in_time):
    events = []

    async def slow():
        try:
            await asyncio.sleep(0.5)
            return "cake"
        finally:
            events.append("stopped")

    async def burnt():
        raise ValueError("burnt")

    given = await in_time(asyncio.sleep(0, "bread"), 5)
    expect(given == "bread", f"It gave {given!r}. Return the result of work that is in time.")
    expect(await in_time(slow(), 0.01) is None, "It waited half a second, though the limit was a hundredth.")
    expect(events, "It stopped waiting, but left the work running.")
    try:
        await in_time(burnt(), 5)
    except ValueError:
        return
    expect(False, "The work raised ValueError, and nobody will ever know. Catch only the deadline's error.")
