"""The page of the whole plain host. Each line is marked with its project, as solutions.txt has it."""

from collections import Counter

from shelf.workbook.course import PROJECTS
from shelf.workbook.stages import STAGES, solution_lines
from website.markup import highlighted

OPENING = """---
hide-toc: true
---
# The whole host

This is a host with every stage of every project in it: one file of {count} lines, on the `mcp` and
`anthropic` packages alone. It is the answer to the whole course, so write your own first.

The number beside a line is the project that added it, or last changed it. A line with none is the
starter's. Point at a line to see its stage. For a host that goes only as far as one stage, run
`uv run shelf solution STAGE`.
"""


def marked_host() -> str:
    lines = solution_lines(STAGES.values())
    # In one piece, since a docstring spans lines. Pygments closes its tags at the end of each.
    coloured = highlighted("\n".join(line for line, _ in lines), "python").splitlines()
    rows = []
    for code, (line, stage) in zip(coloured, lines, strict=True):
        number = stage.project[:2] if stage and line else ""
        title = f' title="Stage {stage.id}"' if stage else ""
        rows.append(f'<span class="line" data-project="{number}"{title}>{code}\n</span>')
    counts = Counter(stage.project for line, stage in lines if stage and line)
    choices = "".join(
        f'<label><input type="radio" name="project" value="{id[:2]}"> {id[:2]} · {title}'
        f" <small>{counts[id]} lines</small></label>"
        for id, title in PROJECTS.items()
    )
    return (
        f"{OPENING.format(count=len(lines))}\n"
        f'<fieldset class="projects"><legend>Pick out a project\'s lines</legend>{choices}</fieldset>\n\n'
        f'<div class="marked"><div class="highlight"><pre><span class="lines">{"".join(rows)}</span></pre>'
        "</div></div>\n"
    )
