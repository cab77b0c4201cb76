"""The core on one page. Its words, names and code are taken from the lessons and the host."""

import re
from pathlib import Path

from shelf.errors import ShelfError
from shelf.host.names import offered_name
from shelf.host.tool import registry_key
from shelf.workbook.notebooks import visible_cells
from shelf.workbook.output import fenced
from website import ROOT
from website.markup import PAGE, blocks, html
from website.navigation import CORE, readme

FIRST_LESSON = ROOT / "notebooks/01_one_client.ipynb"
SERVER, TOOL = "toolbox", "secret_code"


def handout() -> str:
    cells = [cell["source"] for cell in visible_cells(FIRST_LESSON)]
    # The lesson's loop, and not the package's, which is the answer to two exercises.
    loop = _find(r"async def run_call.*async def converse.*", cells, FIRST_LESSON)
    roles = _find(r"(?<=## Three roles\n\n)```.*?```", cells, FIRST_LESSON)
    rule = _find(r"(?<=\n)> Every `tool_use`[^\n]*", cells, FIRST_LESSON)
    course = (ROOT / "README.md").read_text(encoding="utf-8-sig")
    commands = re.findall(r"^uv run shelf (?:lab|check|hint|run|grade) .*", course, re.MULTILINE)
    sections = [
        "# One Shelf\n\nThe host, not the server, decides what the model can reach.",
        f"## Three roles\n\n{roles}",
        f"## Three names for one tool\n\n{_names()}",
        f"## The loop\n\n{fenced(loop, 'python')}\n\n{rule}",
        f"## With many servers\n\n{_key_points()}",
        "## Commands\n\n" + fenced("\n".join(commands), "text"),
    ]
    body = "\n".join(f"<section>{html(section)}</section>" for section in sections)
    return PAGE.format(title="Handout", static="_static", kind="handout", body=body)


def _names() -> str:
    glossary = ROOT / "docs/glossary.md"
    text = glossary.read_text(encoding="utf-8-sig")
    names = {"Bare name": TOOL, "Offered name": offered_name(SERVER, TOOL), "Key": registry_key(SERVER, TOOL)}
    meanings = [_find(rf"(?<=\| {term} \| )[^:|]+", [text], glossary) for term in names]
    rows = [names, ["---"] * len(names), [f"`{name}`" for name in names.values()], meanings]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _key_points() -> str:
    points = []
    for path in map(readme, CORE[1:]):
        section = _find(r"(?<=## Key points\n).*?(?=\n## )", [path.read_text(encoding="utf-8-sig")], path)
        points += [text for _, text in blocks(section)]
    return "\n".join(points)


def _find(pattern: str, texts: list[str], path: Path) -> str:
    for text in texts:
        if found := re.search(pattern, text, re.DOTALL):
            return found[0]
    raise ShelfError(f"The handout needs {pattern!r} from {path.name}. Mend website/handout.py.")
