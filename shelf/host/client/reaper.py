"""A process that ends the servers' process groups if the host dies without doing so itself.

The host writes `+GROUP` and `-GROUP` lines to its standard input. However the host ends, even by
SIGKILL, the system closes that pipe. This file is run as a script and imports nothing of ours.
"""

import os
import signal
import sys
import time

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


if __name__ == "__main__":
    watched: set[int] = set()
    for line in sys.stdin:
        (watched.add if line[0] == "+" else watched.discard)(int(line[1:]))
    end_groups(watched)
