"""A process that ends the servers' process groups if the host dies without doing so itself.

The host writes `+GROUP` and `-GROUP` lines to its standard input. However the host ends, even by
SIGKILL, the system closes that pipe. This file is run as a script and imports nothing of ours.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 0.5


def signal_group(group: int, number: int) -> bool:
    """False if no process is left in the group."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
        return False
    return True


def end_groups(groups: set[int]) -> None:
    """Ask, wait a little, then insist."""
    left = {group for group in groups if signal_group(group, signal.SIGTERM)}
    deadline = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.01)
        left = {group for group in left if signal_group(group, 0)}
    for group in left:
        signal_group(group, signal.SIGKILL)


class ProcessGroups:
    """The host's side: the groups that are running, and one reaper for as long as there are any."""

    def __init__(self) -> None:
        self._watched: set[int] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()  # hosts on different threads share the reaper

    def watch(self, group: int) -> None:
        with self._lock:
            self._reaper = self._reaper or subprocess.Popen(
                [sys.executable, "-I", "-S", __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,  # out of reach of the Ctrl-C that ends the host
            )
            self._watched.add(group)
            self._tell(f"+{group}\n")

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

if __name__ == "__main__":
    watched: set[int] = set()
    for line in sys.stdin:
        (watched.add if line[0] == "+" else watched.discard)(int(line[1:]))
    end_groups(watched)
