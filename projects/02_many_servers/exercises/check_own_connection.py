"""These run on a pretend clock, with a pretend client that keeps the real one's rules."""

import asyncio
from types import SimpleNamespace

from shelf.workbook.exercises.expect import Mistake, NotWritten, Observation

DEATH = ConnectionError("Connection closed")
TOOLS = ["a", "b", "c"]


def grouped(error):
    return ExceptionGroup("unhandled errors in a TaskGroup", [ExceptionGroup("inner", [error])])


class PretendClient:
    """Opening and listing each take some seconds, or raise an error."""

    def __init__(self, opening=1, listing=0, closing=0):
        self.opening, self.listing, self.closing = opening, listing, closing
        self.entered_by = self.left_by = None

    async def step(self, plan):
        if isinstance(plan, Exception):
            raise plan
        await asyncio.sleep(plan)

    async def __aenter__(self):
        await self.step(self.opening)
        self.entered_by = asyncio.current_task()
        return self

    async def __aexit__(self, kind, error, traceback):
        self.left_by = asyncio.current_task()
        await self.step(self.closing)
        if isinstance(error, Exception):
            raise grouped(error)

    async def list_tools(self, *, cursor=None):
        if not self.is_open:
            raise RuntimeError("Client must be used within an async context manager")
        await self.step(self.listing)
        return SimpleNamespace(tools=TOOLS[2:] if cursor else TOOLS[:2], next_cursor=None if cursor else "2")

    @property
    def is_open(self):
        return bool(self.entered_by and not self.left_by)


def run(call, server, client, seconds=5, *, cancel=False):
    """Run the owner for 15 seconds and then end it. Gives what was in `ready`, and the rest that was seen."""
    label = call.latest = f"own_connection(<a server that {server}>, {seconds}, ready, stop)"
    seen = SimpleNamespace()

    async def watch():
        ready, stop = asyncio.Future(), asyncio.Event()
        owner = asyncio.ensure_future(call.function(client, seconds, ready, stop))
        await asyncio.sleep(3)
        seen.was_quick = ready.done()
        await asyncio.sleep(12)
        seen.was_open = client.is_open
        owner.cancel() if cancel else stop.set()
        await asyncio.sleep(1)
        seen.ended, seen.cancelled = owner.done(), owner.cancelled()
        seen.error = owner.exception() if seen.ended and not seen.cancelled else None
        return (ready.exception() or ready.result()) if ready.done() else "nothing"

    if not asyncio.iscoroutinefunction(call.function):
        raise Mistake("own_connection is run as a task. Write it with `async def`.")
    value = call.finish(watch())
    if isinstance(seen.error, NotImplementedError):
        raise NotWritten("own_connection is not written yet: it raises NotImplementedError.")
    seen.task = Observation(label, call.path, "no error", seen.error)
    return seen.task.left("in ready", value), seen


def test_it_hands_over_the_tools_and_stays(call):
    client = PretendClient()
    ready, seen = run(call, "works", client, None)
    seen.task.must(True, "no error", "This server does nothing wrong, so look at that line.")
    ready.gives(
        TOOLS,
        "Enter the client, and set `ready` to its tools before you wait for `stop`.",
        (TOOLS[:2], "That is one page of tools. The given list_tools(client) gets them all."),
    )
    ready.left("the client", "closed").must(
        seen.was_open, "it open until stop", "Nobody can call a closed client. Await stop.wait() inside it."
    )
    ready.left("the client", "open").must(
        seen.ended and not client.is_open,
        "it closed after stop",
        "Its server would be left running. Once `stop` is set, leave the client and return.",
    )
    if client.entered_by is not client.left_by:
        raise Mistake(
            'One task entered the client, and another left it. The real one then raises "Attempted to exit\n'
            'cancel scope in a different task". Use `async with`: wait_for and gather can make new tasks.'
        )


def test_a_dead_server(call):
    for server, client in {
        "dies while opening": PretendClient(opening=grouped(DEATH)),
        "dies while listing": PretendClient(listing=DEATH),
        "can't be started": PretendClient(opening=DEATH),
    }.items():
        ready, seen = run(call, server, client)
        ready.must(
            seen.was_quick,
            "its error there at once",
            "Whoever awaits `ready` is never told, so a dead server is reported as a timeout.\n"
            "Catch the failure, and pass it to ready.set_exception.",
        )
        ready.must(
            not isinstance(ready.value, ExceptionGroup),
            repr(DEATH),
            'A group says only "unhandled errors in a TaskGroup". Follow exceptions[0] to the very bottom.',
        )
        ready.gives(DEATH, "Pass on the error itself, so that the host can say why this server is down.")
        seen.task.must(True, "it to return", "Raising would end the other servers' tasks. `ready` is enough.")


def test_a_silent_server(call):
    for server, client in {
        "never opens": PretendClient(opening=40),
        "never lists": PretendClient(listing=40),
    }.items():
        ready, seen = run(call, server, client)
        ready.must(
            isinstance(ready.value, TimeoutError),
            "a TimeoutError",
            "A silent server raises nothing. Put both opening and listing under the deadline.",
        )
        seen.task.must(True, "it to return", "Raising would end the other servers' tasks. `ready` is enough.")


def test_the_deadline_is_only_for_starting(call):
    ready, seen = run(call, "works, and is wanted for 15 s", PretendClient())
    ready.left("the client", "closed after 5 s").must(
        seen.was_open,
        "it open until stop",
        "The deadline ended a healthy server. Lift it once you have the tools.",
    )


def test_a_failure_in_closing(call):
    _, seen = run(call, "fails while closing", PretendClient(closing=DEATH))
    seen.task.must(
        True,
        "it to return",
        "A failure in closing must not end the other servers' tasks.",
        (asyncio.InvalidStateError, "A future is filled only once. Ask ready.done() before you set it."),
    )


def test_it_can_be_cancelled(call):
    client = PretendClient()
    ready, seen = run(call, "is up when Ctrl-C is pressed", client, cancel=True)
    ready.left("its task", "not cancelled").must(
        seen.cancelled, "it cancelled", "`except BaseException` also catches a cancellation. Catch Exception."
    )
    ready.left("the client", "open").must(
        not client.is_open, "it closed", "`async with` closes the client however the block ends."
    )


HINTS = """
Begin with a server that works. Inside `async with client:` there are three steps: list, set `ready`, and
`await stop.wait()`.

Put `asyncio.timeout(seconds)` outside the client, as in `async with asyncio.timeout(seconds) as deadline,
client:`.
Lift the deadline as soon as you have the tools.

Put `try` and `except Exception as error` round it all. While the error is an ExceptionGroup, take
`error.exceptions[0]`. Then set it on `ready`, unless `ready.done()`.
"""

RIGHT_ANSWER = """
from contextlib import AsyncExitStack
try:
    async with AsyncExitStack() as stack:
        async with asyncio.timeout(seconds):
            await stack.enter_async_context(client)
            ready.set_result(await list_tools(client))
        await stop.wait()
except Exception as error:
    while hasattr(error, "exceptions"):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
"""

WRONG_ANSWERS = {
    "in a different task": """
await asyncio.wait_for(asyncio.create_task(client.__aenter__()), seconds)
ready.set_result(await list_tools(client))
await stop.wait()
await client.__aexit__(None, None, None)
""",
    "reported as a timeout": """
async with client:
    ready.set_result(await list_tools(client))
    await stop.wait()
""",
    "to the very bottom": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        await stop.wait()
except Exception as error:
    if isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "one page of tools": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result((await client.list_tools()).tools)
        deadline.reschedule(None)
        await stop.wait()
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "a closed client": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        pass
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "left running": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        await asyncio.Event().wait()
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "under the deadline": """
try:
    async with client, asyncio.timeout(seconds) as deadline:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        await stop.wait()
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "ended a healthy server": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        pass
        await stop.wait()
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
    "filled only once": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        await stop.wait()
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if True:
        ready.set_exception(error)
""",
    "catches a cancellation": """
try:
    async with asyncio.timeout(seconds) as deadline, client:
        ready.set_result(await list_tools(client))
        deadline.reschedule(None)
        await stop.wait()
except BaseException as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if not ready.done():
        ready.set_exception(error)
""",
}
