"""JupyterLab on the learner's own copies of the lessons."""

import json
import os
import posixpath
import re
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shelf.errors import ShelfError
from shelf.ports import LOOPBACK, listen
from shelf.text import shelf_command
from shelf.workbook.kernel import KERNEL_ARGUMENTS

COPIES = "mine/notebooks"
FIRST_LESSON = "01_one_client.ipynb"
# The target of a Markdown link, a link definition, or an HTML href or src.
LINK = re.compile(r"""(\]\(<?|^\[[^\]]+\]: +|\b(?:href|src)=["'])([^\s)>"'#]+)""", re.MULTILINE)
LAB_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
}


def copy_notebooks(root: Path) -> list[Path]:
    """Copy the lessons that the learner lacks, without the outputs that would spoil their predictions."""
    made = []
    for lesson in sorted((root / "notebooks").glob("*.ipynb")):
        copy = root / COPIES / lesson.name
        if os.path.lexists(copy):
            continue
        try:
            text = _without_outputs(lesson)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("x", encoding="utf-8") as file:
                file.write(text)
        except (OSError, ValueError) as error:
            raise ShelfError(
                f"Can't copy {lesson} to {COPIES}: {error}\nMend that, then run: {shelf_command('lab')}"
            ) from None
        made.append(copy)
    return made


def _without_outputs(lesson: Path) -> str:
    notebook = json.loads(lesson.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        elif cell["cell_type"] == "markdown":
            text = "".join(cell["source"])
            cell["source"] = LINK.sub(lambda link: link[1] + _moved(link[2], lesson.parent), text)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _moved(target: str, lessons: Path) -> str:
    """A link as it must read from the copies' folder. One to another lesson leads to that lesson's copy."""
    from_root = posixpath.normpath(f"notebooks/{target}")
    folder, name = posixpath.split(from_root)
    if folder == "notebooks" and name.endswith(".ipynb"):
        return name
    if target.startswith("../") or (not target.startswith("/") and os.path.exists(lessons / target)):
        return f"../../{from_root}"
    return target


def run_lab(root: Path, *, port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve the workbook until Ctrl-C. `announce` gets the URL, which holds the token that lets one in."""
    if port is not None:
        listen(port, "--port").close()  # Jupyter's own complaint about a busy port gives no advice
    with tempfile.TemporaryDirectory(prefix="shelf-lab-", ignore_cleanup_errors=True) as folder:
        _configure_jupyter(Path(folder))
        from jupyterlab.labapp import LabApp

        first_page = f"/lab/tree/{COPIES}/{FIRST_LESSON}"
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

    arguments = [*KERNEL_ARGUMENTS, "--ext=shelf.workbook.head_start"]
    kernel = get_kernel_dict(arguments) | {"display_name": "Python (One Shelf)"}  # on sys.executable
    _write_json(folder / "kernels" / "python3" / "kernel.json", kernel)
    _write_json(folder / "labconfig" / "default_setting_overrides.json", LAB_SETTINGS)
    for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
        os.environ[name] = os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
    os.environ["JUPYTERLAB_WORKSPACES_DIR"] = str(folder / "workspaces")  # no tabs from other projects


def _write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(value), encoding="utf-8")
