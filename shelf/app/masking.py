"""What the page may see.

The host masks what servers send, but the person and the model may write a secret too. So every message passes
through `outgoing`. Only an approval and a streamed answer need more.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from shelf.errors import UsageError
from shelf.host.secrets import MASK, Secrets, spellings
from shelf.host.tool import Json
from shelf.text import printable, visible

# These hold pictures and the app's own words, which must survive a secret such as "running".
OWN_KEYS = frozenset({"id", "kind", "state", "control", "server", "agent", "src", "align", "sender"})
HARMLESS_CHARS = 7  # such as "sk-ant-"


def handle(name: str) -> str:
    """An id for a name. The page can't send the name back, since `outgoing` may have changed it."""
    return hashlib.blake2s(name.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def name_behind(id: str, names: Iterable[str], problem: str) -> str:
    for name in names:
        if handle(name) == id:
            return name
    raise UsageError(problem)


def pretty(value: Any) -> str:
    """JSON goes to the page as text, since JavaScript would round a long number and reorder keys."""
    return json.dumps(value, indent=2, ensure_ascii=False)


def outgoing(value: Any, secrets: Secrets) -> Any:
    """A copy of a message with its secrets masked, and its control codes spelled out."""
    if isinstance(value, dict):
        return {key: part if key in OWN_KEYS else outgoing(part, secrets) for key, part in value.items()}
    if isinstance(value, list):
        return [outgoing(part, secrets) for part in value]
    if isinstance(value, float) and not math.isfinite(value):  # --max-seconds inf, which JSON can't say
        return None
    return printable(secrets.mask(value)) if isinstance(value, str) else value


def approval_pieces(arguments: Json, secrets: Secrets) -> list[Json]:
    """Split arguments at each secret. That becomes a piece of its own kind, which no text can imitate."""
    text, start, pieces = pretty(arguments), 0, []
    for found in secrets.find(text):
        owners = (
            owner for value, owner in secrets.owners.items() if re.fullmatch(spellings(value), found[0])
        )
        name = found[found.lastindex] if found.lastindex else ""  # a plain password is known by its name
        pieces.append({"kind": "text", "text": visible(text[start : found.start()] + name)})
        pieces.append({"kind": "secret", "text": next(owners, "a secret")})
        start = found.end()
    return [*pieces, {"kind": "text", "text": visible(text[start:])}]


def mask_unfinished(text: str, secrets: Secrets, *, is_cut_off: bool) -> str:
    """Mask text that may end inside a secret. That ending waits for the rest, unless none will come."""
    end = len(text)
    for secret in secrets.owners:
        # The "s" of "cats" gives no key away, but a long start would.
        harmless = min(len(secret) // 4, HARMLESS_CHARS) if is_cut_off else 0
        for spelling in {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}:
            starts = (n for n in range(harmless + 1, len(spelling)) if text.endswith(spelling[:n]))
            end = min(end, len(text) - max(starts, default=0))
    end = next((found.start() for found in secrets.find(text) if found.start() < end < found.end()), end)
    return str(secrets.mask(text[:end])) + (MASK if is_cut_off and end < len(text) else "")
