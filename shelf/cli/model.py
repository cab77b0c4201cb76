"""The `shelf model` command."""

import sys

from shelf import practice
from shelf.cli.output import err, out
from shelf.ports import LOOPBACK, listen
from shelf.workbook.local_server import LocalServer


def model(*, port: int = 0) -> None:
    """Serve the practice model over HTTP, for a program in any language.

    Parameters
    ----------
    port
        The port to listen on. By default, any free one.
    """
    with LocalServer(listen(port, "--port"), practice.respond) as server:
        out(server.url)
        err("This is the practice model (offline, not Claude). Ctrl-C stops it. In another terminal, set:")
        # The SDKs want some key, and would send even a loopback request to a proxy.
        variables = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "no-key", "no_proxy": LOOPBACK}
        for name, value in variables.items():
            err(f'  $env:{name} = "{value}"' if sys.platform == "win32" else f"  export {name}={value}")
        server.serve_forever()
