"""The toy servers of a case file, with jars that no two cases share.

Starting servers for each case would take far longer than the case. But all that a jar holds is a number, so
each case keeps its own numbers, and calls to a jar take turns: the server's jar is set to the caller's number
just before the call, and read back just after it.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from shelf import toys
from shelf.errors import ShelfError, UsageError
from shelf.host.calls import Call, CallContext, NotSent
from shelf.host.config import load_config
from shelf.host.host import Host
from shelf.host.results import Result
from shelf.host.rules import Decision
from shelf.host.tool import Json, Tool
from shelf.workbook.evals.cases import Suite

DURABLE, FORGETFUL = "durable-jar", "cookie-jar"
GIVEN_THE_JAR_FILE = (DURABLE, "note-board")
MAX_COOKIES_PER_CALL = 1_000_000

Jars = dict[str, int]  # the id of the server that keeps a jar -> its cookies
CURRENT_JARS: ContextVar[Jars] = ContextVar("current_jars")


@contextmanager
def own_jars(saved: int) -> Iterator[Jars]:
    """Jars for the calls that this task makes: `saved` cookies in the durable one, and none in the other."""
    token = CURRENT_JARS.set({DURABLE: saved, FORGETFUL: 0})
    try:
        yield CURRENT_JARS.get()
    finally:
        CURRENT_JARS.reset(token)


class ToyHost(Host):
    def __init__(self, suite: Suite, *, wait: bool = True, log: Path | None = None) -> None:
        self._cleanup = ExitStack()
        servers = toy_entries(suite, self._cleanup.enter_context(toys.temporary_jar()))
        super().__init__(load_config({"mcpServers": servers, "rules": suite.rules}), wait=wait, log=log)
        self._locks = {DURABLE: asyncio.Lock(), FORGETFUL: asyncio.Lock()}
        self._outside_any_case = {DURABLE: 0, FORGETFUL: 0}

    async def close(self) -> None:
        with self._cleanup:
            await super().close()

    async def run(self, tool: Tool, context: CallContext, approval: Decision | None = None) -> Result:
        call = partial(super().run, tool, context, approval)
        jar_server = jar_server_of(tool)
        if jar_server is None or jar_server not in self.specs:
            return await call()
        await context.wait_for_turn(tool)  # not while holding the lock, which an earlier call may need
        async with self._locks[jar_server]:
            task = asyncio.create_task(self._call_on_own_jar(jar_server, call))
            try:
                return await asyncio.shield(task)
            finally:
                await asyncio.wait([task])  # an interrupted call must not land in the next case's jar

    async def _call_on_own_jar(self, jar_server: str, call: Callable[[], Awaitable[Result]]) -> Result:
        jars = CURRENT_JARS.get(self._outside_any_case)
        held = await self._use_jar(jar_server, "count")
        while lacking := jars[jar_server] - held:
            action = "add" if lacking > 0 else "eat"
            held = await self._use_jar(jar_server, action, min(abs(lacking), MAX_COOKIES_PER_CALL))
        result = await call()
        jars[jar_server] = await self._use_jar(jar_server, "count")
        return result

    async def _use_jar(self, jar_server: str, action: str, count: int = 0) -> int:
        """Straight to the server: this is our own setup, so the rules and the log don't see it."""
        server = self.connection(jar_server)
        await server.settled()
        try:
            call = Call("cookie_jar", {"action": action, "count": count})
            result = await server.call(Tool(jar_server, call.name), call.arguments, CallContext(call))
        except NotSent:
            result = Result.of("It is not running.")
        if not (said := re.fullmatch(r"The jar holds ([\d,]+) cookies?\.", result.text)):
            raise ShelfError(f"{jar_server} could not give a case a jar of its own: {result.text}")
        return int(said[1].replace(",", ""))


def jar_server_of(tool: Tool) -> str | None:
    """The server whose jar this tool can reach."""
    if tool.server_id in GIVEN_THE_JAR_FILE:
        return DURABLE
    return FORGETFUL if (tool.server_id, tool.name) == (FORGETFUL, "cookie_jar") else None


def toy_entries(suite: Suite, jar: Path) -> Json:
    if suite.toys is None:
        return dict(toys.bundled(jar)["mcpServers"])
    entries = {}
    for name, toy in suite.toys.items():
        try:
            server_id = toys.script(name).stem.replace("_", "-")
        except UsageError as error:
            raise suite.fault(None, f"toys.{name}", str(error)) from None
        own_jar = ("--jar", jar) if server_id in GIVEN_THE_JAR_FILE else ()  # last, so that it wins
        curation = toy.model_dump(exclude={"args"}, exclude_none=True)
        entries[server_id] = toys.toy(server_id, *toy.args, *own_jar, **curation)
    return entries
