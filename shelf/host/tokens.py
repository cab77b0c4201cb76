"""Two questions about a token: where may it go, and what does it mean when a server refuses it?"""

from collections.abc import Awaitable, Callable
from typing import Literal
from urllib.parse import urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}
Refused = Literal["everything", "this request", "unknown"]


def same_server(one: str, other: str) -> bool:
    """Whether two URLs mean one server. The query and the user name, where tokens travel, don't count."""

    def place(url: str) -> tuple[object, ...]:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme], parts.path or "/"

    return place(one) == place(other)


async def what_was_refused(
    method: str, had_token: bool, has_challenge: bool, probe: Callable[[], Awaitable[int | None]]
) -> Refused:
    """What a 401 means. `probe` gives the status of a `tools/list` with the same token."""
    if method in ("initialize", "tools/list") or await probe() == 401:
        return "everything"
    if method != "tools/call":
        return "this request"
    # Some servers let anyone list their tools, and challenge a stranger only at a call.
    if has_challenge and not had_token:
        return "this request"
    return "unknown"  # the tool may have run, and then passed on a 401 that it was given
