"""What the page may see. Everything sent to it passes through `Mask.outgoing`."""

import hashlib
import json
import math
import re
from typing import Any

from shelf.host.secrets import MASK, Secrets
from shelf.host.tool import Json
from shelf.text import printable, visible

# These hold pictures and the app's own words, which must survive a secret such as "running".
OWN_KEYS = frozenset({"id", "kind", "state", "control", "server", "agent", "src", "align", "sender"})
HARMLESS_CHARS = 7  # such as "sk-ant-"


def handle(name: str) -> str:
    """How the page refers to a server, tool or field, whose name it may have seen only masked."""
    return hashlib.blake2s(name.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def pretty(value: Any) -> str:
    """JSON goes to the page as text, since JavaScript would round a long number and reorder keys."""
    return json.dumps(value, indent=2, ensure_ascii=False)


def escaped(texts: set[str]) -> set[str]:
    return {json.dumps(text, ensure_ascii=only)[1:-1] for text in texts for only in (True, False)}


def overlap(text: str, secret: str) -> int:
    """How much of the secret, short of all of it, the text ends with."""
    return max(n for n in range(len(secret)) if text.endswith(secret[:n]))


class Mask:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    @property
    def _owners(self) -> dict[str, str]:
        """Each spelling of a secret, and whose it is. The wire shows a result's JSON inside more JSON."""
        return {
            spelling: owner
            for secret, owner in self._secrets.owners.items()
            for spelling in {secret} | escaped({secret}) | escaped(escaped({secret}))
        }

    def text(self, text: str, mark: str = MASK) -> str:
        return str(self._secrets.mask(text, mark))

    def safe_length(self, text: str) -> int:
        """Of text that is still arriving, less an ending that may turn out to be the start of a secret."""
        end = len(text) - max((overlap(text, secret) for secret in self._owners), default=0)
        whole = self._secrets.find(text)  # which that cut must not halve
        return next((found.start() for found in whole if found.start() < end < found.end()), end)

    def cut_off(self, text: str, mark: str) -> str:
        """Text whose rest will never come. The "s" of "cats" gives no key away, but a long start would."""
        text = self.text(text, mark)
        starts = {secret: overlap(text, secret) for secret in self._owners}
        telling = max(
            (n for secret, n in starts.items() if n > min(len(secret) // 4, HARMLESS_CHARS)), default=0
        )
        return text[:-telling] + mark if telling else text

    def exact(self, arguments: Json) -> list[Json]:
        """Arguments to approve, in pieces. A secret is a piece of its own kind, which no text can imitate."""
        secrets = "|".join(map(re.escape, sorted(self._owners, key=len, reverse=True)))
        pieces = re.split(f"({secrets})", pretty(arguments)) if secrets else [pretty(arguments)]
        return [
            {"kind": "secret", "text": self._owners[piece]}
            if n % 2
            else {"kind": "text", "text": visible(piece)}
            for n, piece in enumerate(pieces)
        ]

    def alters(self, text: str) -> bool:
        """If so, the page must not be given it to send back."""
        return bool(self.outgoing(text) != text)

    def outgoing(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: part if key in OWN_KEYS else self.outgoing(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.outgoing(part) for part in value]
        if isinstance(value, float) and not math.isfinite(value):  # --max-seconds inf, which JSON can't say
            return None
        return printable(self.text(value)) if isinstance(value, str) else value
