"""What the host needs to know about its servers, whichever kind of config file it came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from shelf.host.secrets import Secret

# "url" is an address of unstated kind: Streamable HTTP is tried first, then the older SSE.
Transport = Literal["stdio", "http", "sse", "url"]
Era = Literal["older", "newer"]


@dataclass(frozen=True)
class OAuth:
    """How to sign in. Most servers need none of it."""

    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    client_metadata_url: str | None = None
    scopes: Sequence[str] | None = None  # None is whatever the server asks for
    redirect_uri: str | None = None


@dataclass(frozen=True)
class ServerSpec:
    """One server. Whatever may hold a secret stays out of the repr."""

    id: str
    transport: Transport = "stdio"

    command: str = field(default="", repr=False)
    args: Sequence[str] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None

    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    oauth: OAuth | None = None  # None if the host never signs in to it

    # Globs on the server's own tool names. With no include list, every tool is included.
    include_tools: Sequence[str] | None = None
    exclude_tools: Sequence[str] = ()
    auto_approve: Sequence[str] = ()
    include_prompts: Sequence[str] | None = None
    exclude_prompts: Sequence[str] = ()
    include_resources: Sequence[str] | None = None  # globs on URIs and templates
    exclude_resources: Sequence[str] = ()

    keep_names: bool = False  # no server prefix on its names and URIs
    protocol: Era | None = None  # None is settled on connecting
    roots: Sequence[str] = ()  # the folders that it is told about
    client_roots: bool = False  # whether it is told about those of a gateway's client

    connect_timeout: float = 30.0
    call_timeout: float = 120.0  # progress starts this afresh
    max_timeout: float = 3600.0  # but not this

    disabled: bool = False
    problem: str | None = None  # why this entry can't be started, and what to change
    notes: Sequence[str] = ()  # what had to be assumed in reading it
    # The options that name it to a `shelf` command; and, if its values come from files, a fresh reading.
    command_options: Sequence[str] = field(default=(), repr=False, compare=False)
    read_again: Callable[[], "ServerSpec"] | None = field(default=None, repr=False, compare=False)

    secrets: Sequence[Secret] = field(default=(), repr=False)


@dataclass(frozen=True)
class Config:
    servers: Sequence[ServerSpec]
    rules: Sequence[Any] = ()  # the top-level "rules" list, then an ask rule for what other hosts always ask
    path: Path | None = None
