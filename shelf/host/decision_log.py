"""A record of what was allowed and denied, one JSON object a line."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from shelf.errors import ShelfError
from shelf.host.rules import Decision
from shelf.host.tool import Json
from shelf.text import masked_json

FORMAT_VERSION = 1


class DecisionLog:
    def __init__(self, path: Path, secrets: Sequence[str]) -> None:
        self.path = path
        self._secrets = secrets
        self._append("")  # better to fail now than at the first call

    def record(self, server_id: str | None, tool: str, arguments: Json, decision: Decision) -> None:
        entry = {
            "version": FORMAT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "server_id": server_id,
            "tool": tool,
            "arguments": masked_json(arguments, self._secrets),
            "verdict": decision.verdict,
            "reason": masked_json(decision.reason, self._secrets),
        }
        self._append(json.dumps(entry, default=str) + "\n")

    def _append(self, line: str) -> None:
        try:
            # Arguments can be private, so only the owner may read the file.
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(line.encode("ascii"))
        except OSError as error:
            raise ShelfError(f"The decision log {self.path} can't be written: {error.strerror}.") from None
