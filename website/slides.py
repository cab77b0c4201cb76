"""A notebook as slides. A topic holds what belongs together, and slides.js spreads it over slides.

No paragraph is shortened: a cut can't tell which sentence makes the point, or explains a term.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from website.markup import PAGE, html
from website.pieces import pieces

REFERS_BACK = re.compile(r"(So|Such|That|These|Those|It|Its|They|Neither|Both)\b")
FOLDED = ("answer", "solution")
EXHIBITS = ("question", "code", "output", "figure", "list_item")  # what a paragraph can lead up to
STEPS = ("paragraph", "list_item", "blockquote", "output", *FOLDED)
SPOKEN = ("paragraph", "question", *FOLDED)  # the notes have these, with no step held back
KEYS = "→ next · ← back · N notes · F full screen · D dark"


@dataclass
class Topic:
    title: str
    parts: list[tuple[str, str]] = field(default_factory=list)  # CSS classes, and Markdown


def deck(notebook: Path) -> str:
    found = topics(notebook)
    body = "\n".join(_section(topic) for topic in found)
    body += f'\n<footer><a href="../map.html">{found[0].title}</a><span id="keys">{KEYS}</span>'
    body += '<span id="count"></span></footer>\n<script src="../_static/slides.js"></script>'
    return PAGE.format(title=found[0].title, static="../_static", kind="slides", body=body)


def _section(topic: Topic) -> str:
    parts = "".join(f'<div class="{classes}">{html(text)}</div>' for classes, text in topic.parts)
    notes = html("\n\n".join(text for classes, text in topic.parts if classes.split()[0] in SPOKEN))
    return f"<section>{html(f'## {topic.title}')}{parts}<template>{notes}</template></section>"


def topics(notebook: Path) -> list[Topic]:
    """The first is the title and the opening. A part with the class "step" waits for a key."""
    found: list[Topic] = []
    previous = ""
    for (kind, text), (following, _) in pairwise([*pieces(notebook), ("heading", "")]):
        if kind == "heading":
            found.append(Topic(text.lstrip("# ")))
        elif len(found) == 1:
            found[0].parts.append((kind, text))
        else:
            if _starts_topic(kind, previous, following):
                refers_back = kind == "paragraph" and REFERS_BACK.match(text)
                found.append(Topic(found[-1].title, _recap(found[-1]) if refers_back else []))
            found[-1].parts.append((f"{kind} step" if kind in STEPS else kind, text))
        previous = kind
    for earlier, topic in pairwise(found):
        topic.parts[:0] = _background(earlier, topic)
    return [topic for topic in found if topic.parts]


def _starts_topic(kind: str, previous: str, following: str) -> bool:
    """A remark stays with what it remarks on. Only something new to look at starts a topic."""
    if kind == "paragraph":
        return following in EXHIBITS
    if kind == "question":
        return previous != "paragraph"
    return kind in EXHIBITS and previous in FOLDED


def _background(earlier: Topic, topic: Topic) -> list[tuple[str, str]]:
    """For a question, what was shown in the lead-up to it. slides.js keeps as much as fits."""
    asks = [any(classes == "question" for classes, _ in each.parts) for each in (earlier, topic)]
    if asks != [False, True] or earlier.title != topic.title:
        return []
    shown = [(classes.removesuffix(" step"), text) for classes, text in earlier.parts]
    return [(f"{kind} background", text) for kind, text in shown if kind in ("code", "output", "figure")]


def _recap(topic: Topic) -> list[tuple[str, str]]:
    """What the next topic's opening refers to: a question with its answer, or else the last thing shown."""
    asked = [part for part in topic.parts if part[0].split()[0] in ("question", *FOLDED)]
    return [(f"{classes.split()[0]} recap", text) for classes, text in asked or topic.parts[-1:]]
