"""The end of what a server wrote to stderr. An undrained pipe would fill up and freeze the server."""

import asyncio
import os
import re
import threading
from collections.abc import Sequence

from shelf.host.client.limits import STDERR_TAIL_BYTES
from shelf.text import masked, printable

SHOWN_LINES = 8
SHOWN_CHARS = 800
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class StderrTail:
    def __init__(self) -> None:
        reading, writing = os.pipe()
        self.pipe = open(writing, "w", encoding="utf-8")  # noqa: SIM115 - closed once the server has it
        self._tail = b""
        # A thread, because Windows event loops can't wait on this kind of pipe.
        self._reader = threading.Thread(target=self._drain, args=(reading,), daemon=True)
        self._reader.start()

    def _drain(self, reading: int) -> None:
        with open(reading, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65_536):
                self._tail = (self._tail + chunk)[-STDERR_TAIL_BYTES:]

    async def drained(self) -> None:
        """Wait for the last bytes, but not for a stray child that still holds the pipe."""
        for _ in range(100):
            if not self._reader.is_alive():
                return
            await asyncio.sleep(0.005)

    def last_words(self, secrets: Sequence[str]) -> str:
        # Masked before it is cut, or the cut could leave half a secret that no longer matches.
        text = masked(COLOUR_CODE.sub("", self._tail.decode("utf-8", "replace")), secrets)
        lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        return printable("\n".join(lines[-SHOWN_LINES:])[-SHOWN_CHARS:])
