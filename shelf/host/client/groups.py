"""No process that a server started outlives the host.

The SDK makes each server the leader of a process group, but signals the group only if the server
refuses to exit. On Windows it uses a job object, which already ends the whole tree.
"""

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress

from shelf.host.client import reaper

POSIX = sys.platform != "win32"


class ProcessGroups:
    """The groups that are running, and one reaper for as long as there are any."""

    def __init__(self) -> None:
        self._watched: set[int] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()  # hosts on different threads share the reaper

    def watch(self, group: int) -> None:
        if not POSIX:
            return
        with self._lock:
            self._reaper = self._reaper or subprocess.Popen(
                [sys.executable, "-I", "-S", reaper.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,  # out of reach of the Ctrl-C that ends the host
            )
            self._watched.add(group)
            self._tell(f"+{group}\n")

    async def end(self, group: int) -> None:
        if POSIX and reaper.signal_group(group, 0):
            await asyncio.to_thread(reaper.end_groups, {group})

    def forget(self, group: int) -> None:
        with self._lock:
            self._watched.discard(group)
            self._tell(f"-{group}\n")
            if self._reaper and not self._watched:
                with self._reaper:
                    self._reaper.kill()
                self._reaper = None

    def _tell(self, line: str) -> None:
        if self._reaper and self._reaper.stdin:
            with suppress(BrokenPipeError):
                self._reaper.stdin.write(line.encode("ascii"))


GROUPS = ProcessGroups()
