"""One entry of a config, in any host's dialect, as a ServerSpec."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from shelf.host.config.addresses import NO_WEBSOCKET, URL_KEYS, with_address
from shelf.host.config.commands import load_env_files, with_command
from shelf.host.config.secrets import with_secrets
from shelf.host.config.spec import ServerSpec, Transport
from shelf.host.config.switches import Switches
from shelf.host.config.values import BadEntry, as_seconds, given, plain_key, setting
from shelf.host.config.variables import Variables
from shelf.text import did_you_mean, masked, printable

TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "local": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "httpstream": "http",
    "streamable": "http",
    "sse": "sse",
    "remote": "url",
    "url": "url",
}


def flattened(entry: Any) -> Any:
    """The entry with a nested `command` (as Zed once wrote it) or `transport` brought up a level."""
    for key in ("command", "transport"):
        if isinstance(entry, Mapping) and isinstance(nested := entry.get(key), Mapping):
            inner = {"command" if name == "path" else name: value for name, value in nested.items()}
            outer = {name: value for name, value in entry.items() if name != key and value is not None}
            entry = inner | outer
    return entry


def read_entry(name: str, entry: Any, switches: Switches, workspace: Path) -> ServerSpec:
    spec = ServerSpec(
        name,
        include_tools=None if switches.include is None else tuple(switches.include),
        exclude_tools=tuple(dict.fromkeys(switches.exclude)),
        auto_approve=tuple(switches.approve),
        disabled=switches.disabled,
    )
    variables = Variables(workspace)
    problem = switches.problem
    try:
        spec = replace(spec, transport=_transport(entry))
        if not spec.disabled:
            spec = _with_timeouts(spec, entry)
            load_env_files(entry, variables)
            spec = (with_command if spec.transport == "stdio" else with_address)(spec, entry, variables)
    except BadEntry as error:
        problem = problem or str(error)
    if spec.disabled:
        return spec
    spec = with_secrets(spec, variables.used)
    return replace(spec, problem=problem and printable(masked(problem, spec.secrets)))


def _transport(entry: Any) -> Transport:
    if isinstance(entry, BadEntry):
        raise entry
    if not isinstance(entry, Mapping):
        raise BadEntry('Its entry must be an object, such as {"command": "python", "args": ["server.py"]}.')
    has_command = bool(setting(entry, "command"))
    has_url = any(url for _, url in given(entry, *URL_KEYS))
    stated = _stated_transport(entry)
    if not has_command and not has_url:
        hints = (did_you_mean(str(key), ["command", "url"]) for key in entry if key not in ("command", "url"))
        raise BadEntry("It needs a 'command' to run or a 'url' to reach." + next(filter(None, hints), ""))
    if stated is None and has_command and has_url:
        raise BadEntry("It has both a 'command' and a 'url'. Remove one, or choose with 'type'.")
    if stated and not (has_command if stated == "stdio" else has_url):
        needed = "command" if stated == "stdio" else "url"
        raise BadEntry(f"Its type, {stated}, needs a '{needed}'. Add one, or remove the type.")
    return stated or ("stdio" if has_command else "http" if setting(entry, "httpUrl") else "url")


def _stated_transport(entry: Mapping[str, Any]) -> Transport | None:
    stated = set()
    for key, value in given(entry, "type", "transport", "transportType"):
        kind = plain_key(value)
        if kind in ("ws", "wss", "websocket"):
            raise BadEntry(NO_WEBSOCKET)
        if kind and kind not in TRANSPORTS:
            raise BadEntry(f"'{key}' must be stdio, http or sse.{did_you_mean(kind, TRANSPORTS)}")
        stated |= {TRANSPORTS[kind]} if kind else set()
    if len(stated) > 1:
        raise BadEntry("It states two different transports. Keep one 'type'.")
    return stated.pop() if stated else None


def _with_timeouts(spec: ServerSpec, entry: Mapping[str, Any]) -> ServerSpec:
    for key, value in given(entry, "timeout"):
        seconds = as_seconds(key, value)
        spec = replace(spec, call_timeout=seconds, connect_timeout=min(seconds, spec.connect_timeout))
    for key, value in given(entry, "tool_timeout_sec"):
        spec = replace(spec, call_timeout=as_seconds(key, value))
    for key, value in given(entry, "connectTimeout", "startup_timeout_sec", "startup_timeout_ms"):
        spec = replace(spec, connect_timeout=as_seconds(key, value))
    return spec
