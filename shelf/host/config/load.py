"""The two ways in: a config, and one server named on the command line."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shelf.errors import ConfigError, UsageError
from shelf.host.config.addresses import looks_like_address
from shelf.host.config.commands import split_words
from shelf.host.config.entry import flattened, read_entry
from shelf.host.config.file_switches import apply_file_switches
from shelf.host.config.files import parse, read_config_text
from shelf.host.config.ids import derived_id
from shelf.host.config.layout import find_layout
from shelf.host.config.spec import Config, ServerSpec
from shelf.host.config.switches import Switches, read_switches
from shelf.host.config.values import BadEntry
from shelf.host.config.variables import workspace_of
from shelf.host.config.windows_paths import refuse_mangled_paths
from shelf.text import printable


def load_config(source: str | os.PathLike[str] | Mapping[str, Any]) -> Config:
    """The servers of a file or a mapping. A fault in one entry becomes that server's `problem`."""
    path = None if isinstance(source, Mapping) else Path(os.path.expanduser(source))
    try:
        text = read_config_text(path) if path else ""
        layout = find_layout(parse(text, path) if path else source)
        refuse_mangled_paths(layout.entries, text)
    except ConfigError as error:
        raise ConfigError(printable(f"{path or 'The config'} {error}")) from None

    path = Path(os.path.abspath(path)) if path else None
    workspace = workspace_of(path)
    entries = {name: flattened(entry) for name, entry in layout.entries.items()}
    switches = {
        name: read_switches(entry if isinstance(entry, Mapping) else {}) for name, entry in entries.items()
    }
    for settings in layout.settings:
        apply_file_switches(settings, switches)
    servers = [read_entry(name, entry, switches[name], workspace) for name, entry in entries.items()]
    return Config(tuple(servers), layout.rules, path)


def server_from_text(text: str) -> ServerSpec:
    """The server that a URL or a command line names, under an id derived from it."""
    text = text.strip()
    is_address = looks_like_address(text)
    try:
        words = [text] if is_address else split_words(text)
    except BadEntry as error:
        raise UsageError(f"--server can't be read: {error}") from None
    if not words:
        raise UsageError('--server needs a URL or a command, such as: --server "python server.py"')
    return read_entry(derived_id(words), {"url" if is_address else "command": text}, Switches(), Path.cwd())
