"""A record of what was allowed and denied, one JSON object a line."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from shelf.errors import ShelfError
from shelf.host.calls import CallDecided, CallEvent
from shelf.host.secrets import Secrets

FORMAT_VERSION = 1


class DecisionLog:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.path = path
        self._secrets = secrets
        self._append(b"")  # better to fail now than at the first call

    def on_event(self, event: CallEvent) -> None:
        if not isinstance(event, CallDecided):
            return
        call, tool = event.call, event.call.tool
        if call.started and tool is None:  # one of the host's own tools, which reach no server
            return
        entry = {
            "version": FORMAT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "server_id": tool and tool.server_id,
            "tool": tool.name if tool else call.name,
            "arguments": self._secrets.mask_error(call.arguments),
            "verdict": event.decision.verdict,
            "reason": self._secrets.mask_error(event.decision.reason),
        }
        self._append(json.dumps(entry, default=str).encode("ascii") + b"\n")

    def _append(self, line: bytes) -> None:
        try:
            # Arguments can be private, so only the owner may read the file.
            with open(self.path, "a+b", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                if line and os.fstat(file.fileno()).st_size and file.seekable():
                    file.seek(-1, os.SEEK_END)
                    line = line if file.read(1) == b"\n" else b"\n" + line  # a crash left half a record
                if (written := file.write(line)) < len(line):
                    file.truncate(file.tell() - written)
                    raise OSError(0, "the disk is full")
        except OSError as error:
            raise ShelfError(f"The decision log {self.path} can't be written: {error.strerror}.") from None
