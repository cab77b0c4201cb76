"""The practice model's own words. It reports what the tools said, and makes nothing up."""

from shelf.practice.conversation import Outcome

LABEL = "[practice model]"
MAX_QUOTED = 2000
NOTHING_FITS = "No tool fits this request, so I called none. I only match words to tools."
TOOLS_ARE_OFF = "Tool use is switched off, so I called nothing more."
STOPPED = "I stopped there, since the rest was to follow from it."


def write(outcomes: list[Outcome], notes: list[str], *, compare: bool = False) -> str:
    lines = [report(outcome) for outcome in outcomes]
    if compare and len(outcomes) > 1 and not any(outcome.failed for outcome in outcomes):
        same = len({outcome.text for outcome in outcomes}) == 1
        lines.append("The results match." if same else "The results differ.")
    return f"{LABEL} " + "\n".join([*lines, *dict.fromkeys(notes)] or [NOTHING_FITS])


def report(outcome: Outcome) -> str:
    text = outcome.text.strip() or "(nothing)"
    if len(text) > MAX_QUOTED:
        text = f"{text[:MAX_QUOTED]}... ({len(text) - MAX_QUOTED:,} more characters)"
    return f"{outcome.call.name} {'failed' if outcome.failed else 'gave'}: {text}"


def missing(tool: str, parameters: list[str]) -> str:
    wanted = " and ".join(f"'{name}'" for name in parameters)
    return f"I did not call {tool}: it needs {wanted}, which I could not find in the request."


def only_one(tool: str) -> str:
    return f"You asked for more than one tool, but I found just one that fits: {tool}."


def unmet(clause: str) -> str:
    return f'No tool fits "{clause}", so I called none for it.'


def too_long(limit: int) -> str:
    return f"I read requests of up to {limit:,} characters. This one is longer, so I called nothing."
