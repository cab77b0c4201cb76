"""A remote server's URL and headers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from shelf.host.config.spec import ServerSpec
from shelf.host.config.values import BadEntry, as_table, as_text, is_comment, setting
from shelf.host.config.variables import Variables

URL_KEYS = ("httpUrl", "url", "serverUrl")
NO_WEBSOCKET = (
    "MCP has no standard WebSocket transport (ws:// or wss://), only stdio and Streamable HTTP. "
    "Use the server's http:// or https:// address."
)


def looks_like_address(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://|(localhost|[\w-]+(\.[\w-]+)+):\d+(/\S*)?$", text))


def with_address(spec: ServerSpec, entry: Mapping[str, Any], variables: Variables) -> ServerSpec:
    written = setting(entry, "httpUrl") or setting(entry, "url", "serverUrl")
    url = variables.expand(as_text("url", written)).strip()
    _check_url(url)
    return replace(spec, url=url, headers=_headers(entry, variables))


def _check_url(url: str) -> None:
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


def _headers(entry: Mapping[str, Any], variables: Variables) -> dict[str, str]:
    headers = {
        str(name): variables.expand(as_text(name, value))
        for key in ("headers", "http_headers")
        for name, value in as_table(key, setting(entry, key)).items()
        if value is not None and not is_comment(name)
    }
    for name, variable in as_table("env_http_headers", setting(entry, "env_http_headers")).items():
        headers[str(name)] = _named_by("env_http_headers", variable, variables)
    if variable := setting(entry, "bearer_token_env_var"):
        headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = "Bearer " + _named_by("bearer_token_env_var", variable, variables)

    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
            raise BadEntry("""A header's name is not a single word. Write {"Name": "value"}.""")
        if re.search(r"[^\t -~]", value):
            raise BadEntry(f"The header '{name}' holds a line break or non-ASCII text. Copy its value again.")
    return {name: value.strip() for name, value in headers.items()}


def _named_by(key: str, written: Any, variables: Variables) -> str:
    """People paste the token itself where its variable's name belongs, so an odd name isn't repeated."""
    name = as_text(key, written)
    if variables.get(name) is None and not re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)*", name):
        raise BadEntry(f"'{key}' names no variable that is set. Give the variable's name, not its value.")
    return variables.require(name)
