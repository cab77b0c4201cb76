"""The host as it stands after each stage, cut from one file.

In solutions.txt, `#: call..chain` starts lines that belong to those stages, and `#: call..` lines that stay
to the end. The lines of the last stage are the plain host, and a test holds the two equal.
"""

from pathlib import Path

from shelf.workbook.stages import STAGES, Stage

MARK = "#: "


def solution_lines(stage: Stage) -> list[tuple[str, bool]]:
    """Each line of the host at this stage, and whether the stage added it."""
    order, lines = list(STAGES), []
    span: list[str] = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(MARK):
            first, last = line.removeprefix(MARK).split("..")
            span = order[order.index(first) : order.index(last or order[-1]) + 1]
        elif stage.id in span:
            lines.append((line, stage.id == span[0]))
    return lines
