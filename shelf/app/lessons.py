"""The lessons as pages to read, with the manual and the source files that they link to."""

import posixpath
import re
from collections.abc import Container
from html import escape
from itertools import pairwise

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from shelf.paths import LESSONS
from shelf.text import shelf_command
from shelf.workbook.notebooks import as_markdown

SHOWN = (
    *("notebooks/*.ipynb", "projects/*/README.md", "docs/*.md", "docs/*.png"),
    *("projects/*/*.py", "projects/*/mcp.json", "servers/*.py", "shelf/**/*.py"),
)
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · One Shelf</title>
<link rel="icon" href="{root}static/icon.svg">
<link rel="stylesheet" href="{root}static/base.css">
<link rel="stylesheet" href="{root}static/lesson.css">
<script type="module" blocking="render" src="{root}static/theme.js"></script>
<main>
<div class="read-only line">
<p>This is a copy to read. To run the lessons: <code>{command}</code></p>
<button id="theme" class="quiet">Dark</button>
</div>
{body}
</main>
"""


def lesson(request: Request) -> Response:
    """Paths mirror the workbook's folders, so that the lessons' links to each other hold."""
    files = {file.relative_to(LESSONS).as_posix(): file for glob in SHOWN for file in LESSONS.glob(glob)}
    name, command = request.path_params["path"], shelf_command("lab")
    if name not in files:
        return PlainTextResponse(f"Only lessons are shown here. For the rest, run: {command}", 404)
    if name.endswith(".png"):
        return Response(files[name].read_bytes(), media_type="image/png")
    body = rendered(as_markdown(files[name], LESSONS), posixpath.dirname(name), files)
    up = "../" * (name.count("/") + 1)
    return HTMLResponse(PAGE.format(title=escape(name), root=up, command=escape(command), body=body))


def rendered(markdown: str, folder: str, shown: Container[str]) -> str:
    """A link to a file that is not shown, or not installed, is left as plain words."""
    from markdown_it import MarkdownIt

    # The lessons' own HTML is let through. The guard's policy lets none of it run or load anything.
    parser = MarkdownIt("commonmark").enable("table")
    tokens = parser.parse(markdown)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrs["id"] = re.sub(r"[^\w -]", "", inline.content.lower()).replace(" ", "-")
        for token in inline.children or ():
            file = str(token.attrs.get("href", "")).partition("#")[0]
            if file and ":" not in file and posixpath.normpath(f"{folder}/{file}") not in shown:
                del token.attrs["href"]
    return str(parser.renderer.render(tokens, parser.options, {}))
