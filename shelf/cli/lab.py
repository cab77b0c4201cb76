"""The `shelf lab` command."""

import sys
from typing import Annotated

from cyclopts import Parameter

from shelf.text import counted


def lab(*, port: int | None = None, no_browser: Annotated[bool, Parameter(negative="")] = False) -> None:
    """Open your own copies of the notebooks in JupyterLab.

    Parameters
    ----------
    port
        The port to listen on. By default, the first free one from 8888.
    no_browser
        Only print the address.
    """
    from shelf.workbook.folder import workbook_root
    from shelf.workbook.lab import COPIES, copy_notebooks, run_lab

    root = workbook_root()
    if made := copy_notebooks(root):
        print(f"Copied {counted(len(made), 'notebook')} to {COPIES}, without outputs.", file=sys.stderr)

    def announce(url: str) -> None:
        print(f"Your work in {COPIES} is never overwritten. Ctrl-C stops JupyterLab.", file=sys.stderr)
        print(url, flush=True)

    run_lab(root, port=port, browser=not no_browser, announce=announce)
