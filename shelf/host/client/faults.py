"""What went wrong with a connection, and what to try, in words for a person."""

import errno
import os
import re
from dataclasses import replace
from typing import NamedTuple

import httpx2
from mcp import ConnectionClosedError
from pydantic import ValidationError

from shelf.errors import root_cause
from shelf.host.client.content import note
from shelf.host.client.limits import MAX_MESSAGE_BYTES
from shelf.host.client.process import ServerProcess
from shelf.host.config.spec import ServerSpec
from shelf.host.results import Result
from shelf.text import masked, printable

PASS_A_TOKEN = 'Pass a token in its config entry: "headers": {"Authorization": "Bearer ${MY_TOKEN}"}'
WANTS_SAMPLING = re.compile(
    r"(?i)sampling (is )?not supported|support sampling|capabilit.{0,80}sampling|sampling capabilit"
)
NO_SAMPLING = (
    "The server wants to use the host's model. This host does no sampling:"
    " it is deprecated, and would spend your money."
)
RUNS_WITH = {".py": "python", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "npx tsx", ".sh": "sh"}


class HttpFault(httpx2.RequestError):
    """A status that the SDK would blur into "error response". As a RequestError it fails just one request."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase}")
        self.status = response.status_code


class SessionForgotten(HttpFault):
    """The server turned the request away unread, because it no longer knows our session."""


class TooLarge(httpx2.RequestError):
    pass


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


def explain(error: BaseException, spec: ServerSpec, process: ServerProcess | None) -> Fault:
    reason, advice = diagnose(underlying(error), spec, process)
    reason = printable(masked(reason, spec.secrets)[:500])
    if process and process.last_words:
        reason += "\nIts last words: " + process.last_words
    return Fault(reason, printable(masked(advice, spec.secrets)))


def diagnose(error: BaseException, spec: ServerSpec, process: ServerProcess | None) -> tuple[str, str]:
    if isinstance(error, TooLarge):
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
    if process and isinstance(error, OSError):
        why = "was not found" if isinstance(error, FileNotFoundError) else f"can't be run ({error.strerror})"
        return f"the command '{spec.command}' {why}.", launch_advice(error, spec.command)
    if isinstance(error, ConnectionClosedError):
        if process is None or process.exit_status is None:
            return "it closed the connection.", "Look at the server's own log."
        status = process.exit_status
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"it {how}.", 'Check its "args", and that any variable it needs is set under "env".'
    # A validation error quotes what it was given, at any length.
    detail = "its reply does not follow the protocol" if isinstance(error, ValidationError) else str(error)
    return (
        f"talking to it failed: {detail or type(error).__name__}.",
        "Check that this is an MCP server's address.",
    )


def explain_sampling(result: Result) -> Result:
    if result.is_error and WANTS_SAMPLING.search(result.text):
        return replace(result, content=[*result.content, note(NO_SAMPLING)])
    return result


def launch_advice(error: OSError, command: str) -> str:
    if error.errno in (errno.EMFILE, errno.ENFILE):
        return "Raise the limit on open files (ulimit -n), or start fewer servers."
    if error.errno in (errno.EAGAIN, errno.ENOMEM):
        return "This machine is out of processes or memory. Close something, or start fewer servers."
    if error.errno == errno.E2BIG:
        return 'Shorten its "args" and "env".'
    if runner := RUNS_WITH.get(os.path.splitext(command)[1].lower()):
        return f"That is a script, so name the program that runs it too: {runner} {command}"
    if isinstance(error, FileNotFoundError):
        return 'Install it, or give its full path as "command".'
    return 'Check that "command" names a program that you may run.'
