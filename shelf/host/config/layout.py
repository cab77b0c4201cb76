"""Where each host keeps its servers in a file. Messages continue a sentence that begins with its name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shelf.errors import ConfigError
from shelf.host.config.addresses import URL_KEYS
from shelf.host.config.files import EXAMPLE
from shelf.host.config.values import BadEntry, given, is_comment
from shelf.text import did_you_mean

SECTIONS = ("mcpServers", "servers", "context_servers")  # these also match mcp_servers and mcp.servers
WRAPPERS = ("mcp", "settings", "customizations", "vscode")  # VS Code's settings, workspaces and containers
NOT_SERVERS = (*SECTIONS, "mcp", "tools", "permissions", "agent", "projects", "inputs", "rules")
MAX_SERVERS = 1000


@dataclass(frozen=True)
class Layout:
    entries: Mapping[str, Any]
    settings: Sequence[Mapping[str, Any]]  # the tables around the entries, which may hold switches
    rules: Sequence[Any]


def find_layout(document: Any) -> Layout:
    if not isinstance(document, Mapping):
        raise ConfigError(f"must hold one object, such as: {EXAMPLE}")
    project = _current_project(document)
    entries = _in_sections(document) | _in_sections(project)
    if entries:
        settings = document
        entries |= _strays(document, entries)
    else:
        entries = _bare(document)
        settings = {key: value for key, value in document.items() if key not in entries}

    if not entries:
        raise ConfigError(f"names no servers.{_hint(document)} A config looks like this: {EXAMPLE}")
    if len(entries) > MAX_SERVERS:
        raise ConfigError(f"names more than {MAX_SERVERS:,} servers. Split it into smaller files.")
    if not all(isinstance(name, str) and name.strip() for name in entries):
        raise ConfigError("has a server whose name is empty or not text. Give it a name.")
    rules = settings.get("rules", ())
    if not isinstance(rules, list | tuple):
        raise ConfigError("has 'rules' that are not a list. Put them in square brackets.")
    return Layout(entries, (settings, project), rules)


def _is_entry(value: Any) -> bool:
    """A section may hold a server called "command", so the value's type counts too."""
    return any(
        not isinstance(inner, Mapping) or isinstance(inner.get("path"), str)
        for _, inner in given(value, "command", *URL_KEYS)
    )


def _in_sections(scope: Any, depth: int = 3) -> dict[str, Any]:
    sections = [
        section
        for _, inner in given(scope, *WRAPPERS)
        if depth and (section := _in_sections(inner, depth - 1))
    ]
    for key, section in given(scope, *SECTIONS):
        if section and not isinstance(section, Mapping):
            raise ConfigError(f"must give each server a name under '{key}', like this: {EXAMPLE}")
        if section and (not _is_entry(section) or any(map(_is_entry, section.values()))):
            sections.append(section)

    entries: dict[str, Any] = {}
    for section in sections:
        for name, entry in section.items():
            if not is_comment(name) and entries.setdefault(name, entry) != entry:
                raise ConfigError(f"has two servers called '{name}', in different sections. Rename one.")
    return entries


def _bare(document: Mapping[str, Any]) -> dict[str, Any]:
    """Servers at the top level. Once there is one, its neighbours count too, so a broken one is reported."""
    if not any(map(_is_entry, document.values())):
        return {}
    return {
        name: value
        for name, value in document.items()
        if not is_comment(name) and isinstance(value, Mapping)
        if _is_entry(value) or name not in NOT_SERVERS
    }


def _strays(document: Mapping[str, Any], entries: Mapping[str, Any]) -> dict[str, BadEntry]:
    """Servers that were pasted one closing brace too late."""
    return {
        name: BadEntry("It stands outside the section that holds the other servers. Move it in there.")
        for name, value in document.items()
        if name not in entries and not is_comment(name) and _is_entry(value) and "args" in value
    }


def _current_project(document: Mapping[str, Any]) -> Mapping[str, Any]:
    """What ~/.claude.json holds for the current folder, or else for the nearest folder above it."""
    projects = document.get("projects")
    if not isinstance(projects, Mapping):
        return {}
    by_folder = {_canonical(folder): project for folder, project in projects.items()}
    folder, below = _canonical(os.getcwd()), None
    while folder not in by_folder and folder != below:
        folder, below = os.path.dirname(folder), folder
    project = by_folder.get(folder)
    return project if isinstance(project, Mapping) else {}


def _canonical(folder: object) -> str:
    try:
        return os.path.normcase(os.path.realpath(str(folder)))
    except ValueError:
        return ""


def _hint(document: Mapping[str, Any]) -> str:
    projects = document.get("projects")
    if isinstance(projects, Mapping) and any(given(project, *SECTIONS) for project in projects.values()):
        return " Those under 'projects' count only in their own folder, so run this from there."
    hints = (did_you_mean(str(key), SECTIONS) for key in list(document)[:100] if key not in SECTIONS)
    return next(filter(None, hints), "")
