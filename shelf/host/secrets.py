"""Masking secrets. A host has one `Secrets`, which knows those of all its servers.

A mask changes data, so only two things are masked in it: a value that the host was given as a secret, and,
on the way to the disk, what can be nothing but a secret. Prose is never guessed at.
"""

import base64
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

# Neither can be taken for a file's own text, and the host sends no call that holds one.
MASK = "[secret hidden by the host]"
NOT_SAVED = "[secret not saved]"
# A model that rewrites a file may wrap a mask's line, or escape its brackets.
ANY_MASK = re.compile(r"\[secret hidden by the host|\[secret not saved".replace(" ", r"(?:\s|\\[nr])+"))

REMEMBERED = 32  # of one owner's earlier secrets: a host that renews tokens for months must not slow down
COULD_BE_TEXT = re.compile(r"[A-Za-z]{1,11}|\d{1,7}|.{1,5}")  # a password such as "postgres" or "1234"
KEY_FORMATS = (
    r"sk-ant-[a-z]+\d\d-[\w-]{20,}",  # Anthropic
    r"sk-(?:proj|svcacct|admin)-[\w-]{40,}|sk-[A-Za-z0-9]{48}",  # OpenAI
    r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{82}",
    r"glpat-[\w-]{20,}",  # GitLab
    r"xox[abprs]-\d+-[\w-]{10,}|hooks\.slack\.com/services/T\w+/B\w+/\w{24}",  # Slack
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{24,}",  # Stripe
    r"A[KS]IA[A-Z0-9]{16}",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"hf_[A-Za-z0-9]{34}",  # Hugging Face
    r"npm_[A-Za-z0-9]{36}",
    r"eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}",  # a signed JSON Web Token
)
# In JSON, the "n" of an escaped line break may stand just before a key.
KEY = rf"(?a:(?:(?<![\w-])|(?<=\\[nrt]))(?:{'|'.join(KEY_FORMATS)})(?![\w-]))"
PRIVATE_KEY = r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[A-Za-z0-9+/=\s\\]{40,}+"
URL_PASSWORD = r"(://[\w.~%+-]*+:)[\w.~%!$&()*+,;=:-]++(?=@)"
# A password may be a word such as "user". Masked under one of these keys, it would break a message.
STRUCTURE = frozenset(
    {"type", "role", "name", "id", "tool_use_id", "mimeType", "media_type", "resultType", "audience"}
    | {"agent", "action", "model", "tool", "tool_name", "stop_reason", "verdict"}
)
Use = Literal["data", "keys", "stored", "errors"]


class Secret(NamedTuple):
    value: str
    name: str = ""  # what it was given under, such as API_KEY
    is_sure: bool = True  # False for a value that only looks random, such as an id

    @property
    def is_unmistakable(self) -> bool:
        return self.is_sure and not COULD_BE_TEXT.fullmatch(self.value)

    def pattern(self, use: Use) -> str | None:
        value = spellings(self.value)
        if self.is_unmistakable:
            return value
        if use == "errors" or (use == "stored" and self.is_sure):
            return rf"(?<!\w){value}(?!\w)"
        if self.is_sure and self.name:  # only as a config file would show it
            return rf"({re.escape(self.name)}(?:\W|\\n){{1,40}}){value}(?!\w)"
        return None


class Secrets:
    def __init__(self, given: Iterable[Secret] = ()) -> None:
        self._by_owner: dict[str, list[Secret]] = {"": list(given)}
        self._patterns: dict[Use, re.Pattern[str]] = {}

    def add(self, owner: str, secrets: Iterable[Secret]) -> None:
        """`owner` says whose they are, in words for a person."""
        known, new = self._by_owner.get(owner, []), list(secrets)
        if not set(new) <= set(known):
            self._by_owner[owner] = [secret for secret in known if secret not in new][-REMEMBERED:] + new
            self._patterns.clear()

    def mask(self, data: Any) -> Any:
        """For what a server returns, and whatever a person is shown. Each way takes a text or JSON data."""
        pattern = self._pattern("data")
        return replaced(data, pattern, pattern, MASK) if pattern.pattern else data

    def mask_stored(self, data: Any) -> Any:
        """For a saved conversation, which also must not keep a key that someone pasted or a tool found."""
        return replaced(data, self._pattern("stored"), self._pattern("keys"), NOT_SAVED)

    def mask_error(self, data: Any) -> Any:
        """For errors and logs. Nobody works on with those, so a doubtful value is masked too."""
        return replaced(data, self._pattern("errors"), self._pattern("keys"), MASK)

    def find(self, text: str) -> Iterable[re.Match[str]]:
        """What `mask` would replace."""
        return (found for found in self._pattern("data").finditer(text) if found[0])

    @property
    def owners(self) -> dict[str, str]:
        """The values that are masked wherever they stand, and whose each is."""
        return {s.value: owner for owner, own in self._by_owner.items() for s in own if s.is_unmistakable}

    def _pattern(self, use: Use) -> re.Pattern[str]:
        """The longest secret goes first, since one may hold another. A group is text to keep."""
        if use not in self._patterns:
            known = {secret for own in self._by_owner.values() for secret in own if secret.value}
            parts = [secret.pattern(use) for secret in sorted(known, key=lambda secret: -len(secret.value))]
            parts += [KEY, PRIVATE_KEY, URL_PASSWORD] if use != "data" else []
            self._patterns[use] = re.compile("|".join(filter(None, parts)))
        return self._patterns[use]


def holds_mask(text: str) -> bool:
    return bool(ANY_MASK.search(text))


def spellings(secret: str) -> str:
    """A pattern for the secret as written, URL-encoded or escaped for JSON, even several times over."""

    def of(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        utf8, utf16 = (character.encode(codec, "surrogatepass") for codec in ("utf-8", "utf-16-be"))
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in utf8)
        numbered = "".join(rf"\\{{1,4}}u{unit}" for unit in utf16.hex(" ", 2).split())
        other = {" ": r"|\+", "\n": r"|\\{1,4}n", "\r": r"|\\{1,4}r", "\t": r"|\\{1,4}t"}.get(character, "")
        return rf"(?:(?i:{percent}|{numbered})|\\{{0,3}}{re.escape(character)}{other})"

    return "".join(map(of, secret))


def replaced(data: Any, pattern: re.Pattern[str], in_structure: re.Pattern[str], mark: str) -> Any:
    """A copy of JSON data, with the mark in place of each match."""

    def walk(data: Any, pattern: re.Pattern[str] = pattern) -> Any:
        match data:
            case str():
                return pattern.sub(
                    lambda found: (found[found.lastindex] if found.lastindex else "") + mark, data
                )
            case list():
                return [walk(part, pattern) for part in data]
            case {"type": "image" | "audio" | "base64" | "redacted_thinking", "data": str(encoded)}:
                return walk(data | {"data": None}) | {"data": encoded}  # a match in it would be chance
            case {"uri": _, "blob": str(encoded)}:
                return walk(data | {"blob": None}) | {"blob": in_base64(encoded, walk)}
            case dict():
                return {
                    walk(key, in_structure): walk(part, in_structure) if key in STRUCTURE else walk(part)
                    for key, part in data.items()
                }
        return data

    return walk(data)


def in_base64(encoded: str, mask: Callable[[str], str]) -> str:
    """A server may send a text file as bytes."""
    with suppress(ValueError):
        text = base64.b64decode(encoded).decode("utf-8")
        if (masked := mask(text)) != text:
            return base64.b64encode(masked.encode("utf-8")).decode("ascii")
    return encoded
