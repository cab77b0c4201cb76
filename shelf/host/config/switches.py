"""The keys of an entry that switch a server or its tools off. What can't be read keeps the server off."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from shelf.host.config.values import BadEntry, as_flag, as_names, is_comment, plain_key

OFF = ("disabled", "disable", "isDisabled")
ON = ("enabled", "enable", "isEnabled", "active", "isActive")
INCLUDE = ("includeTools", "includedTools", "enabledTools", "allowedTools", "allowTools")
EXCLUDE = ("excludeTools", "excludedTools", "disabledTools", "disallowedTools", "blockedTools", "hiddenTools")
APPROVE = ("autoApprove", "alwaysAllow", "trust")

KINDS = {plain_key(key): keys for keys in (OFF, ON, INCLUDE, EXCLUDE, APPROVE) for key in keys}
HIDING = (
    r"(exclude|include|disable|enable|block|deny|denied|hide|hidden|ignore|allow|only|filter|black|white)"
)
SOUNDS_LIKE_HIDING = re.compile(rf"{HIDING}(d|ed|list)?(tools?)?|tools?{HIDING}(d|ed|list|s)?")


@dataclass
class Switches:
    disabled: bool = False
    include: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    approve: list[str] = field(default_factory=list)
    problem: str | None = None

    def include_only(self, key: str, names: list[str]) -> None:
        """A tool must be on every include list, and lists with globs can't be merged into one."""
        if self.include is None or self.include == ["*"] or self.include == names:
            self.include = names
        elif names != ["*"]:
            if any(re.search(r"[*?\[]", name) for name in [*self.include, *names]):
                raise BadEntry(f"'{key}' is a second list of tools to include. Keep one list.")
            wanted = set(names)
            self.include = [name for name in self.include if name in wanted]


def read_switches(entry: Mapping[str, Any]) -> Switches:
    """Every key is read even after a fault, so that a broken server keeps what curation it has."""
    switches = Switches()
    for key, value in entry.items():
        try:
            if value is not None and not is_comment(key):
                _read_switch(switches, key, value)
        except BadEntry as error:
            switches.problem = switches.problem or str(error)
    return switches


def _read_switch(switches: Switches, key: str, value: Any) -> None:
    kind = KINDS.get(plain_key(key))
    if kind in (OFF, ON):
        switches.disabled |= as_flag(key, value) == (kind is OFF)
    elif kind is EXCLUDE:
        switches.exclude += as_names(key, value)
    elif plain_key(key) == "tools" and isinstance(value, Mapping):
        _read_tool_table(switches, value)
    elif kind is INCLUDE or plain_key(key) == "tools":
        # Gemini CLI allows "name(arguments)" here.
        switches.include_only(key, [name.partition("(")[0] for name in as_names(key, value)])
    elif plain_key(key) == "trust" or (kind is APPROVE and isinstance(value, bool)):
        switches.approve += ["*"] if as_flag(key, value) else []
    elif kind is APPROVE:
        switches.approve += as_names(key, value)
    else:
        refuse_unknown_hiding(key)
        refuse_near_miss(key, [*OFF[:1], *ON[:1], *INCLUDE, *EXCLUDE])


def _read_tool_table(switches: Switches, tools: Mapping[str, Any]) -> None:
    """A table for each tool, as in Codex, or just true or false."""
    for name, tool in tools.items():
        if isinstance(tool, Mapping):
            own = read_switches(tool)
        elif isinstance(tool, bool):
            own = Switches(disabled=not tool)
        else:
            raise BadEntry("'tools' can't be read. To hide tools, use 'includeTools' or 'excludeTools'.")
        if own.problem:
            raise BadEntry(own.problem)
        switches.exclude += [str(name)] if own.disabled else []


def refuse_unknown_hiding(key: object) -> None:
    if SOUNDS_LIKE_HIDING.fullmatch(plain_key(key)):
        raise BadEntry(f"'{key}' is not a known key. Use 'disabled', 'includeTools' or 'excludeTools'.")


def refuse_near_miss(key: object, known: Collection[str], closeness: float = 0.8) -> None:
    """A typo in a key that hides something would otherwise leave it on offer."""
    spellings = {plain_key(name): name for name in known}
    if nearest := difflib.get_close_matches(plain_key(key)[:60], spellings, n=1, cutoff=closeness):
        raise BadEntry(f"'{key}' is not a known key. Did you mean '{spellings[nearest[0]]}'?")
