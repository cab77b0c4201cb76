"""One entry of a config, in any host's dialect, as a ServerSpec."""

import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from shelf.host.config.dialects import Dialect
from shelf.host.config.secrets import secrets_in
from shelf.host.config.spec import OAuth, ServerSpec, Transport
from shelf.host.config.values import (
    BadEntry,
    Variables,
    as_flag,
    as_list,
    as_names,
    as_table,
    as_text,
    items_named,
    plain_key,
    setting,
)
from shelf.host.secrets import Secrets
from shelf.text import did_you_mean, printable

URL_KEYS = ("httpUrl", "url", "serverUrl")
TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "local": "stdio",
    "sse": "sse",
    "remote": "url",
    "url": "url",
}
TRANSPORTS |= dict.fromkeys(("http", "streamablehttp", "httpstream", "streamable"), "http")
NO_WEBSOCKET = (
    "MCP has no standard WebSocket transport (ws:// or wss://), only stdio and Streamable HTTP. "
    "Use the server's http:// or https:// address."
)
SHELL_OPERATORS = ("&&", "||", "|", ";", ">", "<", "2>", "2>&1", "&")
MAX_COMMAND_CHARACTERS = 100_000
OAUTH_KEYS = [
    *("enabled", "clientId", "clientSecret", "clientMetadataUrl"),
    *("scopes", "scope", "redirectUri", "callbackPort"),
]
REDIRECT_URI = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\]):(?P<port>[0-9]{1,5})(/[\w./~-]*)?")
METADATA_URL = re.compile(r"https://[\w.-]+(:[0-9]+)?(/(?!\.\.?(/|$))[\w.~+=-]+)+", re.ASCII)


def read_entry(spec: ServerSpec, entry: Any, dialect: Dialect, workspace: Path) -> ServerSpec:
    """Adds how to reach the server to a spec that holds its id and restrictions."""
    read_again = partial(read_entry, spec, entry, dialect, workspace)
    notes = list(spec.notes)
    variables = Variables(workspace, dialect, notes)
    try:
        spec = replace(spec, transport=_transport(entry))
        if not spec.disabled:
            spec = _with_timeouts(spec, entry, dialect, notes)
            for _, names in items_named(entry, "envFile"):
                for name in as_list(names):
                    variables.load_env_file(name)
            spec = _with_own_keys(spec, entry, variables)
            spec = (_with_command if spec.transport == "stdio" else _with_url)(spec, entry, variables)
    except BadEntry as error:
        spec = replace(spec, problem=spec.problem or str(error))
    # The entry as written counts too: a server that stays off still has its token in the file.
    written = dict(items_named(entry, *URL_KEYS, "command", "args", "env", "headers", "oauth"))
    expanded = [spec.url, spec.env, spec.headers, [spec.command, *spec.args], spec.oauth and vars(spec.oauth)]
    used = [{name: value} for name, value in [*variables.own.items(), *variables.used]]
    spec = replace(spec, secrets=tuple(dict.fromkeys(secrets_in([written, *expanded, *used]))))
    if spec.disabled:
        return replace(spec, problem=None, notes=())
    spec = replace(spec, read_again=read_again if variables.has_read_files else None)
    problem = spec.problem and printable(Secrets(spec.secrets).mask_error(spec.problem))
    return replace(spec, problem=problem, notes=tuple(map(printable, dict.fromkeys(notes))))


def _transport(entry: Any) -> Transport:
    if not isinstance(entry, Mapping):
        raise BadEntry('Its entry must be an object, such as {"command": "python", "args": ["server.py"]}.')
    stated = set()
    for key, value in items_named(entry, "type", "transport", "transportType"):
        if (kind := plain_key(value)) in TRANSPORTS:
            stated.add(TRANSPORTS[kind])
        elif kind in ("ws", "wss", "websocket"):
            raise BadEntry(NO_WEBSOCKET)
        elif kind:
            raise BadEntry(f"'{key}' must be stdio, http or sse.{did_you_mean(kind, TRANSPORTS)}")
    if len(stated) > 1:
        raise BadEntry("It states two different transports. Keep one 'type'.")

    has_command = bool(setting(entry, "command"))
    has_url = any(url for _, url in items_named(entry, *URL_KEYS))
    if not has_command and not has_url:
        hints = (did_you_mean(str(key), ["command", "url"]) for key in entry if key not in ("command", "url"))
        raise BadEntry("It needs a 'command' to run or a 'url' to reach." + next(filter(None, hints), ""))
    if not stated:
        if has_command and has_url:
            raise BadEntry("It has both a 'command' and a 'url'. Remove one, or choose with 'type'.")
        return "stdio" if has_command else "http" if setting(entry, "httpUrl") else "url"
    transport = stated.pop()
    if not (has_command if transport == "stdio" else has_url):
        needed = "command" if transport == "stdio" else "url"
        raise BadEntry(f"Its type, {transport}, needs a '{needed}'. Add one, or remove the type.")
    return transport


def _with_own_keys(spec: ServerSpec, entry: Any, variables: Variables) -> ServerSpec:
    """The keys that only One Shelf has."""

    def globs(key: str, default: Any) -> Any:
        return default if (value := setting(entry, key)) is None else tuple(as_names(key, value))

    if (protocol := setting(entry, "protocol")) not in (None, "older", "newer"):
        raise BadEntry("""'protocol' must be "older" or "newer".""")
    roots = [_folder("roots", root, variables) for root in as_list(setting(entry, "roots") or [])]
    if (client_roots := as_flag("clientRoots", setting(entry, "clientRoots") or False)) and roots:
        raise BadEntry("It has both 'roots' and 'clientRoots'. Keep one.")
    # Whoever hides every tool of a server means all of it, unless they include something else.
    rest = () if "*" in spec.exclude_tools or spec.include_tools == () else None
    return replace(
        spec,
        include_prompts=globs("includePrompts", rest),
        exclude_prompts=globs("excludePrompts", ()),
        include_resources=globs("includeResources", rest),
        exclude_resources=globs("excludeResources", ()),
        keep_names=as_flag("keepNames", setting(entry, "keepNames") or False),
        protocol=protocol,
        roots=tuple(map(os.path.abspath, roots)),
        client_roots=client_roots,
        max_timeout=_number(entry, "maxTimeout") or spec.max_timeout,
    )


def _folder(key: str, written: Any, variables: Variables) -> str:
    if not os.path.isdir(path := variables.workspace / variables.expand(key, written)):
        raise BadEntry(f"'{key}' names {path}, which is not a folder. Create it, or correct the path.")
    return str(path)


def _with_timeouts(spec: ServerSpec, entry: Any, dialect: Dialect, notes: list[str]) -> ServerSpec:
    call, connect = _number(entry, "tool_timeout_sec"), _number(entry, "connectTimeout")
    connect = connect or _number(entry, "startup_timeout_sec") or _number(entry, "startup_timeout_ms") / 1000
    if (timeout := _number(entry, "timeout")) and not call:
        unit = dialect.timeout_unit if timeout >= dialect.smallest_timeout else None
        call = timeout / 1000 if unit == "milliseconds" else timeout
        if unit is None:  # the longer reading cuts no call short
            notes.append(
                f"'timeout' is read as {timeout:,.10g} s, though some hosts count milliseconds. "
                "To state the unit, write 'tool_timeout_sec' in its place."
            )
    return replace(
        spec, call_timeout=call or spec.call_timeout, connect_timeout=connect or spec.connect_timeout
    )


def _number(entry: Any, key: str) -> float:
    """The number under the key, or 0 if there is none."""
    if (value := setting(entry, key)) is None:
        return 0
    with suppress(ValueError):
        if 0 < (number := float(as_text(key, value))) < math.inf:
            return number
    raise BadEntry(f"'{key}' must be a number above 0, such as 60.")


def _with_command(spec: ServerSpec, entry: Any, variables: Variables) -> ServerSpec:
    cwd = str(variables.workspace) if variables.dialect.starts_in_workspace else None
    if written := setting(entry, "cwd"):
        cwd = _folder("cwd", written, variables)
    # mcp-remote's users write "Authorization:${TOKEN}" in args, and set TOKEN under "env".
    env = variables.own = _environment(entry, variables)
    args = _arguments(setting(entry, "args"))
    words = _command_words(setting(entry, "command"), variables, cwd or "", bool(args))
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):  # TOKEN=abc python server.py
        name, _, value = words.pop(0).partition("=")
        env[name] = variables.expand_env(name, value)
    if not words or not (command := variables.expand("command", words[0])):
        raise BadEntry("'command' is empty. Name the program that starts the server.")
    args = [variables.expand("args", word) for word in [*words[1:], *args]]
    return replace(spec, command=command, args=tuple(args), env=env, cwd=cwd)


def _environment(entry: Any, variables: Variables) -> dict[str, str]:
    env = dict(variables.own)
    for name in as_names("env_vars", setting(entry, "env_vars") or [], or_under="name"):
        if (value := variables.get(name)) is not None:
            env[name] = value
    for key, value in as_table("env", setting(entry, "env", "environment")).items():
        name = as_text("env", key)
        if not name or "=" in name:
            raise BadEntry("""A name in 'env' is empty or holds "=". Write {"NAME": "value"}.""")
        if value is None:
            env.pop(name, None)
        else:
            env[name] = variables.expand_env(name, value)
    return env


def _arguments(args: Any) -> list[Any]:
    if isinstance(args, list | tuple) or args in (None, ""):
        return list(args or ())
    if isinstance(args, str | os.PathLike):  # PowerShell saves a list of one as its item
        word = as_text("args", args)
        if os.path.exists(word) or not re.search(r"\s|^System\.Object", word):
            return [word]
    raise BadEntry("""'args' must be a list with one item for each argument, such as ["-y", "server"].""")


def _command_words(command: Any, variables: Variables, cwd: str, has_args: bool) -> list[str]:
    """A path with spaces looks like a command line, so the disk decides which it is."""
    if isinstance(command, list | tuple):
        return [as_text("command", word) for word in command]
    line = as_text("command", command).strip()

    def is_program(text: str) -> bool:
        path = variables.expand("command", text)
        return os.path.isfile(os.path.join(cwd, path)) or shutil.which(path) is not None

    if isinstance(command, os.PathLike) or not re.search(r"""[\s"]|^'""", line) or is_program(line):
        return [line]
    program = ""
    if re.match(r"""[^\s"'=]*[/\\]""", line):
        program = next(filter(is_program, (line[: gap.start()] for gap in re.finditer(" ", line[:1000]))), "")
        if not program and has_args and " -" not in line:
            return [line]  # a missing program, which is best reported under its whole name
    words = split_words(line[len(program) :])
    if any(word in SHELL_OPERATORS for word in words):
        raise BadEntry("'command' needs a shell, and is run without one. Use 'cwd' and 'env', or a script.")
    return [program, *words] if program else words


def split_words(line: str) -> list[str]:
    if len(line) > MAX_COMMAND_CHARACTERS:
        raise BadEntry(f"The command is over {MAX_COMMAND_CHARACTERS:,} characters. Put it in a script.")
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32" or re.search(r"""(^|[\s"])([A-Za-z]:|\.)\\\w""", line):
        lexer.escape = ""  # these backslashes separate folders
        if re.search(r'\\"\S', line):
            raise BadEntry("""A \\" may end a folder or be a quote. Use 'single quotes' in the command.""")
    try:
        return list(lexer)
    except ValueError:
        raise BadEntry("The command has a quote that is never closed. Close it.") from None


def _with_url(spec: ServerSpec, entry: Any, variables: Variables) -> ServerSpec:
    url = variables.expand("url", setting(entry, "httpUrl") or setting(entry, "url", "serverUrl")).strip()
    if url.lower().startswith(("ws://", "wss://")):
        raise BadEntry(NO_WEBSOCKET)
    if not url.lower().startswith(("http://", "https://")):
        raise BadEntry("The URL must start with http:// or https://.")
    try:
        parts = urlsplit(url)
        readable = parts.hostname and parts.port != 0 and not re.search(r"[\x00-\x1f]|^\S*//[^/]* ", url)
    except ValueError:
        readable = False
    if not readable:
        raise BadEntry("The URL's host or port can't be read. Write it like https://example.com:8000/mcp.")
    spec = replace(spec, url=url, headers=_headers(entry, variables))
    return replace(spec, oauth=_oauth(spec, entry, variables))


def _headers(entry: Any, variables: Variables) -> dict[str, str]:
    def value_of(key: str, name: Any) -> str:
        advice = f"'{key}' names no variable that is set. Give the variable's name, not its value."
        return variables.require(as_text(key, name), advice)

    headers = {
        str(name): variables.expand(name, value)
        for key in ("headers", "http_headers")
        for name, value in as_table(key, setting(entry, key)).items()
        if value is not None
    }
    for name, variable in as_table("env_http_headers", setting(entry, "env_http_headers")).items():
        headers[str(name)] = value_of("env_http_headers", variable)
    if variable := setting(entry, "bearer_token_env_var"):
        headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = "Bearer " + value_of("bearer_token_env_var", variable)

    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
            raise BadEntry("""A header's name is not a single word. Write {"Name": "value"}.""")
        if re.search(r"[^\t -~]", value):
            raise BadEntry(f"The header '{name}' holds a line break or non-ASCII text. Copy its value again.")
    return {name: value.strip() for name, value in headers.items()}


def _oauth(spec: ServerSpec, entry: Any, variables: Variables) -> OAuth | None:
    """None where the host must not sign in: the entry says so, or has credentials of its own."""
    written = setting(entry, "oauth")
    table = {"enabled": written} if isinstance(written, bool) else as_table("oauth", written)
    if (enabled := setting(table, "enabled")) is not None and not as_flag("enabled", enabled):
        return None
    if "authorization" in map(str.lower, spec.headers) or "@" in urlsplit(spec.url).netloc:
        if table:
            variables.notes.append("'oauth' is not used, since the entry has credentials of its own.")
        return None
    for key in table:
        if plain_key(key) not in map(plain_key, OAUTH_KEYS):
            variables.notes.append(f"'{key}' in 'oauth' is not used.{did_you_mean(str(key), OAUTH_KEYS)}")

    def text(key: str) -> str | None:
        value = setting(table, key)
        return None if value is None else variables.expand(key, value).strip() or None

    client_id, secret, metadata_url = text("clientId"), text("clientSecret"), text("clientMetadataUrl")
    if secret and not client_id:
        raise BadEntry("'oauth' has a 'clientSecret' but no 'clientId'. Add that.")
    if metadata_url and not METADATA_URL.fullmatch(metadata_url):
        raise BadEntry("'clientMetadataUrl' must be like https://example.com/client.json.")
    port = text("callbackPort")
    redirect_uri = text("redirectUri") or (port and f"http://localhost:{port}/callback")
    if redirect_uri and not ((found := REDIRECT_URI.fullmatch(redirect_uri)) and int(found["port"]) < 2**16):
        raise BadEntry(
            "The redirect in 'oauth' must be to this machine, like http://127.0.0.1:8123/callback."
        )
    scopes = setting(table, "scopes", "scope")
    if scopes is not None:  # OAuth itself writes them with spaces between
        scopes = (scopes if isinstance(scopes, str) else " ".join(as_names("scopes", scopes))).split()
    return OAuth(client_id, secret, metadata_url, scopes, redirect_uri)
