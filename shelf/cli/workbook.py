"""The commands `init` and `lab`, which keep a workbook and its notebooks up to date."""

from collections import defaultdict
from pathlib import Path

from shelf.cli.output import err, indented, out
from shelf.paths import lesson_files, lesson_folder
from shelf.text import counted
from shelf.workbook.folder import EARLIER, Change, first_steps, lay_out, workbook_root

LAB_MESSAGES = {
    "refreshed": "Refreshed {} from the newest lesson.",
    "moved aside": "Kept your outdated copy as {}, in case it holds answers that you typed into notebooks/.",
    "put beside": "A lesson that you edited has changed. Its new version is beside yours, as {}.",
    "removed": "Removed {}, which you had not edited. Its lesson has left the course.",
    "retired": "The lesson of {} has left the course, so your copy may no longer run.",
}


def init(folder: Path, /) -> None:
    """Lay out the workbook in a folder, or bring one up to date. No file that you have edited is changed.

    Parameters
    ----------
    folder
        Where to put it, such as my-shelf.
    """
    folder = folder.expanduser()
    names: dict[Change, list[str]] = defaultdict(list)
    for change, name in lay_out(folder):
        names[change].append(name)
    out(f"Wrote {counted(len(names['written']) + len(names['updated']), 'file')} to {folder}.")
    if updated := names["updated"]:
        out(f"Of those, {len(updated):,} replaced an outdated file.")
    if removed := names["removed"]:
        out(f"Removed {counted(len(removed), 'file')} that the course no longer has.")
    if moved := names["moved aside"]:
        out(f"Kept {counted(len(moved), 'outdated file')} in {folder / EARLIER}, in case of edits of yours.")
    if kept := names["kept"]:
        out("Left these as you edited them. To follow the course, move yours away and run this again:")
        out(indented("\n".join(kept)))
    out("Next:")
    out(indented("\n".join(first_steps(folder))))


def lab(*, port: int | None = None, no_browser: bool = False) -> None:
    """Open your own copies of the notebooks in JupyterLab, where you left off.

    Parameters
    ----------
    port
        The port to listen on. By default, the first free one from 8888.
    no_browser
        Only print the address.
    """
    from shelf.workbook.lab import COPIES, copy_notebooks, left_off, run_lab

    root = workbook_root()
    changes = copy_notebooks(root)
    if copied := list(changes.values()).count("copied"):
        err(f"Copied {counted(copied, 'notebook')} to {COPIES}, without outputs.")
    for path, change in changes.items():
        if change in LAB_MESSAGES:
            err(LAB_MESSAGES[change].format(path.name))
    for lesson in lesson_files("notebooks/*.ipynb", root):
        installed = lesson_folder("notebooks") / lesson.name
        if installed.exists() and lesson != installed:
            err(f"notebooks/{lesson.name} has been edited, so upgrades don't reach your copy of it.")

    def announce(url: str) -> None:
        err(f"Your edits in {COPIES} are never overwritten. Ctrl-C stops JupyterLab.")
        print(url, flush=True)

    run_lab(root, f"{COPIES}/{left_off(root)}", port=port, browser=not no_browser, announce=announce)
