"""Which of a server's values to mask. Masking "1" or a folder would ruin messages and protect nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import unquote, unquote_plus

from shelf.host.config.spec import ServerSpec

SECRET_NAME = re.compile(r"token|secret|key|pass|pwd|auth|credential|cookie|bearer|(\b|_)(pat|pin)\b", re.I)
TRIVIAL = re.compile(
    r"true|false|yes|no|on|off|none|null|auto|default|debug|info|warn(ing)?|error|critical|verbose|stdio|"
    r"https?|json|production|development|test|localhost|127\.0\.0\.1|0\.0\.0\.0|([a-z_]+\.)?utf-?8|bearer",
    re.I,
)
PATH = re.compile(r"(/|~|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\)[^+=@]*")
URL = re.compile(r"://(?P<authority>[^/?#\s]*)(?P<path>[^?#\s]*)(?P<query>\S*)")
# --token=abc, TOKEN=abc, "token": "abc" and Authorization: Bearer abc
SETTING = re.compile(r"""(?<![\w-])([\w-]++)["']?\s?[=:]\s?["']?(?!//)((?:Bearer |Basic )?[^\s"',;&]+)""")
TOKEN_PREFIXES = ("sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "hf_")


def secrets_of(spec: ServerSpec, expanded: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    found = list(_inside(spec.url))
    for name, value in [*spec.env.items(), *spec.headers.items(), *expanded]:
        found += [*_named(name, value), *_inside(value)]
    for before, word in pairwise(["", spec.command, *spec.args]):
        found += _inside(word)
        name, _, value = word.partition("=")
        if re.fullmatch(r"[\w-]+", name) and SECRET_NAME.search(name):
            found += _named(name, value)
        follows_flag = before.startswith("-") and "=" not in before and not word.startswith("-")
        if follows_flag and SECRET_NAME.search(before):
            found += _named(before, word)
        elif before and _token_like(word) and not os.path.exists(word):
            found.append(word)
    return tuple(dict.fromkeys(secret for secret in found if len(secret) >= 3))


def _named(name: str, value: str) -> Iterator[str]:
    """The value, each of its lines and what follows "Bearer". A telling name lowers the bar."""
    for part in [value, *value.splitlines(), *re.findall(r"(?i)^\s*(?:bearer|basic|token) +(\S+)", value)]:
        part = part.strip()
        if TRIVIAL.fullmatch(part):
            continue
        if SECRET_NAME.search(name):
            if len(part) >= 4 and not (PATH.fullmatch(part) and os.path.exists(part)):
                yield part
        elif len(part) >= 6 and not PATH.fullmatch(part) and not name.upper().endswith("PATH"):
            yield part


def _inside(text: str) -> Iterator[str]:
    for name, value in SETTING.findall(text):
        inner_name, _, inner_value = value.partition("=")  # --env=TOKEN=abc
        if SECRET_NAME.search(name) or _token_like(value):
            yield from _named("secret", value)
        if SECRET_NAME.search(inner_name):
            yield from _named("secret", inner_value)
    yield from re.findall(r"""\b(?:Bearer|Basic) +([^\s"',]{4,})""", text)
    for url in URL.finditer(text):
        userinfo = url["authority"].rpartition("@")[0]
        user, colon, password = userinfo.partition(":")
        parts = [userinfo, password if colon else user, *filter(_token_like, [user, *url["path"].split("/")])]
        yield from parts + [unquote(part) for part in parts]
        for pair in re.split("[?&#]", url["query"]):
            name, _, value = pair.rpartition("=") if pair.count("=") < 2 else pair.partition("=")
            for spelling in (value, unquote_plus(value)):
                yield from _named(name, spelling)


def _token_like(word: str) -> bool:
    if not re.fullmatch(r"[\w+=.~-]{10,}", word) or word.startswith("-") or word.endswith((".py", ".js")):
        return False
    switches = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]", word))
    return word.startswith(TOKEN_PREFIXES) or switches >= 3 or bool(re.search(r"[A-Za-z0-9]{20}", word))
