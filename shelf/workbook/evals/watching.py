"""What a running case is waiting for, said every so often while it lasts."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from shelf.agent.events import CallStarted, Event, Notice, TextArrived, TurnStarted
from shelf.agent.replies import STILL_WAITING
from shelf.text import shown_name

REPORT_SECONDS = 20.0


class Watcher:
    def __init__(self, case_id: str, say: Callable[[str], None]) -> None:
        self._case_id, self._say = case_id, say
        self.activity = "waiting for the servers"
        self.notices: list[str] = []

    def on_event(self, event: Event) -> None:
        match event:
            case TurnStarted():
                self.activity = "waiting for the model"
            case TextArrived():
                self.activity = "the model is still writing"
            case CallStarted(call):
                self.activity = f"waiting for {shown_name(call.name)}"
            case Notice(text=text) if not text.startswith(STILL_WAITING):  # that is our own news
                self.notices.append(text)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        async def report() -> None:
            for n in count(1):
                await asyncio.sleep(REPORT_SECONDS)
                self._say(f"{self._case_id}, after {n * REPORT_SECONDS:g} s: {self.activity}.")

        task = asyncio.create_task(report())
        try:
            yield
        finally:
            task.cancel()
