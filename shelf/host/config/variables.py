"""The placeholders that hosts allow in a value: ${VAR} and its kin, and a leading ~."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from shelf.errors import ConfigError
from shelf.host.config.files import read_text
from shelf.host.config.values import BadEntry, as_text

# Other forms, such as ${1} or ${name%.txt}, belong to a shell script and stay as they are.
PLACEHOLDER = re.compile(
    r"\$\{(?:(?P<kind>input|file|command|config|workspaceFolder):(?!-)(?P<subject>[^{}]*+)"
    r"|(?:env:|localEnv:)?(?P<name>[A-Za-z_][\w.]*+(?:\(x86\))?|/)(?::-(?P<default>(?:\$\{[^{}]*+\}|[^{}])*+))?)\}"
)
EDITOR_FOLDERS = (".vscode", ".cursor", ".gemini", ".zed", ".codex", ".claude", ".roo", ".devcontainer")
MAX_SIDE_FILE_BYTES = 64 * 1024


def workspace_of(config: Path | None) -> Path:
    if config is None:
        return Path.cwd()
    return config.parent.parent if config.parent.name in EDITOR_FOLDERS else config.parent


@dataclass
class Variables:
    """Expands the values of one entry, and remembers what it put in, since that may be secret."""

    workspace: Path
    own: dict[str, str] = field(default_factory=dict)  # what the entry sets, which wins over the shell
    used: list[tuple[str, str]] = field(default_factory=list)

    def expand(self, text: str) -> str:
        if re.match(r"~($|[/\\])", text):
            return os.path.expanduser("~") + PLACEHOLDER.sub(self._replacement, text[1:])
        return PLACEHOLDER.sub(self._replacement, text)

    def expand_env(self, key: str, text: str) -> str:
        """A bare $VAR counts only as a whole value: anywhere else it may be part of a password."""
        if not re.fullmatch(r"\$[A-Za-z_]\w*", text):
            return self.expand(text)
        if self.get(text[1:]) is None and not re.fullmatch(r"\$[A-Z]+(_[A-Z0-9]+)*", text):
            raise BadEntry(
                f"'{key}' starts with $, but names no variable that is set. "
                "Set it, or move the value to an 'envFile' if the $ is part of it."
            )
        return self.require(text[1:])

    def get(self, name: str) -> str | None:
        value = self.own.get(name, os.environ.get(name))
        if value:
            self.used.append((name, value))
        return value

    def require(self, name: str) -> str:
        value = self.get(name)
        if value is None:
            raise BadEntry(f"The variable {name} is not set. Set it in your shell or in an 'envFile'.")
        return value

    def read_file(self, name: str) -> str:
        path = self.workspace / self.expand(name)
        try:
            return read_text(path, MAX_SIDE_FILE_BYTES)
        except ConfigError as error:
            raise BadEntry(f"{path} {error}") from None

    def _replacement(self, found: re.Match[str]) -> str:
        if found["kind"]:
            return self._special(found["kind"], found["subject"])
        built_in = {
            "workspaceFolder": str(self.workspace),
            "workspaceRoot": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if found["name"] in built_in:
            return built_in[found["name"]]
        if found["default"] is None:
            return self.require(found["name"])
        return self.get(found["name"]) or self.expand(found["default"])

    def _special(self, kind: str, subject: str) -> str:
        if kind == "file":
            content = as_text(subject, self.read_file(subject).strip())
            self.used.append((Path(subject).stem, content))
            return content
        variable = re.sub(r"[^A-Z0-9]+", "_", subject.upper()).strip("_") or "VALUE"
        raise BadEntry(
            f"${{{kind}:{subject}}} is a value that only VS Code can supply. "
            f"Write ${{env:{variable}}} in its place, and set {variable} in your shell."
        )
