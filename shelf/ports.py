"""Loopback: the addresses that only this machine can reach."""

import ipaddress
import os
import socket
from urllib.parse import urlsplit

from shelf.errors import ShelfError, UsageError

LOOPBACK = "127.0.0.1"


def listen(port: int, option: str) -> socket.socket:
    """A listening loopback socket; port 0 is any free one. Errors name `option`, which chose the port."""
    advice = f"Choose another port, or use {option} 0 for any free port."
    if not 0 <= port <= 65535:
        raise UsageError(f"{option} takes a number from 0 to 65535, not {port}.\n{advice}")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ShelfError(f"Can't listen on port {port}: {os.strerror(error.errno or 0)}.\n{advice}") from None
    # Without this, a reply that is written in two parts waits for the client to acknowledge the first.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def is_loopback(url: str) -> bool:
    """Whether a URL means this machine, which a proxy would take to mean itself."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
