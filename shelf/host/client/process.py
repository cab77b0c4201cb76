"""A server's process: its environment, the end of its stderr, and ending it with all that it started."""

import asyncio
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any

import anyio
from mcp.client.stdio import get_default_environment

from shelf.host.client import reaper, sdk_internals
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import Secrets
from shelf.text import printable

# Without these, npx and uvx can't download from behind a company's proxy.
NETWORK_VARIABLE = re.compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|git_ssl_cainfo|pip_(cert|proxy)"
    r"|node_(extra_ca_certs|use_system_ca|use_env_proxy)|uv_(native_tls|system_certs)"
    r"|npm_config_(proxy|https_proxy|noproxy|cafile)",
    re.IGNORECASE,
)
EXIT_SECONDS = 2.0  # how long a server may take to exit once its stdin is closed

STDERR_TAIL_BYTES = 16_384
SHOWN_LINES, SHOWN_CHARS = 8, 300
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
STACK_FRAMES = re.compile(
    r"^[ \t]+at .*|^Node\.js v.*|^[ |]*[\^~]+ *$"  # Node, and the marks under a line of source
    r'|^([ |]+)File ".*(\n\1  .*)*|^[ |+]*(Exception Group )?Traceback .*'  # Python
    r"|^ *[╭│╰].*",  # a box drawn by rich
    re.MULTILINE,
)
ERROR_LINE = re.compile(r"[ |]*[\w.]*(Error|Exception)\b")


def environment(spec: ServerSpec) -> dict[str, str]:
    """The SDK's few safe variables, those that say how to reach the network, and the entry's own."""
    own = {name.upper() for name in spec.env}  # an entry's HTTP_PROXY replaces our http_proxy too
    env = {k: v for k, v in os.environ.items() if NETWORK_VARIABLE.fullmatch(k) and k.upper() not in own}
    if "NO_PROXY" not in own and any(name.upper().endswith("_PROXY") for name in env):
        direct = env.get("no_proxy") or env.get("NO_PROXY")
        if direct != "*":
            direct = ",".join(filter(None, [direct, "localhost,127.0.0.1,::1"]))
        env |= {"no_proxy": direct, "NO_PROXY": direct}
    env = get_default_environment() | env | dict(spec.env)
    return {name.upper(): value for name, value in env.items()} if sys.platform == "win32" else env


class ServerProcess:
    def __init__(self, spec: ServerSpec) -> None:
        self.pipes: Any = None  # anyio's Process, once it has started
        self._spec = spec
        self._stderr = b""
        self._stderr_reader: threading.Thread | None = None

    @property
    def exit_status(self) -> int | None:
        return self.pipes.returncode if self.pipes else None

    async def start(self) -> None:
        command, env, cwd = [self._spec.command, *self._spec.args], environment(self._spec), self._spec.cwd
        reading, writing = os.pipe()
        # A thread, because Windows event loops can't wait on this kind of pipe.
        self._stderr_reader = threading.Thread(target=self._drain, args=(reading,), daemon=True)
        self._stderr_reader.start()
        with open(writing, "w", encoding="utf-8") as stderr:
            if sys.platform == "win32":
                self.pipes = await sdk_internals.start_in_job(command, env, cwd, stderr)
            else:
                self.pipes = await anyio.open_process(
                    command, env=env, cwd=cwd, stderr=stderr, start_new_session=True
                )
                reaper.GROUPS.watch(self.pipes.pid)

    async def ask_to_exit(self) -> None:
        """The protocol's way: close its stdin, and give it a moment."""
        with suppress(TimeoutError, OSError, anyio.BrokenResourceError):
            async with asyncio.timeout(EXIT_SECONDS):
                await self.pipes.stdin.aclose()
                await self.pipes.wait()

    async def kill(self) -> None:
        """End it and its children, which would survive a server that exits by itself."""
        if sys.platform == "win32":
            await sdk_internals.end_job(self.pipes)
        elif reaper.signal_group(self.pipes.pid, 0):
            await asyncio.to_thread(reaper.end_groups, {self.pipes.pid})

    async def close(self) -> None:
        if self.pipes is None:
            return
        try:
            await self.kill()
        finally:
            reaper.GROUPS.forget(self.pipes.pid)
        with suppress(TimeoutError):  # a child that left the group may hold the pipes for ever
            async with asyncio.timeout(0.5):
                await (self.pipes.aclose() if hasattr(self.pipes, "aclose") else self.pipes.stdout.aclose())
                while self._stderr_reader and self._stderr_reader.is_alive():
                    await asyncio.sleep(0.005)

    def _drain(self, reading: int) -> None:
        """An undrained pipe would fill up and freeze the server."""
        with open(reading, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65_536):
                self._stderr = (self._stderr + chunk)[-STDERR_TAIL_BYTES:]

    def last_words(self, secrets: Secrets) -> str:
        """The end of its stderr, without the stack frames that would crowd out the reason."""
        text = COLOUR_CODE.sub("", self._stderr.decode("utf-8", "replace")).replace("\r\n", "\n")
        # Masked before it is cut, or the cut could leave half a secret that no longer matches.
        text = secrets.mask_error(text)
        if len(self._stderr) == STDERR_TAIL_BYTES:
            text = text[len(text) // 4 :]  # the tail itself may begin inside a secret
        lines = [line.rstrip() for line in STACK_FRAMES.sub("", text).splitlines() if line.strip()]
        shown = lines[-SHOWN_LINES:]
        if errors := [n for n, line in enumerate(lines) if ERROR_LINE.match(line)]:
            shown = [lines[errors[-1]], *lines[errors[-1] + 1 :][1 - SHOWN_LINES :]]
        return printable("\n".join(line[:SHOWN_CHARS] for line in shown))
