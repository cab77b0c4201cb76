"""A server that runs as our child process."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from mcp import StdioServerParameters, stdio_client

from shelf.host.client.groups import GROUPS
from shelf.host.client.lines import whole_lines
from shelf.host.client.stderr import StderrTail
from shelf.host.config.spec import ServerSpec

POLL_SECONDS = 0.2


class Child:
    def __init__(self, spec: ServerSpec, on_lost: Callable[[], None]) -> None:
        self.flooded = False
        self._spec = spec
        self._on_lost = on_lost
        self._process: Any = None
        self._stderr: StderrTail | None = None

    @property
    def exit_status(self) -> int | None:
        return self._process.returncode if self._process else None

    @property
    def last_words(self) -> str:
        return self._stderr.last_words(self._spec.secrets) if self._stderr else ""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        spec = self._spec
        launch = StdioServerParameters(
            command=spec.command, args=[*spec.args], env={**spec.env}, cwd=spec.cwd
        )
        self._stderr = StderrTail()
        client = stdio_client(launch, errlog=self._stderr.pipe)
        try:
            async with client as streams:
                self._stderr.pipe.close()
                # The SDK doesn't hand out the process, and we need its id, exit status and stdout.
                self._process = client.gen.ag_frame.f_locals["process"]  # type: ignore[attr-defined]
                GROUPS.watch(self._process.pid)
                self._process.stdout.receive = whole_lines(self._process.stdout.receive, self._flood)
                watcher = asyncio.create_task(self._watch())
                try:
                    yield streams
                except asyncio.CancelledError:  # it never came up, so a polite goodbye would only be a wait
                    await GROUPS.end(self._process.pid)
                    raise
                finally:
                    watcher.cancel()
        finally:
            self._stderr.pipe.close()
            if self._process:
                try:
                    await GROUPS.end(self._process.pid)
                finally:
                    GROUPS.forget(self._process.pid)
            await self._stderr.drained()

    def _flood(self) -> None:
        self.flooded = True

    async def _watch(self) -> None:
        """Polls, because a dead server's children can keep its pipes open."""
        while self.exit_status is None and not self.flooded:
            await asyncio.sleep(POLL_SECONDS)
        await GROUPS.end(self._process.pid)
        self._on_lost()
