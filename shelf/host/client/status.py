"""How one server is doing."""

from dataclasses import dataclass
from typing import Literal

State = Literal["connecting", "up", "reconnecting", "failed", "stopped", "disabled"]


@dataclass(frozen=True)
class Status:
    state: State
    reason: str | None = None  # what went wrong, with the end of the server's stderr
    advice: str | None = None  # what to try
    protocol_version: str | None = None
    seconds: float | None = None  # how long it took to come up, or to fail

    def unavailable(self, server_id: str) -> str:
        return f"Server '{server_id}' is not available: {self.reason}"


class NotSent(Exception):
    """The server was gone before the call could reach it."""
