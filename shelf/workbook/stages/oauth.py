"""A server that wants a sign-in, and the browser that gives it.

The SDKs' authorization servers take longer to import than a stage takes to run, and can't be made to lie.
"""

import base64
import hashlib
import json
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import parse_qsl, urlencode, urlsplit

from shelf.host.tool import Json
from shelf.ports import listen
from shelf.practice.endpoint import Response, json_response
from shelf.workbook.local_server import LocalServer, Request
from shelf.workbook.stages.servers import FakeServer
from shelf.workbook.stages.steps import expect_request, require
from shelf.workbook.stages.trial import POLL_SECONDS, Failure, Trial

LOOPBACK_NAMES = "127.0.0.1", "localhost"
ADDRESS = re.compile(r"""http://(?:127\.0\.0\.1|localhost):\d+/[^\s"'<>]*[\w/=%-]""")


class Remote(LocalServer):
    """A server on an origin of its own, which is also its authorization server."""

    def __init__(self, trial: Trial, *, is_open: bool = False, document: str = "", iss: str = "") -> None:
        self.mcp, self.note = FakeServer(over_http=True), trial.note
        super().__init__(listen(0, "the grader"), lambda _, body: self.mcp.respond("mcp", body, self.note))
        trial.cleanup.enter_context(self)
        self.is_open, self.document, self.iss = is_open, document, iss or self.url
        self.resource = f"{self.url}/mcp"
        self.mcp.settings = {"url": self.resource}
        self.mcp.settings |= {"oauth": {"clientMetadataUrl": document}} if document else {}
        self.token: str | None = None  # the one access token that it takes now
        self.issued: list[str] = []
        self.received: set[str] = set()  # each Authorization header
        self.sign_ins: dict[str, Json] = {}  # by code
        self.fault = ""  # the first request that OAuth forbids
        self._client_id, self._refresh_token = document, secrets.token_hex(16)

    def answer(self, request: Request) -> tuple[Response, dict[str, str]]:
        path, _, query = request.path.partition("?")
        self.received.add(bearer := request.headers.get("Authorization", ""))
        if path == "/mcp" and (self.is_open or (self.token and bearer.split()[1:] == [self.token])):
            return super().answer(request)
        self.note(f"host -> {self.mcp.id}", f"{request.method} {path}{': 401' if path == '/mcp' else ''}")
        if path == "/mcp":
            challenge = f'Bearer resource_metadata="{self.url}/.well-known/oauth-protected-resource/mcp"'
            return json_response({"error": "invalid_token"}, 401), {"WWW-Authenticate": challenge}
        try:
            if path == "/oauth/consent":
                return (302, "text/plain", b""), {"Location": self._authorize(dict(parse_qsl(query)))}
            if path == "/oauth/clients":
                return json_response(self._register(dict(json.loads(request.content))), 201), {}
            if path == "/oauth/tokens":
                return json_response(self._issue(dict(parse_qsl(request.content.decode())))), {}
        except (Failure, ValueError, TypeError) as error:
            self.fault = self.fault or f"{self.mcp.id} refused {request.method} {path}: {error}."
            return json_response({"error": "invalid_grant", "error_description": str(error)}, 400), {}
        metadata = None if self.is_open else self._metadata(path)
        return json_response(metadata or {}, 200 if metadata else 404), {}

    def _metadata(self, path: str) -> Json | None:
        if path.startswith("/.well-known/oauth-protected-resource"):
            return {"resource": self.resource, "authorization_servers": [self.url]}
        if path != "/.well-known/oauth-authorization-server":
            return None
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/oauth/consent",
            "registration_endpoint": f"{self.url}/oauth/clients",
            "token_endpoint": f"{self.url}/oauth/tokens",
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }

    def _register(self, client: Json) -> Json:
        require(not self.document, "its entry has a clientMetadataUrl, which goes before registering")
        require(client.get("application_type") == "native", 'application_type must be "native"')
        self._client_id = self._client_id or secrets.token_hex(8)
        return client | {"client_id": self._client_id, "token_endpoint_auth_method": "none"}

    def _authorize(self, asked: Json) -> str:
        """The person agrees at once. Gives the address that their browser is sent back to."""
        self._check_client(asked)
        require(asked.get("code_challenge_method") == "S256", "PKCE is required, with S256")
        require(urlsplit(asked.get("redirect_uri", "")).hostname in LOOPBACK_NAMES, "redirect to loopback")
        # The same page gives the same code, so a reload is no new sign-in.
        code = hashlib.sha256(json.dumps([self.url, asked]).encode()).hexdigest()
        self.sign_ins[code] = asked
        answer = {"code": code, "iss": self.iss} | ({"state": asked["state"]} if "state" in asked else {})
        return f"{asked['redirect_uri']}?{urlencode(answer)}"

    def _issue(self, form: Json) -> Json:
        if form.get("grant_type") == "refresh_token":
            require(form.get("refresh_token") == self._refresh_token, "each refresh token works only once")
        else:
            asked = self.sign_ins.get(form.get("code", ""), {})
            digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            require(challenge == asked.get("code_challenge"), "the code and its code_verifier do not match")
            require(self.iss == self.url, "the code came with another server's `iss`, and was used anyway")
            self._check_client(form)
        self.token, self._refresh_token = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += [self.token, self._refresh_token]
        tokens = {"access_token": self.token, "refresh_token": self._refresh_token}
        return tokens | {"token_type": "Bearer", "expires_in": 3600}

    def _check_client(self, given: Json) -> None:
        require(self._client_id and given.get("client_id") == self._client_id, "that client_id is unknown")
        require(given.get("resource") == self.resource, "`resource` must be the server's URL")


@contextmanager
def signed_in(trial: Trial, *remotes: Remote) -> Iterator[None]:
    """Run the program on these, up to its first request. A broken rule of OAuth is reported first."""
    trial.start(*(remote.mcp for remote in remotes))
    for remote in remotes:
        trial.serve(remote)
    threading.Thread(target=browse, args=(trial, remotes), daemon=True).start()
    try:
        if not trial.wait_for(lambda: any(remote.fault for remote in remotes)):
            expect_request(trial, "signing in, by a page whose address it prints, and asking the model")
        for remote in (remote for remote in remotes if not remote.is_open and remote.iss == remote.url):
            require(remote.token, f"{remote.mcp.id} answered 401, and the program did not sign in to it.")
        yield
    finally:
        for remote in remotes:
            require(not remote.fault, remote.fault)


def browse(trial: Trial, remotes: tuple[Remote, ...]) -> None:
    """Open each loopback address that the program prints, but for those that no person would."""
    seen, ours = set[str](), tuple(f"{remote.url}/" for remote in remotes)
    while not trial.over.wait(POLL_SECONDS):
        if new := set(ADDRESS.findall(trial.program.output)) - seen:
            trial.program.wait(0.05)  # a person is never there before the program listens
        for address in new.intersection(ADDRESS.findall(trial.program.output)):  # and not half printed
            seen.add(address)
            path, is_remote = urlsplit(address).path, address.startswith(ours)
            is_own_page = not is_remote and "callback" not in path  # which sends the browser on
            if is_own_page or (is_remote and path == "/oauth/consent"):
                visit(address)


def visit(address: str, redirects: int = 5) -> None:
    parts = urlsplit(address)
    if redirects and parts.hostname in LOOPBACK_NAMES:
        # The program stops listening once it has its answer.
        with suppress(OSError, HTTPException), closing(HTTPConnection(parts.netloc, timeout=10)) as page:
            page.request("GET", f"{parts.path or '/'}?{parts.query}".rstrip("?"))
            visit(page.getresponse().getheader("Location", ""), redirects - 1)
