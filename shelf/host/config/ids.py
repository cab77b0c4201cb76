"""An id for a server that was given only as a URL or a command."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

# Words that only start a program, and so say nothing about which server it is.
LAUNCHER = re.compile(r"python[\d.]*|py|uvx?|pipx|node|npx|bunx?|deno|docker|run|-[imquy]|--rm|--yes")


def derived_id(words: Sequence[str]) -> str:
    """A label for people, then a digest that tells any two servers apart.

    The label comes from the host or the program alone. Credentials travel in the rest.
    """
    if "://" in words[0]:
        authority = re.split("[/?#]", words[0].partition("://")[2].rpartition("@")[2])[0]
        name = "" if "@" in words[0].partition("?")[2] else authority.partition(":")[0]
    else:
        names = [PureWindowsPath(word).stem for word in words]  # this class knows both kinds of slash
        name = next((name for name in names if not LAUNCHER.fullmatch(name)), "")
        if name.startswith("-") or any("=" in word or ":/" in word[2:] for word in words if name in word):
            name = ""  # an option or a setting, either of which may hold a secret
    label = "-".join(re.findall("[a-z0-9]+", name.lower()))[:15].strip("-") or "server"
    digest = hashlib.sha256(ascii(list(words)).encode()).hexdigest()[:8]
    return f"{label}-{digest}"
