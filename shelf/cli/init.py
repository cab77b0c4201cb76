"""The `shelf init` command."""

from pathlib import Path

from shelf.cli.output import indented, out
from shelf.text import counted
from shelf.workbook.folder import first_steps, lay_out


def init(folder: Path, /) -> None:
    """Lay out the workbook in a folder. Nothing that you have written there is changed.

    Parameters
    ----------
    folder
        Where to put it, such as my-shelf.
    """
    folder = folder.expanduser()
    written, left_alone = lay_out(folder)
    left = f", and left alone {left_alone:,} that it already had" if left_alone else ""
    out(f"Wrote {counted(written, 'file')} to {folder}{left}. Next:")
    out(indented("\n".join(first_steps(folder))))
