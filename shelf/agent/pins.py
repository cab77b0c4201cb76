"""An "always allow" is given to one definition of one tool on one server, and lapses if either changes."""

import difflib
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from shelf.errors import ShelfError
from shelf.files import replace_file
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import Secrets
from shelf.host.tool import Json, Tool
from shelf.paths import data_home

FORMAT_VERSION = 1


def fingerprint(identity: Json, definition: Json) -> str:
    """Changes with any part of either, and not with the order of their keys."""
    canonical = json.dumps([identity, definition], sort_keys=True)
    return hashlib.sha256(canonical.encode("utf-8")).hexdigest()


def identity(spec: ServerSpec) -> Json:
    """How the host reaches the server. The name that a server gives itself proves nothing."""
    if spec.url:
        return {"url": spec.url, "headers": dict(spec.headers)}
    # In another folder, `python -m server` or `npx server` can be another program.
    return {"command": [spec.command, *spec.args], "env": dict(spec.env), "cwd": spec.cwd or os.getcwd()}


def folder_could_supply(spec: ServerSpec) -> bool:
    """Whether the current folder holds anything that this command line could start."""
    if "-P" in spec.args or "-I" in spec.args:  # Python then ignores the folder
        return False
    named = {word.partition(".")[0] for word in [spec.command, *spec.args]} - {""}
    here = {name.partition(".")[0] for name in os.listdir()}
    return not named.isdisjoint(here) or any(os.path.exists(f"node_modules/{word}") for word in spec.args)


def difference(before: Json, after: Json) -> str:
    old, new = (
        json.dumps(side, indent=1, sort_keys=True, ensure_ascii=False).split("\n") for side in (before, after)
    )
    changed = [line for line in difflib.unified_diff(old, new, n=0, lineterm="") if line[0] in "+-"]
    return "\n".join(changed[2:]) or "A secret in the server's config entry has changed."


class Recall(NamedTuple):
    allowed: bool
    changes: str | None = None  # set when it was allowed once, and has changed since


class Pins:
    """One small file for each tool, so that two hosts running at once never undo each other's."""

    def __init__(self, config_path: Path | None, folder: Path | None = None) -> None:
        self.folder = folder or data_home() / "approvals"
        self._config = str(config_path.resolve()) if config_path else None

    def recall(self, spec: ServerSpec, tool: Tool) -> Recall:
        stored, current = self._read(tool), self._pin(spec, tool)
        if stored is None:
            return Recall(False)
        if stored.get("fingerprint") == current["fingerprint"]:
            return Recall(True)
        # Version 0.1 stored no folder for most commands.
        folderless = fingerprint(identity(spec) | {"cwd": None}, tool.definition)
        if stored.get("fingerprint") == folderless and not spec.cwd and not folder_could_supply(spec):
            return Recall(True)
        return Recall(False, difference(stored.get("approved", {}), current["approved"]))

    def remember(self, spec: ServerSpec, tool: Tool) -> None:
        replace_file(self._path(tool), json.dumps(self._pin(spec, tool), indent=1).encode(), mode=0o600)

    def _pin(self, spec: ServerSpec, tool: Tool) -> Json:
        server = identity(spec)
        shown = server | {part: sorted(server[part]) for part in ("env", "headers") if part in server}
        return {
            "version": FORMAT_VERSION,
            "config": self._config,
            "key": tool.key,
            "fingerprint": fingerprint(server, tool.definition),
            "approved": Secrets(spec.secrets).mask_error({"server": shown, "tool": tool.definition}),
        }

    def _path(self, tool: Tool) -> Path:
        return self.folder / (fingerprint({"config": self._config}, {"key": tool.key})[:24] + ".json")

    def _read(self, tool: Tool) -> Json | None:
        try:
            stored = json.loads(self._path(tool).read_bytes())
        except (OSError, ValueError):  # what can't be read approves nothing, so the person is asked
            return None
        if not isinstance(stored, dict):
            return None
        if stored.get("version") != FORMAT_VERSION:
            raise ShelfError(f"{self._path(tool)} is from a newer One Shelf. Upgrade, or delete that file.")
        return stored
