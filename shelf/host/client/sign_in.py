"""OAuth for one server. The SDK takes the protocol's steps and stores the tokens; the host decides when."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import httpx2
from mcp.client import oauth

from shelf.errors import ShelfError
from shelf.host.client.faults import TokenUnavailable
from shelf.host.client.sdk_internals import quiet_logs
from shelf.host.config.spec import OAuth, ServerSpec
from shelf.host.questions import OpenUrl
from shelf.host.secrets import Secret, Secrets
from shelf.ports import is_loopback

SIGN_IN_SECONDS = 300.0
# The SDK's own words for these are about its Python arguments.
REASONS = {
    "access_denied": "it was declined",
    "expired": "it was not finished in time",
    "insecure_server_url": "a token is sent only over https://, or to this machine",
    "resource_mismatch": "the server asks for a token that is meant for another address",
    "issuer_not_listed": 'the server no longer uses the authorization server that its "clientId" is for.'
    " If you expected that, sign out first",
    "store_failed": "the stored tokens can't be read or written. Sign out, to start afresh",
    "unsupported_version": "the stored tokens are from a newer One Shelf. Upgrade, or sign out",
}


class SignIn:
    def __init__(self, spec: ServerSpec, folder: Path, secrets: Secrets) -> None:
        self._url, self._options = spec.url, spec.oauth or OAuth()
        self._folder = folder
        self._secrets, self._owner = secrets, f"a token for {spec.id}"
        # An SQLite file that only its owner can read. It also keeps two hosts from refreshing at once.
        self._store = oauth.FileOAuthStore(folder, encryption_key=None)
        self._unconfigured = self._user_auth(None)
        self._auth = self._user_auth(self._settings)
        self._issuer: str | None = None
        self._one_at_a_time = asyncio.Lock()
        self._tries = 0
        self._failure: str | None = None  # of the latest try

    def _user_auth(self, settings: oauth.ServerSettingsLookup | None) -> oauth.UserAuth:
        app = oauth.OAuthApp(
            "One Shelf",
            store=self._store,
            client_metadata_url=self._options.client_metadata_url,
            server_settings=settings,
            http_client_factory=http_client,
        )
        return app.auth(self._url, user_id="local")

    async def _settings(self, context: oauth.AuthContext) -> oauth.ServerSettings:
        options, client = self._options, None
        if options.client_id:
            # A config names no issuer. The first one is kept, so that a server can't redirect the secret.
            tokens = await self._unconfigured.get_tokens()
            if issuer := tokens.authorization_server.issuer if tokens else self._issuer:
                client = oauth.RegisteredClient(
                    issuer=issuer, client_id=options.client_id, client_secret=options.client_secret
                )
        return oauth.ServerSettings(
            client=client,
            scopes=options.scopes,
            redirect_uri=options.redirect_uri,
            allow_fixed_redirect_uri=options.redirect_uri is not None,
        )

    async def _tokens(self) -> oauth.Tokens | None:
        if tokens := await self._unconfigured.get_tokens():
            client_secret = tokens.client.client_secret if tokens.client else None
            found = filter(None, (tokens.access_token, tokens.refresh_token, client_secret))
            self._secrets.add(self._owner, map(Secret, found))
        return tokens

    async def stored_token(self) -> str | None:
        with suppress(oauth.OAuthError):
            tokens = await self._tokens()
            return tokens.access_token if tokens else None
        return None

    async def access_token(self, refusal: httpx2.Response | None = None) -> str | None:
        """The token to send. It is refreshed first if it is about to expire, or is the one in `refusal`."""
        try:
            tokens = await self._tokens()
            if tokens and (refusal is not None or tokens.expires_soon):
                sent = "" if refusal is None else refusal.request.headers.get("authorization", "")
                # Failing that, the old one is sent: without any, the call might run as somebody anonymous.
                with suppress(oauth.AuthorizationRequiredError):
                    await self._auth.get_access_token(
                        rejected_token=sent.removeprefix("Bearer "), challenge=self._challenge(refusal)
                    )
                tokens = await self._tokens()
        except oauth.OAuthError as error:
            raise TokenUnavailable(in_words(error)) from None
        return tokens.access_token if tokens else None

    def _challenge(self, refusal: httpx2.Response | None) -> oauth.Challenge | None:
        return None if refusal is None else oauth.Challenge.from_response(refusal, self._url)

    async def ask(
        self, open_url: OpenUrl, refusal: httpx2.Response | None = None, more_scopes: Sequence[str] = ()
    ) -> str | None:
        """Have the person sign in. Returns why that failed, if it did. Those who ask meanwhile share it."""
        challenge = self._challenge(refusal)
        if more_scopes:
            wanted = {"error": "insufficient_scope", "scope": " ".join(more_scopes)}
            challenge = oauth.Challenge(server_url=self._url, params=wanted)
        tries = self._tries
        async with self._one_at_a_time:
            if tries == self._tries:
                try:
                    await self._authorize(open_url, challenge)
                    self._failure = None
                except oauth.OAuthError as error:
                    self._failure = self._secrets.mask_error(in_words(error))
                self._tries += 1
            return self._failure

    async def _authorize(self, open_url: OpenUrl, challenge: oauth.Challenge | None) -> None:
        with quiet_logs():
            if self._options.client_id and not await self._tokens():
                context = oauth.StepContext(
                    server_url=self._url, challenge=challenge, http_client_factory=http_client
                )
                self._issuer = (await oauth.OAuthSteps().discover(context)).authorization_server.issuer
            # The SDK refuses a sign-in page that is not https://, or http:// on this machine.
            await oauth.authorize_in_browser(
                self._auth, challenge, open_url=open_url, timeout=SIGN_IN_SECONDS
            )
            await self._tokens()

    async def forget(self) -> bool:
        """Delete the tokens. True if the authorization server has revoked them too."""
        is_revoked = False
        with quiet_logs(), suppress(oauth.OAuthError):  # a damaged store is deleted all the same
            is_revoked = await self._auth.delete_tokens()
        try:
            shutil.rmtree(self._folder)
        except OSError as error:
            raise ShelfError(f"Can't delete {self._folder}: {error.strerror}.") from None
        return is_revoked


class DirectToLoopback(httpx2.AsyncBaseTransport):
    """The SDK makes its client before it knows the URL, so the choice of a proxy waits for the request."""

    def __init__(self) -> None:
        self._clients = AsyncExitStack()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        direct = httpx2.AsyncHTTPTransport() if is_loopback(str(request.url)) else None
        client = await self._clients.enter_async_context(httpx2.AsyncClient(transport=direct))
        return await client.send(request, stream=True)

    async def aclose(self) -> None:
        await self._clients.aclose()


def http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=DirectToLoopback())


def in_words(error: oauth.OAuthError) -> str:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return f'{error.issuer} needs a client that is registered by hand. Give its "clientId" under "oauth"'
    return REASONS.get(error.reason, str(error))
