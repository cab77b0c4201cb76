"""A request that a person sends with no model: its host, its result, and the files that `--save` keeps."""

import mimetypes
import os
import re
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from urllib.parse import unquote

from cyclopts import Parameter

from shelf.cli.options import BUNDLED, AsJson, ShelfOptions
from shelf.cli.output import err, out, out_json, write_exactly
from shelf.cli.reports import none_came_up, report_troubles, troubles_as_json
from shelf.errors import AmbiguousTool, ServerUnavailable, ShelfError, UnknownTool, UsageError
from shelf.files import create_file
from shelf.host.host import Host
from shelf.host.registry import Registry
from shelf.host.results import Result, decode_base64
from shelf.host.secrets import holds_mask
from shelf.host.tool import Json
from shelf.text import counted

NOT_EXACT = "it holds a secret of the config, which the host masks."
WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt).)(\.|$)")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DirectOptions:
    server_id: str | None = None
    """Which server. No other is started."""
    as_json: AsJson = False
    shelf: ShelfOptions = BUNDLED

    @asynccontextmanager
    async def open(self, name: str | None) -> AsyncIterator[Host]:
        """A host for one request. If that names its server, by id, prefix or key, no other is started."""
        config, server_id = self.shelf.load(), self.server_id
        named = Registry(config.servers, {}).named_server(name or "") if server_id is None else server_id
        if named is not None:
            # Switched off and not dropped, so that their secrets are still masked and their ids still known.
            specs = [spec if spec.id == named else replace(spec, disabled=True) for spec in config.servers]
            config = replace(config, servers=specs)
        async with Host(config, wait=False, log=self.shelf.log) as host:
            if named is not None:
                host.connection(named)  # which raises if there is none
            try:
                yield host
            except AmbiguousTool as error:
                raise AmbiguousTool(f"{error}\nOn the command line, that is --server-id ID.") from None
            except ServerUnavailable as error:  # a failure, not a wrong use
                raise ShelfError(str(error)) from None
            except UnknownTool as error:
                if named is None or server_id is not None:
                    raise
                advice = f"Only {named} was asked. For another, add --server-id ID."
                raise UnknownTool(f"{error}\n{advice}") from None

    def show_listing(self, host: Host, name: str | None, found: Json, text: str, total: str) -> int:
        """Print what was found, and then the servers' troubles. With a name, there is no total."""
        only = self.server_id or host.registry.named_server(name or "")
        if self.as_json:
            out_json(found | troubles_as_json(host, only))
        elif text:
            out(text)
        if not self.as_json and name is None:
            err(f"\n{total}.", "dim")
        report_troubles(host, self.shelf, only)
        return int(none_came_up(host))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ResultOptions(DirectOptions):
    save: Path | None = None
    """Save the result's files in this folder. None is overwritten."""

    @asynccontextmanager
    async def open(self, name: str | None) -> AsyncIterator[Host]:
        try:
            if self.save:  # before the request, since a call can't always be made twice
                self.save.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"--save takes a folder, and {self.save} can't be one: {error.strerror}."
            ) from None
        async with super().open(name) as host:
            yield host

    def show_result(self, result: Result, more: Json, end: str = "\n") -> int:
        """Print it and save its files. `more` is for the JSON, and `end` for a file that stdout leads to."""
        files = files_in(result.raw)
        saved, problems = save_files(files, self.save) if self.save else ([], [])
        if self.as_json:
            listed = {"files": list(map(str, saved))} if self.save else {}
            out_json({"text": result.text, "is_error": result.is_error} | more | listed)
        elif result.is_error:
            err(result.text)
        elif is_a_file(sys.stdout):  # it obeys no control codes, so it gets the exact text
            write_exactly(sys.stdout.buffer, (result.text + end).encode("utf-8"))
            if holds_mask(result.text):
                err(f"This is no exact copy: {NOT_EXACT}", "yellow")
        else:
            out(result.text)
        for path in saved:
            err(f"Saved {path}", "dim")
        for problem in problems:
            err(problem, "red")
        if self.save and not files:
            err("The result holds no file, so nothing was saved.", "yellow")
        elif not self.save and (binary := sum(file.is_base64 for file in files)):
            err(f"The result holds {counted(binary, 'file')}. To keep such files, add --save FOLDER.", "dim")
        return int(result.is_error or bool(problems))


ANY_SERVER, NO_FILES = DirectOptions(), ResultOptions()


def is_a_file(stream: TextIO) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


class File(NamedTuple):
    name: str
    content: str
    is_base64: bool


def file_name(uri: str, media_type: str | None) -> str:
    """The end of the URI, as a name that is legal, visible and no more than a name on every system."""
    last = re.split(r"[/\\]", unquote(re.split(r"[?#]", uri)[0]).rstrip("/"))[-1]
    name = re.sub(r"[^\w.-]", "_", last)[-60:].strip(".-") or "file"
    if "." not in name:
        name += mimetypes.guess_extension((media_type or "").partition(";")[0].strip(), strict=False) or ""
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name


def files_in(raw: Any) -> list[File]:
    """The images, audio and resources in the reply to a call, a read or a prompt."""
    blocks = [*getattr(raw, "content", ()), *(message.content for message in getattr(raw, "messages", ()))]
    files = []
    for part in [*getattr(raw, "contents", ()), *(getattr(block, "resource", block) for block in blocks)]:
        if hasattr(part, "data"):
            files.append(File(file_name(part.type, part.mime_type), part.data, True))
        elif hasattr(part, "blob"):
            files.append(File(file_name(part.uri, part.mime_type), part.blob, True))
        elif hasattr(part, "uri") and hasattr(part, "text"):
            files.append(File(file_name(part.uri, part.mime_type), part.text, False))
    return files


def save_files(files: list[File], folder: Path) -> tuple[list[Path], list[str]]:
    """The paths written, and what went wrong with the rest. A name that is taken gets a number."""
    saved, problems = [], []
    for file in files:
        try:
            content = decode_base64(file.content) if file.is_base64 else file.content.encode("utf-8")
            if holds_mask(content.decode("utf-8", "replace")):
                raise ShelfError(f"{file.name} was not saved: {NOT_EXACT}")
            path = first = folder / file.name
            numbers = count(2)
            while not create_file(path, content):
                path = first.with_stem(f"{first.stem}-{next(numbers)}")
            saved.append(path)
        except ValueError:
            problems.append(f"{file.name} was not saved: the server did not encode it properly.")
        except ShelfError as error:
            problems.append(str(error))
    return saved, problems
