"""The `shelf lab` command."""

from shelf.cli.output import err
from shelf.paths import lesson_files, lesson_folder
from shelf.text import counted

MESSAGES = {
    "refreshed": "Refreshed {} from the newest lesson.",
    "moved aside": "Kept your outdated copy as {}, in case it holds answers that you typed into notebooks/.",
    "put beside": "A lesson that you edited has changed. Its new version is beside yours, as {}.",
    "removed": "Removed {}, which you had not edited. Its lesson has left the course.",
    "retired": "The lesson of {} has left the course, so your copy may no longer run.",
}


def lab(*, port: int | None = None, no_browser: bool = False) -> None:
    """Open your own copies of the notebooks in JupyterLab, where you left off.

    Parameters
    ----------
    port
        The port to listen on. By default, the first free one from 8888.
    no_browser
        Only print the address.
    """
    from shelf.workbook.folder import workbook_root
    from shelf.workbook.lab import run_lab
    from shelf.workbook.notebooks import COPIES, copy_notebooks, left_off

    root = workbook_root()
    changes = copy_notebooks(root)
    if copied := list(changes.values()).count("copied"):
        err(f"Copied {counted(copied, 'notebook')} to {COPIES}, without outputs.")
    for path, change in changes.items():
        if change in MESSAGES:
            err(MESSAGES[change].format(path.name))
    for lesson in lesson_files("notebooks/*.ipynb", root):
        installed = lesson_folder("notebooks") / lesson.name
        if installed.exists() and lesson != installed:
            err(f"notebooks/{lesson.name} has been edited, so upgrades don't reach your copy of it.")

    def announce(url: str) -> None:
        err(f"Your edits in {COPIES} are never overwritten. Ctrl-C stops JupyterLab.")
        print(url, flush=True)

    run_lab(root, f"{COPIES}/{left_off(root)}", port=port, browser=not no_browser, announce=announce)
