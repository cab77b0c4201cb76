"""What one server's requests are authorized with. Every connection to that server shares it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shelf.host.config.spec import ServerSpec
from shelf.host.questions import OpenUrl
from shelf.host.secrets import Secrets
from shelf.host.tokens import same_server
from shelf.paths import data_home, digest

if TYPE_CHECKING:
    from httpx2 import Response

    from shelf.host.client.faults import Unauthorized
    from shelf.host.client.sign_in import SignIn


class Authorizer:
    """Tells `secrets` of each token that it comes across."""

    def __init__(
        self,
        spec: ServerSpec,
        secrets: Secrets,
        open_url: OpenUrl | None = None,
        token_folder: str | os.PathLike[str] | None = None,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.spec, self.secrets = spec, secrets
        self._remember(spec)
        self._open_url = open_url
        self._token_folder = Path(token_folder).expanduser().absolute() if token_folder else None
        self._on_change = on_change
        self._sign_in: SignIn | None = None
        self._asked_for: set[object] = set()
        self._token: str | None = None  # from the sign-in, as it went with the latest request
        self.refusal: Response | None = None  # the latest that calls for a sign-in, until the token changes

    @property
    def folder(self) -> Path:
        """Where its tokens are kept. Another id or another URL gets another folder."""
        name = digest(ascii((self.spec.id, self.spec.url)).encode())
        self._token_folder = self._token_folder or data_home() / "sign-ins"
        return self._token_folder / name

    @property
    def sign_in(self) -> "SignIn":
        from shelf.host.client.sign_in import SignIn  # most servers never need the SDK's OAuth

        self._sign_in = self._sign_in or SignIn(self.spec, self.folder, self.secrets)
        return self._sign_in

    @property
    def _has_signed_in(self) -> bool:
        return self.spec.oauth is not None and os.path.isdir(self.folder)

    @property
    def is_signed_in(self) -> bool:
        return self._token is not None

    async def forget(self) -> bool:
        """Delete the tokens. True if the authorization server has revoked them too."""
        is_revoked = self._has_signed_in and await self.sign_in.forget()
        self._sign_in = self._token = None
        return is_revoked

    async def headers(self, refusal: "Response | None" = None) -> Mapping[str, str]:
        """The headers for a request. After a `refusal`, they are renewed if that can be done unattended."""
        if refusal is not None:
            self.reread()
        token = await self.sign_in.access_token(refusal) if self._has_signed_in else None
        if token != self._token:
            self._token, self.refusal = token, None
            self._on_change()
        return {**self.spec.headers, "Authorization": f"Bearer {token}"} if token else self.spec.headers

    async def ask_person(self, refusal: "Unauthorized", once_for: object) -> bool:
        """Whether they have signed in. Call it with no deadline running: their time is not the server's."""
        if self.spec.oauth is None or refusal.is_renewed:
            return False
        if self._open_url is None:
            self.refusal = refusal.response
            self._on_change()
            return False
        if once_for in self._asked_for:
            refusal.sign_in_failure = "the new token does not allow this either"
            return False
        self._asked_for.add(once_for)
        refusal.sign_in_failure = await self.sign_in.ask(self._open_url, refusal.response)
        return refusal.sign_in_failure is None

    async def snapshot(self) -> object:
        """Differs once there is something new to try, such as after `shelf login`. It asks no server."""
        spec = self.reread()
        return spec.url, spec.headers, await self.sign_in.stored_token() if self._has_signed_in else None

    def reread(self) -> ServerSpec:
        """The spec with what its `${file:PATH}` and `envFile` hold now."""
        old = self.spec
        new = old.read_again() if old.read_again else None
        # A file may be half written. And approvals were given for this server, not for one that it names now.
        if new and not new.problem and is_for_same_server(new, old):
            self._remember(new)
            if (new.url, new.oauth) != (old.url, old.oauth):
                self._sign_in = None
            # Only the parts in which a token can travel. What was added since, as by the gateway, stays.
            env, headers = {**old.env, **new.env}, {**old.headers, **new.headers}
            self.spec = replace(old, args=new.args, env=env, url=new.url, headers=headers, oauth=new.oauth)
        return self.spec

    def _remember(self, spec: ServerSpec) -> None:
        self.secrets.add(f"a secret from the config of {spec.id}", spec.secrets)


def is_for_same_server(fresh: ServerSpec, spec: ServerSpec) -> bool:
    if spec.url:
        return bool(fresh.url) and same_server(fresh.url, spec.url)
    return (fresh.command, fresh.cwd) == (spec.command, spec.cwd)
