"""The `shelf model` command."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from functools import partial

from shelf import practice
from shelf.agent.models import OLLAMA, open_model
from shelf.cli.output import err, out
from shelf.errors import ShelfError, UsageError
from shelf.host.tool import Json
from shelf.ports import LOOPBACK, listen
from shelf.practice.endpoint import Response
from shelf.workbook.local_server import LocalServer, error_response


def model(*command: str, port: int = 0, window: int | None = None, model: str = practice.NAME) -> int:
    """Serve the practice model over HTTP, for a host of your own in any language.

    Parameters
    ----------
    command
        After --, a program to run on it, such as: -- python mine/host.py mine/mcp.json "Add 3 cookies."
    port
        The port to listen on. By default, any free one.
    window
        Refuse a request of more tokens than this, as a model whose context is full does.
    model
        Serve ollama:NAME in place of the practice model, whichever model the program asks for.
    """
    if window is not None and (window < 1 or model != practice.NAME):
        raise UsageError("--window takes a number of tokens, 1 or more, and is for the practice model.")
    if model == practice.NAME:
        respond, label = partial(practice.respond, window=window), "the practice model (offline, not Claude)"
    else:
        respond, label = partial(ask_ollama, model), ollama_label(model)
    with LocalServer(listen(port, "--port"), respond) as server:
        # The SDKs want some key, and would send even a loopback request to a proxy.
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK]))
        variables = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "no-key", "no_proxy": direct}
        if command:
            err(f"Running it on {label}.", "dim")
            with server.in_background():
                return run(command, variables)
        out(server.url)
        err(f"This is {label}. Ctrl-C stops it. In another terminal, set:")
        for name, value in variables.items():
            err(f'  $env:{name} = "{value}"' if sys.platform == "win32" else f"  export {name}='{value}'")
        server.serve_forever()
    return 0


def run(command: tuple[str, ...], variables: dict[str, str]) -> int:
    """Run it at this terminal. `python` means ours, which has the SDKs, for it and for its servers."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    program = shutil.which(command[0], path=path)
    if program is None:
        raise UsageError(f"There is no program '{command[0]}'. For a Python file, put `python` before it.")
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too, and decides what it means
    try:
        status = subprocess.call([program, *command[1:]], env=kept | variables | {"PATH": path})
    except OSError as error:
        raise UsageError(f"Can't run {command[0]}: {error.strerror}.") from None
    return status if status >= 0 else 128 - status


def ollama_label(name: str) -> str:
    """Opening the model says at once if Ollama is not running, or lacks it."""
    if not name.startswith(OLLAMA):
        raise UsageError(
            f"--model takes {OLLAMA}NAME. Claude needs no `shelf model`: set ANTHROPIC_API_KEY, and put a"
            " model's id in your program."
        )
    return open_model(name).label


def ask_ollama(name: str, path: str, body: Json) -> Response:
    """Through our own client, which refuses what Ollama would drop in silence."""
    import anthropic
    import httpx2

    async def ask() -> httpx2.Response:
        async with open_model(name) as local:
            client = local.client.with_options(max_retries=0)  # the program's own client tries again
            return await client.post(path, body=body | {"model": local.id}, cast_to=httpx2.Response)

    try:
        reply = asyncio.run(ask())
    except anthropic.APIStatusError as refusal:
        reply = refusal.response
    except (ShelfError, anthropic.APIError) as error:
        return error_response(502, f"Ollama did not answer: {error}")
    return reply.status_code, reply.headers.get("content-type", "application/json"), reply.content
