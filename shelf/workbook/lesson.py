"""A lesson prop: it holds what a notebook opens, so that running cells again leaves nothing behind."""

import ast
import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from pathlib import Path
from typing import Any, TypeVar

from IPython.core.error import InputRejected
from IPython.core.getipython import get_ipython

from shelf.workbook import turns
from shelf.workbook.kernel import EXTENSION
from shelf.workbook.output import Output

T = TypeVar("T")
CLOSED = "This lesson's last cell has closed its servers. To go on, run the cells again from the top."


class Closed(InputRejected):
    def _render_traceback_(self) -> list[str]:
        return [CLOSED]


@asynccontextmanager
async def in_own_task(thing: AbstractAsyncContextManager[T]) -> AsyncIterator[T]:
    """Enter and leave `thing` in one task, as an MCP client demands. Each cell is a different one."""
    ready: asyncio.Future[T] = asyncio.Future()
    stop = asyncio.Event()

    async def own() -> None:
        async with thing as entered:
            ready.set_result(entered)
            await stop.wait()

    owner = asyncio.create_task(own())
    either: list[asyncio.Future[Any]] = [ready, owner]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if ready.done():
            yield ready.result()
    finally:
        stop.set()
        if not ready.done():  # it failed, or the cell was interrupted
            owner.cancel()
        await owner


class Lesson(ast.NodeTransformer):
    """IPython shows each cell to its transformers before running it, which is how a closed one refuses."""

    def __init__(self, name: str, variables: dict[str, Any]) -> None:
        self.name = name
        self._variables = variables
        self._held: dict[str, AsyncExitStack] = {}
        self._is_closed = False

    async def hold(self, name: str, thing: AbstractAsyncContextManager[T] | AbstractContextManager[T]) -> T:
        """Enter a context manager, until the lesson closes or something else is held under this name."""
        await self.release(name)
        stack = self._held[name] = AsyncExitStack()
        if isinstance(thing, AbstractAsyncContextManager):
            return await stack.enter_async_context(in_own_task(thing))
        return stack.enter_context(thing)

    async def folder(self, name: str = "folder") -> Path:
        """A new, empty folder, held like anything else."""
        return Path(await self.hold(name, tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

    async def release(self, name: str) -> None:
        if stack := self._held.pop(name, None):
            await stack.aclose()

    async def close(self) -> None:
        """End every server that `connect` started, then close all that is held, newest first."""
        self._is_closed = True
        async with AsyncExitStack() as everything:
            for stack in self._held.values():
                everything.push_async_callback(stack.aclose)
            if connections := sys.modules.get("shelf.workbook.connect"):  # importing it takes a second
                await connections.disconnect()

    async def verdict(self, name: str) -> Output | None:
        """Judge what the learner has written under this name, in a "Your turn" cell."""
        try:
            return turns.verdict(await turns.find_mistake(self.name, name, self._variables))
        except turns.NoSuchTurn as gone:
            print(gone)
            return None

    async def check_answer(self, name: str) -> None:
        """For a check cell: the turn is unsolved as it stands, and its folded answer solves it."""
        try:
            await turns.check_answer(self.name, name, self._variables, await self.folder("answer folder"))
        except turns.NoSuchTurn as gone:
            print(gone)

    def visit(self, node: ast.AST) -> ast.AST:
        if self._is_closed and not any(
            call in ast.unparse(node) for call in ("start_lesson(", "lesson.close(")
        ):
            for part in ast.walk(node):
                is_held = isinstance(part, ast.Name) and part.id in self._held
                if is_held or isinstance(part, ast.Await | ast.AsyncWith | ast.AsyncFor):
                    raise Closed(CLOSED)
        return node


async def start_lesson(name: str) -> Lesson:
    """Begin the notebook of this name, and close whatever an earlier run of it left open."""
    shell: Any = get_ipython()
    shell.extension_manager.load_extension(EXTENSION)  # `shelf lab` has, but another editor has not
    for earlier in [each for each in shell.ast_transformers if isinstance(each, Lesson)]:
        shell.ast_transformers.remove(earlier)
        await earlier.close()
    lesson = Lesson(name, shell.user_ns)
    shell.ast_transformers.append(lesson)
    return lesson
