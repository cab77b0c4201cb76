"""Events on a terminal: each call as it happens, what its server reports, and the answer as it arrives."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shelf.agent.events import Event, Notice, TextArrived, TurnEnded
from shelf.cli.output import can_redraw, console, err, indented, one_line, out
from shelf.host.calls import QUIET_LEVELS, Call, CallFinished, CallProgressed, CallStarted, ServerLogged
from shelf.host.results import Result
from shelf.text import shown_name

if TYPE_CHECKING:
    from shelf.cli.markdown import MarkdownStream

SHORTEST_GAP_SECONDS, LONGEST_GAP_SECONDS = 0.5, 30.0
MAX_LOG_LINES = 10  # for one call
SHOWN_CHARS = 400


@dataclass
class Shown:
    """What has been shown of one call."""

    began: float
    next_progress: float = 0.0
    completed: bool = False
    log_lines: int = 0


class Activity:
    """A listener for events."""

    def __init__(self, show: Callable[[str, str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._show, self._clock = show, clock
        self._calls: dict[str, Shown] = defaultdict(lambda: Shown(clock()))

    def __call__(self, event: object) -> None:
        match event:
            case CallProgressed():
                self._progress(event, self._calls[event.call.id])
            case ServerLogged(call, level) if level not in QUIET_LEVELS:
                shown = self._calls[call.id]
                shown.log_lines += 1
                if shown.log_lines <= MAX_LOG_LINES:
                    self._line(call, event.line, "yellow" if level == "warning" else "red")
            case CallFinished(call) if call.id in self._calls:
                if (more := self._calls.pop(call.id).log_lines - MAX_LOG_LINES) > 0:
                    self._line(call, f"and {more:,} more of its warnings and errors", "yellow")

    def _progress(self, event: CallProgressed, shown: Shown) -> None:
        """The longer a call has run, the rarer its lines. The one that reaches the total is always shown."""
        now = self._clock()
        completes = not shown.completed and event.progress == event.total
        if now < shown.next_progress and not completes:
            return
        shown.completed |= completes
        gap = max(SHORTEST_GAP_SECONDS, (now - shown.began) / 5)
        shown.next_progress = now + min(gap, LONGEST_GAP_SECONDS)
        amount = f"{event.progress:,.10g}" + (f" of {event.total:,.10g}" if event.total else "")
        self._line(event.call, ", ".join(filter(None, [amount, event.message])), "dim")

    def _line(self, call: Call, text: str, style: str) -> None:
        line = f".. {shown_name(call.name)}: {one_line(text, 300)}"
        self._show(indented(line, 2 * call.agent.count("/")), style)


class Transcript:
    """A listener for events, live or replayed. It needs a running event loop, and `end_text` after an answer.

    The model's text goes to stdout, and all else to `show`. `mask` takes the secrets out of a call.
    """

    def __init__(
        self,
        show: Callable[[str, str], None] = err,
        *,
        mask: Callable[[str], str] = str,
        with_text: bool = True,
    ) -> None:
        self._show, self._mask, self._with_text = show, mask, with_text
        self._activity = Activity(show)
        self._markdown: MarkdownStream | None = None
        self._unprinted: list[str] = []

    def __call__(self, event: Event) -> None:
        self._activity(event)
        match event:
            case TextArrived("main", text) if self._with_text:
                self._write(text)
            case TurnEnded("main", str()):  # another try may follow, and a file can't take back the first
                self._unprinted.clear()
                self.end_text()
            case TurnEnded("main", dict(reply)) if reply.get("stop_reason") != "pause_turn":
                self.end_text()
            case Notice(agent, text):  # it may come in mid-word, so the text is not ended
                if self._markdown:
                    self._markdown.hide_preview()
                self._show(indented(text, 2 * agent.count("/")), "yellow")
            case CallStarted(call):
                self.end_text()
                line = self._mask(f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}")
                self._trace(call, f"-> {one_line(line, SHOWN_CHARS)}", "cyan")
            case CallFinished(call) if call.result:
                # A refusal is shown whole, since its end says how to allow the call.
                said = one_line(call.result.text, SHOWN_CHARS) if call.started else call.result.text
                self._trace(
                    call, f"<- {shown_name(call.name)}: {said}", "red" if call.result.is_error else "green"
                )
                if call.result.for_person:
                    self._trace(call, f"   For you only: {Result(call.result.for_person).text}", "yellow")

    def end_text(self) -> None:
        if self._markdown:
            self._markdown.close()
        elif text := "".join(self._unprinted):
            out(text.removesuffix("\n"))
        self._markdown, self._unprinted = None, []

    def _write(self, text: str) -> None:
        if can_redraw(sys.stdout):
            from shelf.cli.markdown import MarkdownStream

            self._markdown = self._markdown or MarkdownStream(console(sys.stdout))
            self._markdown.write(text)
        else:
            self._unprinted.append(text)

    def _trace(self, call: Call, line: str, style: str) -> None:
        self._show(indented(line, 2 * call.agent.count("/")), style)
