"""An id for a server that was given only as a URL or a command."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from shelf.host.names import digest

# Words that only start a program, and so say nothing about which server it is.
LAUNCHER = re.compile(r"python[\d.]*|py|uvx?|pipx|node|npx|bunx?|deno|docker|run|-[imquy]|--rm|--yes")
HOST = re.compile(r"\w+://(?:[^/?#]*@)?([^:/?#@]*)[^@]*")


def derived_id(words: Sequence[str]) -> str:
    """A label for people, then a digest of every word, which tells two servers apart."""
    label = "-".join(re.findall("[a-z0-9]+", public_name(words).lower()))
    return f"{label[:23].strip('-') or 'server'}-{digest(repr(list(words)))}"


def public_name(words: Sequence[str]) -> str:
    """The host or the program, and nothing after it: that is where credentials travel."""
    for word in words:
        if "://" in word:
            host = HOST.fullmatch(word)
            return host[1] if host else ""
        name = PureWindowsPath(word).stem  # this class knows both kinds of slash
        if "=" in word or (word.startswith("-") and not LAUNCHER.fullmatch(word)):
            break  # a setting or an option, whose value may be a secret
        if not LAUNCHER.fullmatch(name):
            return name.partition("@")[0]
    return ""
