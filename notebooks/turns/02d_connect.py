"""The judges of the "Your turn" cells in 02d_connect."""

import asyncio
import sys
from contextlib import asynccontextmanager

from shelf.workbook.turns import expect


async def let_others_run():
    for _ in range(20):
        await asyncio.sleep(0)


class Ready(asyncio.Event):
    """For a healthy client. An error that is being handled as this is set is a slip of the learner's."""

    slip = None

    def set(self):
        self.slip = self.slip or sys.exception()
        super().set()

    async def let_owner_run(self):
        await let_others_run()
        if self.slip:
            raise self.slip


async def keep_open(keep_open):
    ready, stop, started, steps = Ready(), asyncio.Event(), asyncio.Event(), []

    @asynccontextmanager
    async def client():
        await started.wait()
        steps.append("opened")
        yield
        steps.append("closed")

    async with asyncio.TaskGroup() as tasks:
        owner = tasks.create_task(keep_open(client(), ready, stop))
        await ready.let_owner_run()
        expect(not ready.is_set(), "It set `ready` before the client was open.")
        started.set()
        await ready.let_owner_run()
        expect(steps, "It never opened the client. Enter it with `async with`.")
        expect(
            "closed" not in steps, "The client closed before `stop` was set. Wait inside the `async with`."
        )
        expect(ready.is_set(), "The client is open, and nobody has been told. Set `ready` before you wait.")
        stop.set()
        await let_others_run()
        expect(owner.done() and "closed" in steps, "`stop` was set, and it did not leave the client.")

    @asynccontextmanager
    async def dead_client():
        raise ConnectionError("Connection closed")
        yield

    ready = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(keep_open(dead_client(), ready, stop := asyncio.Event()))
        await let_others_run()
        expect(ready.is_set(), "The server died, and whoever waits for `ready` is waiting still.")
        stop.set()


async def start_all(start_all):
    may_answer, owners, started = {name: asyncio.Event() for name in ("slow", "quick", "last")}, [], []

    async def owner(name, ready):
        started.append(name)
        await may_answer[name].wait()
        ready.set()

    def own(name, ready):
        expect(isinstance(ready, asyncio.Event), "Give each owner one `asyncio.Event()` of its own.")
        owners.append(owner(name, ready))
        return owners[-1]

    async with asyncio.TaskGroup() as tasks:
        starting = tasks.create_task(start_all(tasks, own, list(may_answer)))
        await let_others_run()
        if not started:
            for unstarted in owners:
                unstarted.close()  # or Python's warning would be taken for a missing `await`
            expect(False, "No owner has started. Hand each `own(...)` to `tasks.create_task`.")
        expect(started == list(may_answer), f"While the first was starting, it had started only {started}.")
        for name in ("last", "slow", "quick"):
            expect(
                not starting.done(), f"It returned before `{name}` was ready. Wait for each one's own event."
            )
            may_answer[name].set()
            await let_others_run()
        expect(starting.done(), "All are ready, and it is still waiting.")
