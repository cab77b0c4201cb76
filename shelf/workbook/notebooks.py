"""A lesson as a learner sees it: as a notebook to work in, or as Markdown for the app and the website."""

import base64
import json
import os
import posixpath
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from shelf.errors import ShelfError
from shelf.workbook.output import fenced

# The target of a Markdown link, a link definition, or an HTML href or src.
LINK = re.compile(r"""(\]\(<?|^\[[^\]]+\]: +|\b(?:href|src)=["'])([^\s)>"'#]+)""", re.MULTILINE)
NOT_A_NOTEBOOK = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
PREDICT = "**Predict:**"


def is_check(cell: dict[str, Any]) -> bool:
    """Whether a cell is there for the tests alone. A learner never sees one."""
    return "check" in cell.get("metadata", {}).get("tags", ())


def learners_version(lesson: Path, root: Path) -> bytes:
    """A lesson without the outputs and the checks that would spoil its predictions."""
    try:
        notebook = json.loads(lesson.read_bytes())
        notebook["cells"] = [cell for cell in notebook["cells"] if not is_check(cell)]
        for cell in notebook["cells"]:
            cell.setdefault("metadata", {})
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
            elif cell["cell_type"] == "markdown":
                cell["source"] = LINK.sub(
                    lambda link: link[1] + _link_from_copies(link[2], root), "".join(cell["source"])
                )
    except NOT_A_NOTEBOOK as error:
        raise ShelfError(
            f"{lesson} is not a readable notebook ({error}). Restore it, then try again."
        ) from None
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _link_from_copies(target: str, root: Path) -> str:
    """A link as it must read from the copies' folder. One to another lesson leads to that lesson's copy."""
    from_root = posixpath.normpath(f"notebooks/{target}")
    folder, name = posixpath.split(from_root)
    if folder == "notebooks" and name.endswith(".ipynb"):
        return name
    if target.startswith("../") or (not target.startswith("/") and os.path.exists(root / from_root)):
        return f"../../{from_root}"
    return target


def as_markdown(path: Path, root: Path) -> str:
    if path.suffix == ".ipynb":
        return "\n\n".join(_notebook_parts(path))
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".md":
        return text
    return f"# `{path.relative_to(root).as_posix()}`\n\n{fenced(text.rstrip(), path.suffix.lstrip('.'))}"


def visible_cells(notebook: Path) -> list[dict[str, Any]]:
    cells = json.loads(notebook.read_bytes())["cells"]
    return [cell | {"source": "".join(cell["source"])} for cell in cells if not is_check(cell)]


def stored_outputs(cell: dict[str, Any]) -> str:
    """What a code cell showed, but for its links to the learner's files, which only JupyterLab can open."""
    outputs = map(_output, cell["outputs"])
    return "\n\n".join(output for output in outputs if 'href="../mine/' not in output)


def _notebook_parts(notebook: Path) -> Iterator[str]:
    predicting = False
    for cell in visible_cells(notebook):
        if cell["cell_type"] != "code":
            predicting = PREDICT in cell["source"]
            yield cell["source"]
            continue
        yield fenced(cell["source"], "python")
        if outputs := stored_outputs(cell):
            shown = f'<div class="output">\n\n{outputs}\n\n</div>'
            # A reader runs nothing, so the output would give the prediction away.
            yield f"<details><summary>Output</summary>\n\n{shown}\n\n</details>" if predicting else shown


def _output(output: dict[str, Any]) -> str:
    data = {kind: "".join(parts) for kind, parts in output.get("data", {}).items() if "json" not in kind}
    text = data.get("text/plain") or output.get("evalue") or "".join(output.get("text", ""))
    if svg := data.get("image/svg+xml"):
        description, encoded = escape("; ".join(text.splitlines())), base64.b64encode(svg.encode()).decode()
        return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'
    if html := data.get("text/html"):
        return re.sub(r' style="[^"]*"', "", html)  # those are for JupyterLab, and the app's policy bars them
    return data.get("text/markdown") or fenced(text.rstrip(), "text")
