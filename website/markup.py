"""Markdown and code as HTML, for what Sphinx does not make: the slides, the handout and the marked host."""

import re
from collections.abc import Iterator
from html import escape

import pygments
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · One Shelf</title>
<link rel="icon" href="{static}/icon.svg">
<link rel="stylesheet" href="{static}/room.css">
<body class="{kind}">
{body}
"""


def highlighted(code: str, language: str, attributes: str = "") -> str:
    if language != "python":
        return escape(code)
    return str(pygments.highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


PARSER = MarkdownIt("commonmark", {"highlight": highlighted}).enable("table")


def html(markdown: str) -> str:
    """Links become plain words: nobody follows one on a wall or on paper."""
    return re.sub(r"<a href=[^>]*>|</a>", "", PARSER.render(markdown))


def blocks(markdown: str) -> Iterator[tuple[str, str]]:
    """The kind and the text of each paragraph, heading, table and so on. A list gives its items."""
    lines = markdown.split("\n")
    for block in SyntaxTreeNode(PARSER.parse(markdown)).children:
        for node in block.children if block.type.endswith("_list") else [block]:
            yield node.type, "\n".join(lines[slice(*node.map or ())]).strip()
