"""A local server's command, arguments, environment and folder."""

import io
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shelf.host.config.spec import ServerSpec
from shelf.host.config.values import BadEntry, as_names, as_table, as_text, given, is_comment, setting
from shelf.host.config.variables import Variables

SHELL_OPERATORS = ("&&", "||", "|", ";", ">", "<", "2>", "2>&1", "&")
MAX_COMMAND_CHARACTERS = 100_000


def with_command(spec: ServerSpec, entry: Mapping[str, Any], variables: Variables) -> ServerSpec:
    cwd = _folder(entry, variables)
    env = _environment(entry, variables)
    variables.own = env  # mcp-remote's users write "Authorization:${TOKEN}" and set TOKEN under "env"
    args = _arguments(setting(entry, "args"))
    words = _command_words(setting(entry, "command"), variables, cwd or "", bool(args))
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):  # TOKEN=abc python server.py
        name, _, value = words.pop(0).partition("=")
        env[name] = variables.expand_env(name, value)
    words = [variables.expand(word) for word in [*words, *args]] if words else []
    if not words or not words[0]:
        raise BadEntry("'command' is empty. Name the program that starts the server.")
    return replace(spec, command=words[0], args=tuple(words[1:]), env=env, cwd=cwd)


def split_words(line: str) -> list[str]:
    if len(line) > MAX_COMMAND_CHARACTERS:
        raise BadEntry(f"The command is over {MAX_COMMAND_CHARACTERS:,} characters. Put it in a script.")
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32" or re.search(r"""(^|[\s"])([A-Za-z]:|\.)\\\w""", line):
        lexer.escape = ""  # these backslashes separate folders
    try:
        return list(lexer)
    except ValueError:
        raise BadEntry("The command has a quote that is never closed. Close it.") from None


def load_env_files(entry: Mapping[str, Any], variables: Variables) -> None:
    for key, names in given(entry, "envFile"):
        from dotenv import dotenv_values
        from dotenv.parser import parse_stream

        for name in names if isinstance(names, list) else [names]:
            text = variables.read_file(as_text(key, name))
            for line in parse_stream(io.StringIO(text)):
                if line.error:
                    raise BadEntry(f"'{key}' can't be read from line {line.original.line}. Write NAME=value.")
            values = dotenv_values(stream=io.StringIO(text))
            variables.own |= {k: as_text(k, v) for k, v in values.items() if v is not None}


def _command_words(command: Any, variables: Variables, cwd: str, has_args: bool) -> list[str]:
    """A path with spaces looks like a command line, so the disk decides which it is."""
    if isinstance(command, list | tuple):
        return [as_text("command", word) for word in command]
    line = as_text("command", command).strip()

    def is_program(text: str) -> bool:
        path = variables.expand(text)
        return os.path.isfile(os.path.join(cwd, path)) or shutil.which(path) is not None

    if isinstance(command, os.PathLike) or not re.search(r"""[\s"]|^'""", line) or is_program(line):
        return [line]
    if re.match(r"""[^\s"'=]*[/\\]""", line):
        for gap in re.finditer(" +", line[:1000]):
            if is_program(line[: gap.start()]):
                return [line[: gap.start()], *_without_shell(split_words(line[gap.end() :]))]
        if has_args and " -" not in line:
            return [line]  # a missing program, which is best reported under its whole name
    return _without_shell(split_words(line))


def _without_shell(words: list[str]) -> list[str]:
    if any(word in SHELL_OPERATORS for word in words):
        raise BadEntry("'command' needs a shell, and is run without one. Use 'cwd' and 'env', or a script.")
    return words


def _arguments(args: Any) -> list[str]:
    if args is None or args == "":
        return []
    if isinstance(args, list | tuple):
        return [as_text("args", word) for word in args]
    if isinstance(args, str | os.PathLike):
        word = as_text("args", args)
        if os.path.exists(word) or not re.search(r"\s|^System\.Object", word):
            return [word]
    raise BadEntry("""'args' must be a list with one item for each argument, such as ["-y", "server"].""")


def _environment(entry: Mapping[str, Any], variables: Variables) -> dict[str, str]:
    env = dict(variables.own)
    for name in as_names("env_vars", _forwarded(setting(entry, "env_vars") or [])):
        if (value := variables.get(name)) is not None:
            env[name] = value
    for key, value in as_table("env", setting(entry, "env", "environment")).items():
        name = as_text("env", key)
        if not name or "=" in name:
            raise BadEntry("""A name in 'env' is empty or holds "=". Write {"NAME": "value"}.""")
        if value is None:
            env.pop(name, None)
        elif not is_comment(name):
            env[name] = variables.expand_env(name, as_text(name, value))
    return env


def _forwarded(names: Any) -> Any:
    """Codex allows a table with a `name` in place of a name."""
    if isinstance(names, list):
        return [item.get("name") if isinstance(item, Mapping) else item for item in names]
    return names


def _folder(entry: Mapping[str, Any], variables: Variables) -> str | None:
    if not (written := setting(entry, "cwd")):
        return None
    folder = variables.workspace / variables.expand(as_text("cwd", written))
    if not os.path.isdir(folder):
        raise BadEntry(f"'cwd' is {folder}, which is not a folder. Create it, or correct the path.")
    return str(folder)
