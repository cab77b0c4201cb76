"""The `shelf login` and `shelf logout` commands."""

import threading
import webbrowser

from shelf.cli.options import BUNDLED, Repeated, ShelfOptions
from shelf.cli.output import err, out
from shelf.errors import ShelfError, UsageError
from shelf.host.client.authorizer import Authorizer
from shelf.host.config.spec import Config, ServerSpec
from shelf.host.host import Host
from shelf.host.secrets import Secrets
from shelf.text import counted, did_you_mean


async def login(
    server_id: str,
    /,
    *,
    scope: Repeated | None = None,
    no_browser: bool = False,
    shelf: ShelfOptions = BUNDLED,
) -> None:
    """Sign in to a remote server, in your browser.

    Parameters
    ----------
    server_id
        The server's name in the config.
    scope
        A permission to ask for, beside those that you have. Repeatable.
    no_browser
        Only print the address to open.
    """
    spec = remote_server(server_id, shelf)
    if spec.oauth is None:
        raise UsageError(
            f'{server_id} takes no sign-in: its entry has credentials of its own, or "oauth" is off.'
            "\nTo sign in, take that out of the entry."
        )
    was_shown = False

    async def open_url(url: str) -> None:
        nonlocal was_shown
        was_shown = True
        err(f"To sign in to {server_id}, open this in a browser on this machine:\n{url}")
        if not no_browser:  # some browsers don't return until they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    # Connecting comes first, since a server's refusal says where to sign in.
    async with Host(Config([spec]), open_url=None if scope else open_url) as host:
        if not was_shown:  # the person wants another account or more scopes, or only its calls need a token
            authorizer = host.authorizers[server_id]
            if failure := await authorizer.sign_in.ask(open_url, more_scopes=scope or ()):
                raise ShelfError(f"{server_id}: the sign-in failed: {failure}.")
            await host.start(server_id)
        if (status := host.servers[server_id]).state != "up":
            raise ShelfError(f"{server_id}: {status.reason}\n  {status.advice}")
        out(f"Signed in to {server_id}. It has {counted(len(host.offered), 'tool')} on the shelf.")


async def logout(server_id: str, /, *, shelf: ShelfOptions = BUNDLED) -> None:
    """Forget the sign-in to a remote server.

    Parameters
    ----------
    server_id
        The server's name in the config.
    """
    authorizer = Authorizer(remote_server(server_id, shelf), Secrets())
    if not authorizer.folder.is_dir():
        out(f"You are not signed in to {server_id}.")
    elif await authorizer.sign_in.forget():
        out(f"Signed out of {server_id}. Its tokens are deleted and revoked.")
    else:
        out(f"Signed out of {server_id}. Its tokens are deleted here, but the server did not revoke them.")


def remote_server(server_id: str, shelf: ShelfOptions) -> ServerSpec:
    specs = {spec.id: spec for spec in shelf.load().servers}
    if (spec := specs.get(server_id)) is None:
        advice = did_you_mean(server_id, specs) or f" The servers are: {', '.join(specs)}."
        advice = " Say which config has it, with --config." if shelf.is_bundled else advice
        raise UsageError(f"There is no server called '{server_id}'.{advice}")
    if spec.disabled or spec.problem:
        raise UsageError(f"{server_id}: {spec.problem or 'It is switched off in the config. Switch it on.'}")
    if not spec.url:
        raise UsageError(
            f'{server_id} is a program on this machine. Only a server with a "url" has a sign-in.'
        )
    return spec
