"""What checks are written with. Each gets `call`, which calls the function that is being checked."""

import asyncio
import inspect
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from shelf.errors import root_cause
from shelf.host.tool import Tool
from shelf.workbook.crashes import missing_await, read_error, shortened

# A wrong value, or a kind of exception, and what it says about the code that gave it.
KnownMistake = tuple[Any, str]
PRETEND_SECONDS = 60


class Mistake(BaseException):
    """Ends a check with a message for the learner. Their own `except Exception` can't swallow it."""

    def __init__(self, message: str, summary: str = "") -> None:
        super().__init__(message)
        self.summary = summary or message  # the same for every learner who makes this mistake


class NotWritten(Mistake):
    """The starter's `raise NotImplementedError` is still there."""


def shown(value: Any) -> str:
    if isinstance(value, Tool):
        return f"<the tool {value.name!r} of {value.server_id!r}>"
    if inspect.isroutine(value):
        return value.__name__
    return shortened(repr(value))


def is_same(value: Any, expected: Any) -> bool:
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


@dataclass(frozen=True)
class Observation:
    """What came of one call. Its methods end the check unless that is what they expect."""

    call: str
    path: str
    value: Any = None
    error: BaseException | None = None
    verb: str = "gave"

    def gives(self, expected: Any, why: str, *known: KnownMistake) -> None:
        if self.error or not is_same(self.value, expected):
            self._fail(shown(expected), why, known)

    def raises(self, kind: type[BaseException], why: str, *known: KnownMistake) -> None:
        if not isinstance(self.error, kind):
            self._fail(f"it to raise {kind.__name__}", why, known)

    def must(self, holds: object, expected: str, why: str, *known: KnownMistake) -> None:
        if self.error or not holds:
            self._fail(expected, why, known)

    def left(self, what: str, value: Any) -> "Observation":
        """The same call, to be judged by one of its effects."""
        return replace(self, value=value, error=None, verb=f"left {what}")

    def _fail(self, expected: str, why: str, known: tuple[KnownMistake, ...]) -> NoReturn:
        reason = next((reason for sign, reason in known if self._shows(sign)), "")
        if self.error:
            crash = read_error(self.error, self.path)
            # A slip says nothing about the idea that this check is after.
            if "`await`" in crash.advice() or isinstance(self.error, NameError | SystemExit):
                reason = next((said for said in (reason, why) if "coroutine" in said), "")
            elif crash.advice() or not reason:
                reason = f"What this check is about: {why}"
            lines = [
                crash.describe(Path(self.path).name),
                f"That was in {self.call}",
                f"  expected {expected}",
            ]
            summary = " ".join((crash.advice() or reason).split()) or f"It raises {crash.kind}."
            raise Mistake("\n".join([*lines, reason]).strip(), summary)
        if self.value is None and self.verb == "gave":
            why = f"{why}\nA function that ends without `return` gives None."
        why = missing_await(shown(self.value), self.path) or reason or why
        did = f"{self.verb} {shown(self.value)}"
        raise Mistake(f"{self.call}\n  {did}\n  expected {expected}\n{why}", " ".join(why.split()))

    def _shows(self, sign: Any) -> bool:
        if isinstance(sign, type):
            return isinstance(self.error, sign)
        return self.error is None and is_same(self.value, sign)


class Subject:
    """The function being checked: `call(...)` calls a plain one, and `call.awaited(...)` an async one."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.module = module
        self.name = name
        self.path = str(module.__file__)
        self.function = getattr(module, name)
        self.latest = name

    def __call__(self, *args: Any, shown_as: str | None = None) -> Observation:
        observation = self._attempt(args, shown_as, wait=False)
        if inspect.iscoroutine(observation.value):
            observation.value.close()
            raise Mistake(f"Nothing awaits {self.name}. Write it with `def`, not `async def`.")
        return observation

    def awaited(self, *args: Any, shown_as: str | None = None) -> Observation:
        return self._attempt(args, shown_as, wait=True)

    def fact(self, what: str, value: Any) -> Observation:
        """Something to judge that is not a call's result, such as a tool's schema."""
        self.latest = what
        return Observation(what, self.path, value, verb="was")

    def _attempt(self, args: tuple[Any, ...], shown_as: str | None, *, wait: bool) -> Observation:
        self.latest = f"{self.name}({shown_as or ', '.join(map(shown, args))})"
        try:
            value = self.function(*args)
            if wait and not inspect.isawaitable(value):
                raise Mistake(f"Its caller awaits {self.name}. Write it with `async def`.")
            return Observation(self.latest, self.path, self.finish(value) if wait else value)
        except BaseException as wrapped:
            error = root_cause(wrapped)
            if isinstance(error, NotImplementedError):
                raise NotWritten(f"{self.name} still ends at `raise NotImplementedError`.") from None
            if isinstance(error, Mistake):
                raise error from None
            return Observation(self.latest, self.path, error=error)

    def finish(self, work: Awaitable[Any]) -> Any:
        """Await on a pretend clock, so that sleeps and timeouts take no time and always end in one order."""
        loop = PretendLoop()

        async def tick_until_done() -> Any:
            task = asyncio.ensure_future(work)
            while not task.done():
                if loop.now > PRETEND_SECONDS:
                    raise Mistake(f"{self.latest} never finished: it waits for something that never happens.")
                await asyncio.sleep(0)
                loop.now += 0.01
            return task.result()

        try:
            return loop.run_until_complete(tick_until_done())
        finally:
            loop.close()


class PretendLoop(asyncio.SelectorEventLoop):
    now = 0.0

    def time(self) -> float:
        return self.now
