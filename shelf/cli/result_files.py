"""The `--save` option. A server suggests a file's name, and never its folder."""

import mimetypes
import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote

from cyclopts import Parameter

from shelf.errors import ShelfError, UsageError
from shelf.files import create_file
from shelf.host.results import decode_base64

Save = Annotated[Path | None, Parameter(help="Save the result's files in this folder. None is overwritten.")]
WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt).)(\.|$)")


class File(NamedTuple):
    name: str
    content: str
    is_base64: bool


def prepare_folder(folder: Path | None) -> None:
    """Before the request, since a call can't always be made twice."""
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--save takes a folder, and {folder} can't be one: {error.strerror}.") from None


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
    tries: Counter[str] = Counter()
    for file in files:
        name = PurePosixPath(file.name)
        try:
            content = decode_base64(file.content) if file.is_base64 else file.content.encode("utf-8")
            while True:
                tries[file.name] += 1
                number = f"-{tries[file.name]}" if tries[file.name] > 1 else ""
                if create_file(path := folder / f"{name.stem}{number}{name.suffix}", content):
                    break
            saved.append(path)
        except ValueError:
            problems.append(f"{file.name} was not saved: the server did not encode it properly.")
        except ShelfError as error:
            problems.append(str(error))
    return saved, problems
