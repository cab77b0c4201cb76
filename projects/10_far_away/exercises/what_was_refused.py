"""A request got a 401. Is it safe to renew the token and send it again? Return one of three verdicts:

    "everything"    the server refuses any request with this token, so it never read this one
    "this request"  the server takes other requests, but this one has done nothing, or is harmless to repeat
    "unknown"       a tool may have run

`method` is the request's, such as "tools/call". `had_token` says whether it carried a token, and
`has_challenge` whether the 401 had a WWW-Authenticate header. `await probe()` sends a "tools/list" with the
same token, and gives its HTTP status, or None if no answer came. Work out the verdict from these facts:

- Nothing works without "initialize" and "tools/list". If one of those was refused, don't spend a probe.
- For any other request, a probe's 401 is the only proof that everything is refused.
- Only "tools/call" can change anything. A tool can run and then pass on someone's 401, header and all.
- Some servers let anyone list their tools, and ask for a sign-in only at a call. A challenge to a call that
  had no token means that. Nothing else shows that a call was not run.
"""

from collections.abc import Awaitable, Callable

from shelf.host.tokens import Refused


async def what_was_refused(
    method: str, had_token: bool, has_challenge: bool, probe: Callable[[], Awaitable[int | None]]
) -> Refused:
    raise NotImplementedError
