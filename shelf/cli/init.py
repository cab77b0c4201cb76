"""The `shelf init` command."""

from collections import defaultdict
from pathlib import Path

from shelf.cli.output import indented, out
from shelf.text import counted
from shelf.workbook.folder import EARLIER, Change, first_steps, lay_out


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
