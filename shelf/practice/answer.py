"""The practice model's own words: what the tools said, and how to ask for a call that it didn't make."""

import json
import re

from shelf.practice import english
from shelf.practice.conversation import Json, Outcome
from shelf.practice.grammar import Token, tokenize, written
from shelf.practice.matching import Match
from shelf.practice.tools import ParsedParameter, ParsedTool

LABEL = "[practice model]"
MAX_QUOTED = 2000
NOTHING_FITS = "No tool fits this request, so I called none. I only match words to tools."
TOOLS_ARE_OFF = "Tool use is switched off, so I called nothing more."
STOPPED = "I stopped there, since the rest was to follow from it."
# It must be the whole answer. One with a result opens with the tool's name, so no server can forge it.
QUESTION = re.compile(
    rf"{re.escape(LABEL)} I did not call [\w-]+: .*? Give '([\w.-]+)' on the next line, or say: "
    r"(Call .* \1=)<[^<>]*>((?: [\w.-]+=<[^<>]*>)*)",
    re.DOTALL,
)


def write(outcomes: list[Outcome], notes: list[str], *, compare: bool) -> str:
    lines = [report(outcome) for outcome in outcomes]
    if compare and len(outcomes) > 1 and not any(outcome.failed for outcome in outcomes):
        same = len({outcome.text for outcome in outcomes}) == 1
        lines.append("The results match." if same else "The results differ.")
    return f"{LABEL} " + "\n".join([*lines, *notes] or [NOTHING_FITS])


def report(outcome: Outcome) -> str:
    text = outcome.text.strip() or "(nothing)"
    if len(text) > MAX_QUOTED:
        text = f"{text[:MAX_QUOTED]}... ({len(text) - MAX_QUOTED:,} more characters)"
    return f"{outcome.call.name} {'failed' if outcome.failed else 'gave'}: {text}"


def only_one(tool: str) -> str:
    return f"You asked for more than one tool, but I found just one that fits: {tool}."


def too_long(limit: int) -> str:
    return f"I read requests of up to {limit:,} characters. This one is longer, so I called nothing."


def nearest(tokens: list[Token], tools: list[ParsedTool]) -> ParsedTool | None:
    """The tool that shares most words with a request. Its verbs and their objects count double."""
    said = {english.stem(token.text) for token in tokens if token.is_content or token.kind == "question"}
    return max(tools, key=lambda t: len(said & t.words) + len(said & (t.verbs | t.objects)), default=None)


def declined(clause: list[Token], request: list[Token], tools: list[ParsedTool]) -> str:
    """Show the nearest tool. Every argument is blank, since any value taken from these words is a guess."""
    if clause[-1].kind == "bad json":
        return f"I called nothing, since that value is not JSON. {clause[-1].text}"
    text = f'No tool fits "{written(clause)}". I act only on plain orders, in a tool\'s own words.'
    tool = nearest(request, tools)
    if tool is None:
        return text
    text += f"\nThe nearest tool is {tool.name}. {tool.summary[:200]}".rstrip()
    text += f"\nTo call it, say: {form(tool.name, {}, [each for each in tool.parameters if each.required])}"
    optional = " ".join(each.blank for each in tool.parameters if not each.required)
    return f"{text}\nIt may also take: {optional}" if optional else text


def incomplete(match: Match, *, is_whole_answer: bool) -> str:
    missing = match.missing()
    wanted = " and ".join(f"'{each.name}'" for each in missing)
    how = f"Give '{missing[0].name}' on the next line, or" if is_whole_answer else "To call it,"
    shown = form(match.tool.name, match.arguments, missing)
    return f"I did not call {match.tool.name}: it needs {wanted}. {how} say: {shown}"


def form(tool: str, arguments: Json, blanks: list[ParsedParameter]) -> str:
    """The request that spells out a call."""
    if all(isinstance(value, str | int | float) for value in arguments.values()):
        pairs = [f"{name}={spelled(value)}" for name, value in arguments.items()]
    else:
        pairs = [json.dumps(arguments, ensure_ascii=False)]
    pairs += [each.blank for each in blanks]
    return f"Call {tool} with {' '.join(pairs)}" if pairs else f"Call {tool}"


def spelled(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    return next((f"{mark}{value}{mark}" for mark in "'\"`" if mark not in value), f"“{value}”")


def completed(last_answer: str, line: str) -> str | None:
    """The whole request, if the last answer asked for an argument and this line is only a value."""
    asked, tokens = QUESTION.fullmatch(last_answer), [token for token in tokenize(line) if token.word != "."]
    if asked and len(tokens) == 1 and tokens[0].kind in ("quote", "number", "literal", "json"):
        return asked[2] + tokens[0].written + asked[3]
    if asked and tokens and all(token.is_content for token in tokens) and written(tokens) == line.strip(" ."):
        return asked[2] + spelled(written(tokens)) + asked[3]
    return None
