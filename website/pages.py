"""Writes the Markdown that Sphinx reads: the README, all that it leads to, and all that those link to."""

import os
import posixpath
import re
import shutil
from pathlib import Path

from shelf.workbook.notebooks import LINK, PREDICT, as_markdown
from website import ROOT
from website.navigation import MAP, WHOLE_HOST, contents, course_map
from website.whole_host import marked_host

PROSE = (".md", ".ipynb")
IMAGES = (".png", ".jpg", ".svg")
LISTED = (*PROSE, ".py", ".toml")  # what a folder's page shows
ANSWER_FOLD = re.compile(rf"({re.escape(PREDICT)}.*?<details)(?=><summary>Answer)", re.DOTALL)


def write_pages(folder: Path) -> None:
    paths = [ROOT / "README.md"]
    for path in paths:  # the list grows as links are found
        target = folder / page_name(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in IMAGES:
            shutil.copyfile(path, target)
            continue
        text, linked = page(path)
        target.write_text(text, encoding="utf-8")
        paths += [other for other in dict.fromkeys(linked) if other not in paths]


def page_name(path: Path) -> str:
    name = path.relative_to(ROOT)
    if path.is_dir():
        name /= "index.md"
    elif path.name == "README.md":
        name = name.with_name("index.md")
    elif path.suffix in PROSE:
        name = name.with_suffix(".md")
    elif path.suffix not in IMAGES:
        name = name.with_name(f"{name.name}.md")
    return name.as_posix().removeprefix(".")  # GitHub Pages leaves out a folder such as .github


def page(path: Path) -> tuple[str, list[Path]]:
    """A page's text, and the paths that it leads to."""
    if path == WHOLE_HOST:
        return marked_host(), []
    if path.is_file() and path.suffix not in PROSE:
        return f"---\norphan: true\nnosearch: true\n---\n{as_markdown(path, ROOT)}", []
    if path.is_dir():
        text, linked = _relinked(_listing(path), path / "README.md")
    else:
        text, linked = _relinked(course_map() if path == MAP else as_markdown(path, ROOT), path)
    text = ANSWER_FOLD.sub(r'\1 class="prediction"', text)  # site.css holds back what follows it
    for caption, pages in contents(path).items():
        options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
        text += "\n".join(["\n\n```{toctree}", *options, *(f"/{page_name(each)}" for each in pages), "```"])
        linked += pages
    return f"---\norphan: true\n---\n{text}", linked  # "orphan": it need not be in the sidebar


def _listing(folder: Path) -> str:
    names = sorted(path.name for path in folder.glob("[!.]*") if path.suffix in LISTED)
    return "\n".join([f"# `{folder.relative_to(ROOT).as_posix()}/`", *(f"- [{n}]({n})" for n in names)])


def _relinked(text: str, path: Path) -> tuple[str, list[Path]]:
    """Point each link to a file at that file's page. Sphinx reports a link that leads to nothing."""
    linked = []

    def moved(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(path.parent / link[2]))
        if not (target.is_relative_to(ROOT) and os.path.exists(target)):
            return link[0]
        linked.append(target / "README.md" if (target / "README.md").exists() else target)
        return link[1] + posixpath.relpath(page_name(target), posixpath.dirname(page_name(path)) or ".")

    return LINK.sub(moved, text), linked
