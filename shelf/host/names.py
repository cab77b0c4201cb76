"""The names that a model sees: `server__tool`."""

import hashlib
import re

SEPARATOR = "__"
MAX_NAME = 64  # the Messages API takes 128, but older endpoints stop at 64
MAX_SERVER_HALF = 32


def join_name(server: str, tool: str) -> str:
    return f"{server}{SEPARATOR}{tool}"


def split_name(name: str) -> tuple[str, str]:
    """Undo `join_name`. Only the first separator is ours; any other belongs to the tool."""
    server, separator, tool = name.partition(SEPARATOR)
    if not separator:
        raise ValueError(f"{name!r} has no {SEPARATOR!r}, so it names no server")
    return server, tool


def digest(text: str) -> str:
    """Eight characters that stand for the text, the same in every run."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:8]


def cleaned(text: str, limit: int) -> str:
    """A legal stand-in. Cleaning can make two names equal, so the original's digest goes on the end."""
    ending = "-" + digest(text)
    readable = re.sub(r"[^a-zA-Z0-9-]+", "_", text).strip("_") or "x"
    return readable[: limit - len(ending)] + ending


def tool_half(tool: str, limit: int) -> str:
    """The tool's own name if the API would take it, and a stand-in if not."""
    if re.fullmatch(r"[a-zA-Z0-9_-]+", tool) and len(tool) <= limit:
        return tool
    return cleaned(tool, limit)


def server_half(server_id: str) -> str:
    """Like `tool_half`, but the first `__` of the joined name must be the one that we put there."""
    if SEPARATOR in server_id or server_id.endswith("_"):
        return cleaned(server_id, MAX_SERVER_HALF)
    return tool_half(server_id, MAX_SERVER_HALF)


def offered_name(server_id: str, tool: str) -> str:
    """The name that a model sees. It depends on these two strings and on nothing else."""
    server = server_half(server_id)
    return join_name(server, tool_half(tool, MAX_NAME - len(server) - len(SEPARATOR)))
