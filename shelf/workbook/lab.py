"""JupyterLab on the learner's own copies of the lessons.

The copies follow the lessons, but nothing typed in one is ever lost. This is also an IPython extension, which
imports the SDKs while the learner reads a lesson's opening.
"""

import importlib
import itertools
import json
import os
import re
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from shelf.files import Record, create_file, delete_file, move_aside, replace_file
from shelf.paths import RELEASED_RECORD, digest, lesson_files
from shelf.ports import LOOPBACK, listen
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.kernel import KERNEL_ARGUMENTS
from shelf.workbook.notebooks import NOT_A_NOTEBOOK, learners_version

COPIES = "mine/notebooks"
# For each lesson, the digests of the versions handed out so far; and the notebook last worked in.
RECORD = f"{COPIES}/.copies.json"
LAB_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
}

Change = Literal["copied", "refreshed", "put beside", "moved aside", "removed", "retired"]


def copy_notebooks(root: Path) -> dict[Path, Change]:
    """Give the learner the newest version of each lesson. Returns what became of each file concerned.

    Only a copy of a released lesson is ever overwritten or deleted. Any other may hold a learner's answers,
    even if it is as we copied it: they may have typed them into notebooks/.
    """
    record, released = Record(root / RECORD), Record(RELEASED_RECORD)
    _note_last_worked_in(root, record, released)  # first, since refreshing clears the signs of work
    lessons = {lesson.name: lesson for lesson in lesson_files("notebooks/*.ipynb", root)}
    changes: dict[Path, Change] = {}
    for name, lesson in lessons.items():
        content = learners_version(lesson, root)
        changes.update(_refresh(root / COPIES / name, content, record, _released_digests(name, released)))
    for copy in sorted((root / COPIES).glob("*.ipynb")):
        name = _lesson_of(copy)
        if name not in lessons and _digest_of(copy) in _released_digests(name, released):
            delete_file(copy)
            changes[copy] = "removed"
        elif name not in lessons and (name in record or _released_digests(name, released)):
            changes[copy] = "retired"
    return changes


def _refresh(
    first: Path, content: bytes, record: Record, released: list[object]
) -> Iterator[tuple[Path, Change]]:
    """Put a lesson in its copy's place or, if the learner has edited that, beside it."""
    newest, handed_out = cells_digest(content), record.get(first.name, list)
    beside = (first.with_suffix(f".new{number}.ipynb") for number in itertools.count(1))
    # Pass over the edited copies, to the first name that is free or holds an unedited one.
    for copy in itertools.chain([first], beside):
        if not os.path.lexists(copy) or _digest_of(copy) in (newest, "empty", *released, *handed_out):
            break
    if not os.path.lexists(copy):
        # A new version is put beside an edited copy once, so that deleting it is final.
        if (copy == first or newest not in handed_out) and create_file(copy, content):
            yield copy, "copied" if copy == first else "put beside"
    elif (typed := _digest_of(copy)) != newest:
        if typed not in ("empty", *released):
            yield move_aside(copy, first), "moved aside"
        replace_file(copy, content)
        yield copy, "refreshed" if copy == first else "put beside"
    record.add({first.name: newest})


def left_off(root: Path) -> str:
    """The notebook last worked in, as `copy_notebooks` found it. Once its stages pass, the route's next."""
    last, progress = root / COPIES / Record(root / RECORD).get("last", str), Progress(root / "mine")
    if os.path.isfile(last) and not progress.has_finished(_lesson_of(last).removesuffix(".ipynb")):
        return last.name
    return f"{progress.next_lesson()}.ipynb"


def _note_last_worked_in(root: Path, record: Record, released: Record) -> None:
    for copy in (root / COPIES).glob("*.ipynb"):
        with suppress(*NOT_A_NOTEBOOK):
            saved, content = copy.stat().st_mtime, copy.read_bytes()
            was_run = any(cell.get("execution_count") for cell in json.loads(content)["cells"])
            known = [*_released_digests(_lesson_of(copy), released), *record.get(_lesson_of(copy), list)]
            if saved > record.get("last saved", float) and (was_run or cells_digest(content) not in known):
                record.update({"last": copy.name, "last saved": saved})


def _lesson_of(copy: Path) -> str:
    return re.sub(r"\.(new|old)\d+(?=\.ipynb$)", "", copy.name)


def _released_digests(lesson: str, released: Record) -> list[object]:
    return released.get(f"{COPIES}/{lesson}", list)


def cells_digest(content: bytes) -> str:
    """A digest of all that a person can type into a notebook's cells. Running them leaves it the same."""
    cells = [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in json.loads(content)["cells"]
        if "".join(cell["source"]).strip()  # running the last cell adds an empty one
    ]
    return digest(json.dumps(cells).encode())


def _digest_of(copy: Path) -> str:
    """A copy's `cells_digest`, or else "empty" or "unreadable"."""
    try:
        return cells_digest(content) if (content := copy.read_bytes()) else "empty"
    except NOT_A_NOTEBOOK:
        return "unreadable"  # so it counts as edited


def run_lab(
    root: Path, page: str, *, port: int | None, browser: bool, announce: Callable[[str], None]
) -> None:
    """Serve the workbook, opened at `page`, until Ctrl-C. `announce` gets the URL with its token."""
    if port is not None:
        listen(port, "--port").close()  # Jupyter's own complaint about a busy port gives no advice
    with tempfile.TemporaryDirectory(prefix="shelf-lab-", ignore_cleanup_errors=True) as folder:
        _configure_jupyter(Path(folder))
        from jupyterlab.labapp import LabApp

        first_page = f"/lab/tree/{quote(page)}"
        server = LabApp.initialize_server(  # type: ignore[no-untyped-call]
            argv=[
                f"--ServerApp.ip={LOOPBACK}",
                *([] if port is None else [f"--ServerApp.port={port}", "--ServerApp.port_retries=0"]),
                f"--ServerApp.root_dir={root}",
                f"--ServerApp.open_browser={browser}",
                "--ServerApp.allow_root=True",  # in a container, root is often the only user
                "--MappingKernelManager.transport_encryption=auto",
                "--ServerApp.log_level=ERROR",
                "--LabApp.log_level=ERROR",
                "--KernelSpecManager.allowed_kernelspecs=python3",
                f"--LabApp.default_url={first_page}",
                "--LabApp.news_url=None",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                "--LabApp.extension_manager=readonly",  # the default one searches the web
            ]
        )
        url = f"http://{LOOPBACK}:{server.port}{first_page}?token={server.identity_provider.token}"
        server.io_loop.add_callback(announce, url)  # by then it is listening
        server.log.addFilter(lambda record: "To access the server" not in record.getMessage())
        # Jupyter asks before it stops and, without a terminal, leaves its kernels running.
        signal.signal(signal.SIGINT, lambda *_: server.stop(from_signal=True))
        server.start()


def _configure_jupyter(folder: Path) -> None:
    """Put our kernel and settings ahead of the user's for this run, and change none of their files."""
    from ipykernel.kernelspec import get_kernel_dict

    arguments = [*KERNEL_ARGUMENTS, "--ext=shelf.workbook.lab"]
    kernel = get_kernel_dict(arguments) | {"display_name": "Python (One Shelf)"}  # on sys.executable
    create_file(folder / "kernels/python3/kernel.json", json.dumps(kernel).encode())
    create_file(folder / "labconfig/default_setting_overrides.json", json.dumps(LAB_SETTINGS).encode())
    for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
        os.environ[name] = os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
    os.environ["JUPYTERLAB_WORKSPACES_DIR"] = str(folder / "workspaces")  # no tabs from other projects


def import_sdks() -> None:
    for name in ("mcp", "anthropic"):
        importlib.import_module(name)


def load_ipython_extension(shell: Any) -> None:
    """Import the SDKs in the background, so that the first cell doesn't wait for them."""
    importing = threading.Thread(target=import_sdks, daemon=True)
    importing.start()
    # Two threads that import one package at once can each see it half made.
    shell.events.register("pre_run_cell", lambda _cell: importing.join())
