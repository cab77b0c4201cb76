"""Finding the secrets in a config entry, by their names, their places and their formats."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any
from urllib.parse import unquote, unquote_plus

from shelf.host.secrets import KEY, Secret

# Names are matched in snake_case. The last word says what a value is: TOKEN_URL and PASS_RATE are settings.
SECRET_WORD = (
    r"token|secret|passw(or)?d|passphrase|credentials?|cookie|authorization|_pwd"
    r"|(^|_)(pass|pat|pin|bearer)|(api|access|private|secret|license|signing|encryption)_?key"
)
SECRET_NAME = re.compile(rf"({SECRET_WORD})(_?\d+)?$")
# Under these, such as STRIPE_KEY, MAP_KEY and GITHUB_TOKEN_WORK, it depends on the value.
DOUBTFUL_NAME = re.compile(
    rf"(key|auth)$|({SECRET_WORD})_(?!(\w+_)?(file|path|dir|url|uri|id|name|user|host|env|var)$)"
)
SETTING_KEY = re.compile(r"(project|space|issue|cache|sort|partition|primary|routing)_key$")
LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=~-]{8,}|[\w+/=.~-]{24,}")
NO_VALUE = re.compile(r"true|false|yes|no|on|off|none|null|bearer|.{0,2}|\$[A-Z_]+|.*\{.*\}|<.*>", re.I)

URL = re.compile(r"(?P<web>https?)?://(?P<authority>[^/?#\s]*)(?P<path>[^?#\s]*)(?P<query>\S*)")
# --token=abc, TOKEN=abc, "token": "abc" and Authorization: Bearer abc
SETTING = re.compile(r"""(?<![\w-])([\w-]++)["']?\s?[=:]\s?["']?(?!//)((?:Bearer |Basic )?[^\s"',;&]+)""")
WITH_SCHEME = re.compile(r"(?:(Bearer|Basic|token) +(?=\S+$))?(.*)", re.I)
FLAG = re.compile(r"-(?!-no-)[\w-]+")  # that may take a value


def secrets_in(value: Any, name: str = "") -> Iterator[Secret]:
    """Those in an entry, or in the part of one that stands under this name."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from secrets_in(part, str(key))
    elif isinstance(value, list | tuple):
        for before, word in pairwise(["", *value]):
            is_its_value = FLAG.fullmatch(str(before)) and not str(word).startswith("-")
            yield from secrets_in(word, str(before) if is_its_value else "")
    elif isinstance(value, str | int):
        yield from under_name(name, str(value))
        yield from inside(str(value))


def under_name(name: str, value: str) -> Iterator[Secret]:
    """Each line of the value, less a leading "Bearer"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")
    for line in value.splitlines():
        scheme, line = WITH_SCHEME.findall(line.strip())[0]
        if NO_VALUE.fullmatch(line) or line.startswith("-----"):
            continue
        is_doubtful = DOUBTFUL_NAME.search(words) and not SETTING_KEY.search(words)
        is_named = SECRET_NAME.search(words) or (is_doubtful and LIKE_A_KEY.fullmatch(line))
        if (is_named or looks_random(line)) and not os.path.exists(line):
            yield Secret(line, scheme or name, is_sure=bool(is_named or scheme))


def inside(text: str) -> Iterator[Secret]:
    """Those in a command line, a URL or JSON."""
    yield from (Secret(key) for key in re.findall(KEY, text))
    name, equals, value = text.partition("=")
    settings = SETTING.findall(text) + ([(name, value)] if equals and re.fullmatch(r"[\w-]+", name) else [])
    inner = [found for _, value in settings for found in SETTING.findall(value)]  # --env=TOKEN=abc
    for name, value in settings + inner:
        yield from under_name(name, value)
    for url in URL.finditer(text):
        user, colon, password = url["authority"].rpartition("@")[0].partition(":")
        # A lone name is a token in https://NAME@, but not in ssh://git@
        given, before = (password, f"://{user}") if password else (user if colon or url["web"] else "", ":")
        if not NO_VALUE.fullmatch(given):
            yield from (Secret(spelling, before) for spelling in (given, unquote(given)))
        for part in filter(looks_random, [user, *url["path"].split("/")]):
            yield Secret(part, is_sure=False)
        for pair in re.split("[?&#]", url["query"]):
            name, _, value = pair.partition("=")
            yield from under_name(name if value else "", unquote_plus(value or name))


def looks_random(word: str) -> bool:
    if not re.fullmatch(r"[\w+=.~-]{10,}", word) or word.startswith("-") or word.endswith((".py", ".js")):
        return False
    changes = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", word))
    return changes >= 3 or bool(re.search(r"[A-Za-z0-9]{20}", word))
