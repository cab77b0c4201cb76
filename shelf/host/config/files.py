"""From a file to plain data. Messages here continue a sentence that begins with the file's name."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from shelf.errors import ConfigError
from shelf.host.config.jsonc import BACKSLASH_ADVICE, parse_json, paste_advice, place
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
        reason = "it is a folder" if os.path.isdir(path) else getattr(error, "strerror", "it is no file name")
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
        raise ConfigError(_toml_fault(str(error), text)) from None


def _toml_fault(message: str, text: str) -> str:
    reason, _, where = message.removesuffix(")").rpartition(" (at ")
    if where == "end of document":
        where = place(text, len(text))
    line_number, column = map(int, re.findall(r"\d+", where))
    line = text.split("\n")[line_number - 1]
    if re.search("Unescaped|hex value|Unicode scalar", reason) or re.search(r'"[A-Za-z]:\\\w', line):
        return f"has a single backslash at {where}. {BACKSLASH_ADVICE}"
    if re.search("overwrite|twice|Duplicate|redefine", reason):
        return f"repeats a key at {where}. Rename or remove one of the two."
    advice = paste_advice(line[column - 1 :]) or f"{reason}. Check the quotes and brackets there."
    return f"is not valid TOML at {where}: {advice}"


def _nearest_file(path: Path) -> str:
    with suppress(OSError):
        # Whole names would make any two .json files look alike.
        by_stem = {other.stem: other.name for other in sorted(path.parent.iterdir()) if other.is_file()}
        return did_you_mean(
            path.name, (name for stem, name in by_stem.items() if did_you_mean(path.stem, [stem]))
        )
    return ""
