"""Run notebooks and store their outputs: python scripts/refresh_notebooks.py [NOTEBOOK ...]

With no arguments it runs every lesson. A notebook that fails is left as it was.
"""

# nbformat has no type annotations.
# mypy: allow-untyped-calls

import argparse
import copy
import hashlib
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from shelf.errors import ShelfError
from shelf.paths import PACKAGE, lesson_folder
from shelf.workbook.kernel import KERNEL_ARGUMENTS, private_environment
from shelf.workbook.notebooks import is_check
from shelf.workbook.output import TIMED

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def execute(notebook: NotebookNode, folder: Path) -> None:
    """Run a notebook in place, on this interpreter. No tag can skip a cell or excuse its error."""
    # With no folders to search, "python3" is this interpreter and not a kernel that the user installed.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        km=manager,
        timeout=120,
        record_timing=False,
        force_raise_errors=True,
        skip_cells_with_tag="",
        extra_arguments=[*KERNEL_ARGUMENTS, "--log-level=ERROR"],
    )
    with tempfile.TemporaryDirectory(prefix="shelf-home-", ignore_cleanup_errors=True) as home:
        client.execute(cwd=str(folder), env=private_environment(Path(home)), cleanup_kc=True)


def merged_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Printed text arrives in pieces whose sizes depend on timing."""
    merged: list[NotebookNode] = []
    for output in outputs:
        if output.output_type == "stream" and merged and merged[-1].get("name") == output.name:
            merged[-1].text += output.text
        else:
            merged.append(output)
    return merged


def keep_timed_pictures(outputs: list[NotebookNode], stored: list[NotebookNode]) -> None:
    """A picture of timings differs on every run, so the stored one stays while its text form holds."""
    for new, old in zip(timed(outputs), timed(stored), strict=False):
        if new.data["text/plain"] == old.data["text/plain"]:
            new.data = old.data


def timed(outputs: list[NotebookNode]) -> list[NotebookNode]:
    return [output for output in outputs if output.get("metadata", {}).get(TIMED)]


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def machine_path(outputs: list[NotebookNode], folder: Path) -> str | None:
    """A path of this machine in the outputs, which would be wrong on every other."""
    places = [folder, PACKAGE.parent, Path(sys.prefix), Path(sys.base_prefix), Path.home()]
    places.append(Path(tempfile.gettempdir()))
    text = "\n".join(strings(outputs)).replace("\\\\", "\\")  # a repr doubles Windows's backslashes
    for place in [*places, *(place.resolve() for place in places)]:
        found = re.search(rf"(?<![\w.]){re.escape(str(place))}(?![\w-])[^\s'\"<]*", text)
        if found and place.name:
            return found[0]
    return None


def refresh(path: Path) -> bool:
    """Store a notebook's fresh outputs, and say whether that changed the file."""
    before = path.read_bytes()
    stored = nbformat.reads(before.decode("utf-8-sig"), as_version=4)
    notebook = copy.deepcopy(stored)
    execute(notebook, path.parent)

    notebook.metadata, notebook.nbformat_minor = nbformat.from_dict(METADATA), 5
    seen: Counter[str] = Counter()
    for number, (cell, old) in enumerate(zip(notebook.cells, stored.cells, strict=True), start=1):
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if is_check(cell):
            cell.metadata["jupyter"] = {"source_hidden": True}
            if cell.outputs:
                raise ShelfError(f"Cell {number} is a check, so it must show nothing.")
        if cell.cell_type == "code":
            cell.outputs = merged_streams(cell.outputs)
            keep_timed_pictures(cell.outputs, old.outputs)
            if leaked := machine_path(cell.outputs, path.parent.resolve()):
                raise ShelfError(f"Cell {number} shows a path of this machine: {leaked}")

    after: bytes = (nbformat.writes(notebook) + "\n").encode()
    if path.read_bytes() != before:
        raise ShelfError("It was edited while it ran. Refresh it again.")
    if after != before:
        path.write_bytes(after)
    return after != before


def refresh_and_report(path: Path) -> bool:
    try:
        print(f"{path.name}: {'refreshed' if refresh(path) else 'unchanged'}", flush=True)
    except (CellExecutionError, CellTimeoutError, DeadKernelError, ShelfError, OSError, ValueError) as error:
        print(f"{path.name}: failed, and left as it was.\n{COLOUR_CODE.sub('', str(error))}", file=sys.stderr)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK")
    paths = parser.parse_args().notebooks or sorted(lesson_folder("notebooks").glob("*.ipynb"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(refresh_and_report, paths))) else 1


if __name__ == "__main__":
    sys.exit(main())
