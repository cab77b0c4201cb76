"""A lesson as a page to read, made from the stored notebook, so that links to it work offline."""

import base64
import json
from collections.abc import Iterator
from html import escape
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from shelf.host.tool import Json
from shelf.paths import lesson_folder
from shelf.text import shelf_command
from shelf.workbook.notebooks import is_check

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · One Shelf</title>
<link rel="icon" href="{root}static/icon.svg">
<link rel="stylesheet" href="{root}static/base.css">
<link rel="stylesheet" href="{root}static/lesson.css">
<main>
<p class="read-only">This is a copy to read. To run the lesson: <code>{command}</code></p>
{body}
</main>
"""


def lesson(request: Request) -> Response:
    """Paths mirror the workbook's folders, so that the lessons' links to each other hold."""
    root = lesson_folder("notebooks").parent
    files = [*root.glob("notebooks/*.ipynb"), *root.glob("projects/*/README.md")]
    wanted = request.path_params["path"]
    path = {file.relative_to(root).as_posix(): file for file in files}.get(wanted)
    if path is None:
        return PlainTextResponse(
            f"Only lessons are shown here. For the rest, run: {shelf_command('lab')}", 404
        )
    up = "../" * (wanted.count("/") + 1)
    command = escape(shelf_command("lab"))
    return HTMLResponse(PAGE.format(title=escape(path.stem), root=up, command=command, body=rendered(path)))


def rendered(path: Path) -> str:
    if path.suffix == ".md":
        return markdown(path.read_text(encoding="utf-8-sig"))
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join(part for cell in cells if not is_check(cell) for part in cell_parts(cell))


def markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    # The lessons' own HTML is let through. The guard's policy lets none of it run or load anything.
    return str(MarkdownIt("commonmark").enable("table").render(text))


def cell_parts(cell: Json) -> Iterator[str]:
    source = "".join(cell["source"])
    yield markdown(source) if cell["cell_type"] == "markdown" else f"<pre>{escape(source)}</pre>"
    for output in cell.get("outputs", ()):
        yield f'<div class="output">{output_html(output)}</div>'


def output_html(output: Json) -> str:
    data = {kind: "".join(parts) for kind, parts in output.get("data", {}).items() if "json" not in kind}
    text = escape(data.get("text/plain") or output.get("evalue") or "".join(output.get("text", "")))
    if svg := data.get("image/svg+xml"):
        return f'<img alt="{text}" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
    if "text/markdown" in data:
        return markdown(data["text/markdown"])
    return data.get("text/html") or f"<pre>{text}</pre>"
