"""The practice model's own words: what the tools said, and how to ask for a call that it didn't make."""

import json
import re

from shelf.practice import english
from shelf.practice.conversation import Json, Outcome, ToolCall
from shelf.practice.grammar import Token, quoted, written
from shelf.practice.matching import Match
from shelf.practice.tools import ParsedParameter, ParsedTool

LABEL = "[practice model]"
MAX_REQUEST = 4000
MAX_QUOTED = 2000
MAX_LISTED = 8
NOTHING_FITS = "No tool fits this request, so I called none. I only match words to tools."
TOOLS_ARE_OFF = "Tool use is switched off, so I called nothing more."
TOO_LONG = f"I read requests of up to {MAX_REQUEST:,} characters. This one is longer, so I called nothing."
ONLY_ONE = "You asked for more than one tool, but I found just one that fits: {}."
STOPPED = "I stopped there, since the rest was to follow from it."
NO_OFFER = "I called nothing, since my last answer offered no call that I can make."
# It must be the whole answer. One with a result opens with the tool's name, so no server can forge it.
OFFER = re.compile(rf'{re.escape(LABEL)} I read that as: (.*)\nSay "yes" to run it\.[\w ]*\.?', re.DOTALL)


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


def offer(calls: list[ToolCall], *, has_more_steps: bool) -> str:
    rest = " Ask for the later steps after that." if has_more_steps else ""
    return f'I read that as: {spelled_calls(calls)}\nSay "yes" to run it.{rest}'


def declined(clause: list[Token], request: list[Token], tools: list[ParsedTool]) -> str:
    """Show the nearest tool. Every argument is blank, since any value taken from these words is a guess."""
    if clause[-1].kind == "bad json":
        return f"I called nothing, since that value is not JSON. {clause[-1].text}"
    said = {english.stem(token.text) for token in request if token.is_content}
    if "tool" in said and all(token.kind != "quote" for token in request):
        return abilities(tools)
    text = f'No tool fits "{written(clause)}". I act only on plain orders, in a tool\'s own words.'
    near = [tool for tool in tools if said & tool.words]
    if not near:
        return f"{text}\n{abilities(tools)}"
    tool = max(near, key=lambda t: len(said & t.words) + len(said & (t.verbs | t.objects)))
    text += f"\nThe nearest tool is {tool.name}. {tool.summary[:200]}".rstrip()
    text += f"\nTo call it, say: {blank_form(tool)}"
    optional = " ".join(each.blank for each in tool.parameters if not each.required)
    return f"{text}\nIt may also take: {optional}" if optional else text


def abilities(tools: list[ParsedTool]) -> str:
    if not tools:
        return "I have no tools in sight."
    lines = [f"- {tool.name}: {tool.summary[:200]}".rstrip() for tool in tools[:MAX_LISTED]]
    lines += [f"- and {len(tools) - MAX_LISTED:,} more"] if tools[MAX_LISTED:] else []
    return "\n".join(["I can call these tools:", *lines, f"For example, say: {blank_form(tools[0])}"])


def incomplete(match: Match) -> str:
    wanted = " and ".join(f"'{each.name}'" for each in match.missing())
    shown = form(match.tool.name, match.arguments, match.missing())
    return f"I did not call {match.tool.name}: it needs {wanted}.\nTo call it, say: {shown}"


def blank_form(tool: ParsedTool) -> str:
    return form(tool.name, {}, [each for each in tool.parameters if each.required])


def spelled_calls(calls: list[ToolCall]) -> str:
    return ", and ".join(form(name, arguments, []) for name, arguments in calls)


def form(tool: str, arguments: Json, blanks: list[ParsedParameter]) -> str:
    """The request that spells out a call."""
    pairs = [f"{name}={quoted(v) if isinstance(v, str) else json.dumps(v)}" for name, v in arguments.items()]
    if not all(isinstance(value, str | int | float) for value in arguments.values()):
        pairs = [json.dumps(arguments, ensure_ascii=False)]
    pairs += [each.blank for each in blanks]
    return f"Call {tool} with {' '.join(pairs)}" if pairs else f"Call {tool}"
