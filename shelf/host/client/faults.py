"""What went wrong with a connection, and what to try, in words for a person."""

import errno
import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import httpx2
from mcp import ConnectionClosedError
from pydantic import ValidationError

from shelf.errors import root_cause
from shelf.host.client.process import ServerProcess
from shelf.host.config.spec import Era, ServerSpec
from shelf.host.results import Result
from shelf.host.secrets import Secrets
from shelf.host.tokens import Refused
from shelf.text import printable, shelf_command

MAX_MESSAGE_BYTES = 64 * 2**20
PASS_A_TOKEN = 'Pass a token in its config entry: "headers": {"Authorization": "Bearer ${MY_TOKEN}"}'
WANTS_SAMPLING = re.compile(
    r"(?i)sampling (is )?not supported|support sampling|capabilit.{0,80}sampling|sampling capabilit"
)
NO_SAMPLING = (
    "The server wants to use the host's model. This host does no sampling:"
    " it is deprecated, and would spend your money."
)
# How fastmcp and mcp say that a tool's way of asking a question doesn't fit the connection.
NEEDS_ERA = {
    "newer": re.compile(r"returned an InputRequiredResult|Handler returned an invalid result"),
    "older": re.compile(r"server-initiated requests is unavailable on|has no back-channel"),
}
RUNS_WITH = {".py": "python", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "npx tsx", ".sh": "sh"}


class HttpFault(httpx2.RequestError):
    """A status that the SDK would blur into "error response". As a RequestError it fails just one request."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase}")
        self.status, self.response = response.status_code, response


class SessionForgotten(HttpFault):
    """The server turned the request away unread, because it no longer knows our session."""


class Unauthorized(HttpFault):
    """A 401, or a 403 that asks for more scopes. Signing in could mend it."""

    def __init__(self, response: httpx2.Response, refused: Refused = "this request") -> None:
        super().__init__(response)
        self.method = rpc_method(response.request)
        self.is_unread = refused == "everything"  # turned away as every request with these credentials is
        self.may_have_run = refused == "unknown"
        self.is_renewed = False
        self.sign_in_failure: str | None = None


class TokenUnavailable(httpx2.RequestError):
    """The stored token can't be read or refreshed just now, so the request was not made."""


class TooLarge(httpx2.RequestError):
    pass


class Fault(NamedTuple):
    reason: str
    advice: str


def rpc_method(request: httpx2.Request) -> str:
    return str(json.loads(request.content).get("method", "")) if request.method == "POST" else ""


def underlying(error: BaseException) -> BaseException:
    """The network error behind a closed connection, if there was one."""
    error = root_cause(error)
    return error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error


def http_status(error: BaseException) -> int | None:
    error = underlying(error)
    return error.status if isinstance(error, HttpFault) else None


def is_refusal(error: BaseException) -> bool:
    return http_status(error) in (401, 403)


def missing_scopes(response: httpx2.Response) -> list[str] | None:
    """The scopes that a 403 asks for. None if it is not about scopes."""
    if response.status_code != 403:
        return None
    from mcp.client.oauth import Challenge

    challenge = Challenge.from_response(response, str(response.url))
    return list(challenge.scopes) if challenge else None


def never_arrived(error: BaseException) -> bool:
    """True only where the server can't have seen the request, which makes it safe to send again."""
    error = underlying(error)
    if isinstance(error, httpx2.ConnectError | TokenUnavailable):
        return error.request.method == "POST"  # a GET only resumes the reply to a request that did arrive
    return isinstance(error, SessionForgotten) or (isinstance(error, Unauthorized) and error.is_unread)


def explain(error: BaseException, spec: ServerSpec, process: ServerProcess | None, secrets: Secrets) -> Fault:
    reason, advice = secrets.mask_error(list(diagnose(underlying(error), spec, process)))
    reason = reason[:800]  # only now, or the cut could leave half a secret
    if type(fault := underlying(error)) is HttpFault and fault.response.text.strip():
        reason += "\nIt said: " + " ".join(secrets.mask_error(fault.response.text)[:300].split())
    if process and (last_words := process.last_words(secrets)):
        reason += "\nIts last words: " + last_words
    return Fault(printable(reason), printable(advice))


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
    if isinstance(error, Unauthorized) and error.may_have_run:
        reason = "it answered HTTP 401 to this call alone."
        if spec.oauth and spec.command_options:
            reason += f" If that goes on, sign in afresh. {how_to_sign_in(spec)}"
        return reason, "Look at the server's own log."
    if isinstance(error, Unauthorized) and spec.oauth:
        return sign_in_needed(error, spec)
    if isinstance(error, TokenUnavailable):
        return f"its token can't be had: {error}.", f"If that lasts, sign in afresh. {how_to_sign_in(spec)}"
    if (status := http_status(error)) in (401, 403):
        if "authorization" in map(str.lower, spec.headers):
            return (
                f"it refused the token in its config entry, with HTTP {status}.",
                "The token may have expired. Replace it, or take the Authorization header out and sign in.",
            )
        return (
            f"it refused us with HTTP {status}. {PASS_A_TOKEN}",
            "If you do pass one, or have signed in, check that the account may use this server.",
        )
    if status:
        return f"it answered HTTP {status}.", "Check the URL; most end in /mcp, and older ones in /sse."
    if isinstance(error, httpx2.RequestError):
        where = httpx2.URL(spec.url).netloc.decode("ascii")
        return (
            f"{where} can't be reached: {str(error) or type(error).__name__}.",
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


def sign_in_needed(refusal: Unauthorized, spec: ServerSpec) -> tuple[str, str]:
    """The command is in the reason, which is all that a model is told."""
    scopes = missing_scopes(refusal.response)
    if refusal.sign_in_failure:
        reason = f"it needs a sign-in, which failed: {refusal.sign_in_failure}."
    elif scopes is not None:
        reason = f"it needs a sign-in that allows more (HTTP 403). {how_to_sign_in(spec, scopes)}"
    else:
        again = "a new" if "authorization" in refusal.response.request.headers else "a"
        reason = f"it needs {again} sign-in (HTTP 401). {how_to_sign_in(spec)}"
    if "resource_metadata" not in refusal.response.headers.get("www-authenticate", ""):
        reason += f"\nIt may have no sign-in page. {PASS_A_TOKEN}"
    if refusal.sign_in_failure:
        return reason, how_to_sign_in(spec, scopes or ()) if spec.command_options else "Try it again."
    return reason, "A sign-in is stored, and renewed for as long as the server allows."


def how_to_sign_in(spec: ServerSpec, scopes: Sequence[str] = ()) -> str:
    if not spec.command_options:
        return "Give Host.from_config an open_url, or put the entry in a file for `shelf login`."
    # The server chose these words, and no quoting is safe in every shell.
    more = [f"--scope={scope}" for scope in scopes if re.fullmatch(r"[\w.:/-]+", scope, re.ASCII)]
    return "Run: " + shelf_command("login", spec.id, *spec.command_options, *more)


def with_advice(result: Result, era: Era, *, is_relayed: bool) -> Result:
    """An error result, with its cure if the error is one that the SDKs give for something the host lacks."""
    other: Era = "newer" if era == "older" else "older"
    if NEEDS_ERA[other].search(result.text):
        return result.with_note(f"This tool may need the {other} protocol. {how_to_set(other)}")
    return result.with_note(NO_SAMPLING) if WANTS_SAMPLING.search(result.text) and not is_relayed else result


def how_to_set(era: Era) -> str:
    return f'To use that, set "protocol": "{era}" in the server\'s config entry.'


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
