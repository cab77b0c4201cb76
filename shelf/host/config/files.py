"""From a file to plain data. Messages here continue a sentence that begins with the file's name."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from shelf.errors import ConfigError
from shelf.host.config.jsonc import BACKSLASH_ADVICE, parse_json, place
from shelf.host.config.values import WrittenFloat
from shelf.text import did_you_mean

MAX_CONFIG_BYTES = 16 * 1024 * 1024
EXAMPLE = '{"mcpServers": {"NAME": {"command": "python", "args": ["server.py"]}}}'


def read_text(path: Path, limit: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise ConfigError(f"does not exist.{_nearest_file(path) or ' Check the path.'}") from None
    except (OSError, ValueError) as error:
        reason = "it is a folder" if path.is_dir() else getattr(error, "strerror", "it is no file name")
        raise ConfigError(f"can't be read: {reason}. Name a file that you can open.") from None
    if len(data) > limit:
        raise ConfigError(f"is over the limit of {limit // 1024:,} KB. Copy what is needed to a new file.")
    try:
        return re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(errors="replace")
        raise ConfigError(f"is not UTF-8 at {place(before, len(before))}. Save it as UTF-8.") from None


def read_config_text(path: Path) -> str:
    text = read_text(path, MAX_CONFIG_BYTES)
    if not text.strip():
        raise ConfigError(f"is empty. A config looks like this: {EXAMPLE}")
    return text


def parse(text: str, path: Path) -> Any:
    is_toml = path.suffix.lower() == ".toml" or re.search(r"^\[mcp_servers\b", text, re.MULTILINE)
    try:
        return _parse_toml(text) if is_toml else parse_json(text)
    except (RecursionError, ValueError):
        raise ConfigError("is nested too deeply or holds an endless number. Remove that part.") from None


def _parse_toml(text: str) -> Any:
    try:
        return tomllib.loads(text, parse_float=WrittenFloat)
    except tomllib.TOMLDecodeError as error:
        reason, _, where = str(error).removesuffix(")").rpartition(" (at ")
        if where == "end of document":
            where = place(text, len(text))
        if re.search("Unescaped|hex value|Unicode scalar", reason):
            raise ConfigError(f"has a single backslash at {where}. {BACKSLASH_ADVICE}") from None
        if re.search("overwrite|twice|Duplicate|redefine", reason):
            raise ConfigError(f"repeats a key at {where}. Rename or remove one of the two.") from None
        raise ConfigError(f"is not valid TOML at {where}: {reason}. Check the quotes there.") from None


def _nearest_file(path: Path) -> str:
    with suppress(OSError):
        return did_you_mean(path.name, (other.name for other in path.parent.iterdir()))
    return ""
