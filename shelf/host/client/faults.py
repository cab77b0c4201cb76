"""What went wrong with a connection, and what to try, in words for a person."""

from typing import NamedTuple

import httpx2
from mcp import ConnectionClosedError
from pydantic import ValidationError

from shelf.errors import root_cause
from shelf.host.client.limits import MAX_MESSAGE_BYTES
from shelf.host.client.remote import HttpFault, SessionForgotten, TooLarge
from shelf.host.client.stdio import Child
from shelf.host.config.spec import ServerSpec
from shelf.text import masked, printable

PASS_A_TOKEN = 'Pass a token in its config entry: "headers": {"Authorization": "Bearer ${MY_TOKEN}"}'


class Fault(NamedTuple):
    reason: str
    advice: str


def underlying(error: BaseException) -> BaseException:
    """The network error behind a closed connection, if there was one."""
    error = root_cause(error)
    return error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error


def http_status(error: BaseException) -> int | None:
    error = underlying(error)
    return error.status if isinstance(error, HttpFault) else None


def never_arrived(error: BaseException) -> bool:
    """True only where the server can't have seen the request, which makes it safe to send again."""
    error = underlying(error)
    if isinstance(error, httpx2.ConnectError):
        return error.request.method == "POST"  # a GET only resumes the reply to a request that did arrive
    return isinstance(error, SessionForgotten)


def explain(error: BaseException, spec: ServerSpec, child: Child | None) -> Fault:
    reason, advice = diagnose(underlying(error), spec, child)
    reason = printable(masked(reason, spec.secrets)[:500])
    if child and child.last_words:
        reason += "\nIts last words: " + child.last_words
    return Fault(reason, advice)


def diagnose(error: BaseException, spec: ServerSpec, child: Child | None) -> tuple[str, str]:
    if isinstance(error, TooLarge) or (child and child.flooded):
        return (
            f"it sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB.",
            "Ask it for less at a time.",
        )
    if isinstance(error, TimeoutError):
        return (
            f"it did not answer within {spec.connect_timeout:g} s.",
            'If it is only slow to start, raise "connectTimeout" in its config entry.',
        )
    if (status := http_status(error)) in (401, 403):
        return (
            f"it refused us with HTTP {status}. {PASS_A_TOKEN}",
            "If you do pass one, check that it is valid.",
        )
    if status:
        return f"it answered HTTP {status}.", "Check the URL; most end in /mcp, and older ones in /sse."
    if isinstance(error, httpx2.RequestError):
        where = httpx2.URL(spec.url).netloc.decode("ascii")
        return (
            f"{where} can't be reached: {error or type(error).__name__}.",
            "Check that the server is running.",
        )
    if child and isinstance(error, OSError):
        why = "was not found" if isinstance(error, FileNotFoundError) else f"can't be run ({error.strerror})"
        return f"the command '{spec.command}' {why}.", 'Install it, or give its full path as "command".'
    if isinstance(error, ConnectionClosedError):
        if child is None or child.exit_status is None:
            return "it closed the connection.", "Look at the server's own log."
        status = child.exit_status
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"it {how}.", 'Check its "args", and that any variable it needs is set under "env".'
    # A validation error quotes what it was given, at any length.
    detail = "its reply does not follow the protocol" if isinstance(error, ValidationError) else str(error)
    return (
        f"talking to it failed: {detail or type(error).__name__}.",
        "Check that this is an MCP server's address.",
    )
