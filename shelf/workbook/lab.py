"""JupyterLab on the learner's own copies of the lessons."""

import json
import os
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from shelf.files import create_file
from shelf.ports import LOOPBACK, listen
from shelf.workbook.kernel import KERNEL_ARGUMENTS

LAB_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
}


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

    arguments = [*KERNEL_ARGUMENTS, "--ext=shelf.workbook.head_start"]
    kernel = get_kernel_dict(arguments) | {"display_name": "Python (One Shelf)"}  # on sys.executable
    create_file(folder / "kernels/python3/kernel.json", json.dumps(kernel).encode())
    create_file(folder / "labconfig/default_setting_overrides.json", json.dumps(LAB_SETTINGS).encode())
    for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
        os.environ[name] = os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
    os.environ["JUPYTERLAB_WORKSPACES_DIR"] = str(folder / "workspaces")  # no tabs from other projects
