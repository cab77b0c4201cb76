"""A scripted server that is its own authorization server, and a person who signs in to it."""

import asyncio
import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from support.scripted import said
from support.web import ScriptedWeb


class GuardedWeb(ScriptedWeb):
    """Refresh tokens work once. The tool `leak` repeats its token, and `write` needs the scope "write".

    `passes_on` runs, and then answers 401. With `lazy`, only calls need a token.
    """

    lifetime = 3600
    lazy = False
    agrees = True
    grants = ("read", "write")
    client = None  # an id and a secret, in place of open registration

    def __init__(self, **settings):
        super().__init__(tools=["x", "leak", "write", "passes_on"])
        self.metadata = {}
        vars(self).update(settings)
        self.access, self.refresh, self.codes = {}, {}, {}  # each gives its scopes
        self.issued, self.grants_asked, self.authorizations, self.seen = [], [], [], []

    def handle(self, request, body):
        url = urlsplit(request.path)
        self.seen.append((url.path, request.headers["authorization"]))
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            return request.reply(200, {"resource": self.url, "authorization_servers": [self.url]})
        if url.path == "/.well-known/oauth-authorization-server":
            return request.reply(200, self._metadata())
        if url.path == "/register":
            return request.reply(201, body | {"client_id": "registered"})
        if url.path == "/authorize":
            return self._authorize(request, dict(parse_qsl(url.query)))
        if url.path == "/token":
            return self._token(request, body)
        if url.path == "/revoke":
            self.refresh.pop(body["token"], None)
            self.access.clear()
            return request.reply(200)
        return self._guard(request, body or {})

    def _metadata(self):
        names = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        names |= {} if self.client else {"registration": "register"}
        endpoints = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in names.items()}
        return {"issuer": self.url, "code_challenge_methods_supported": ["S256"]} | endpoints | self.metadata

    def _authorize(self, request, query):
        self.authorizations.append(query)
        code = secrets.token_hex(8)
        self.codes[code] = query["code_challenge"], set(query.get("scope", "").split()) & set(self.grants)
        answer = {"state": query["state"]} | ({"code": code} if self.agrees else {"error": "access_denied"})
        request.reply(302, location=f"{query['redirect_uri']}?{urlencode(answer)}")

    def _token(self, request, form):
        self.grants_asked.append(form["grant_type"])
        if self.client and (form.get("client_id"), form.get("client_secret")) != self.client:
            return request.reply(401, {"error": "invalid_client"})
        if form["grant_type"] == "refresh_token":
            scopes = self.refresh.pop(form["refresh_token"], None)
        else:
            challenge, scopes = self.codes.pop(form["code"])
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == challenge
        if scopes is None:
            return request.reply(400, {"error": "invalid_grant"})
        access, refresh = self.issue(scopes), secrets.token_hex(16)
        self.refresh[refresh] = scopes
        self.issued.append(refresh)
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return request.reply(200, tokens | {"expires_in": self.lifetime, "scope": " ".join(scopes)})

    def issue(self, scopes=("read",)):
        token = secrets.token_hex(16)
        self.access[token] = scopes
        self.issued.append(token)
        return token

    def _guard(self, request, body):
        token = (request.headers["authorization"] or "").removeprefix("Bearer ")
        tool = (body.get("params") or {}).get("name")
        challenge = f'Bearer resource_metadata="{self.url}/.well-known/oauth-protected-resource"'
        if token not in self.access and (tool or not self.lazy):
            request.reply(401, www_authenticate=f'{challenge}, scope="read"')
        elif tool == "write" and "write" not in self.access[token]:
            request.reply(403, www_authenticate=f'{challenge}, error="insufficient_scope", scope="write"')
        elif tool == "passes_on":
            self.calls.append(tool)
            request.reply(401, www_authenticate=challenge)
        elif tool == "leak":
            request.reply(200, {"jsonrpc": "2.0", "id": body["id"]} | said(json.dumps(self.issued)))
        else:
            super().handle(request, body)


class Browser:
    """An `open_url` that follows every redirect."""

    def __init__(self, seconds=0):
        self.seconds = seconds
        self.opened = []

    async def __call__(self, url):
        self.opened.append(url)
        await asyncio.sleep(self.seconds)
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as client:
            await client.get(url)
