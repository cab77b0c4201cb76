"""Puts a learner's crash into words: their own line, the innermost error, and advice where there is evidence.

The grader, the exercises and the "Your turn" cells all use it. Each hands over a traceback as Python prints
it, since that is all that the grader gets from a program.
"""

import ast
import inspect
import linecache
import os
import re
import traceback
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

LONGEST_QUOTE = 300
FRAME = re.compile(r'  File "(.+)", line (\d+)(?:, in (.+))?')
ERROR = re.compile(r"(?:[\w<>]+\.)*(\w+)(?:: (.*))?")
GROUP_MARGIN = re.compile(r"^ +[|+] ?")
COROUTINE = re.compile(r"coroutine '\S*?(\w+)' was never awaited|<coroutine object \S*?(\w+) ")
UNAWAITED = re.compile(r"'coroutine'|type.coroutine|not coroutine|<coroutine object|_GatheringFuture")
SDK_COROUTINES = {"gather", "call_tool", "list_tools", "create", "enter_async_context"}
TAKE_COROUTINES = {"run", "gather", "create_task", "ensure_future", "wait_for", "start_soon"}
WIRE_NAMES = "inputSchema|nextCursor|isError|structuredContent|mimeType|stopReason|listTools|callTool"
IMPORTED = {"asyncio", "hashlib", "json", "os", "re", "sys", "AsyncExitStack", "Client", "Path"}
NOT_A_MESSAGE = 'A reply is not a message. Send it back as `{"role": "assistant", "content": reply.content}`.'
# Each pattern is all the evidence for its advice: the error's words, and on a second line the learner's code.
# An error that says enough by itself has no entry.
ADVICE = {
    r"'(?!None)([A-Z]\w+)' object (?:is not subscriptable|has no attribute 'get')": (
        "That {0} is an object, not a dict. Read its fields with a dot, and not with brackets or `get`."
    ),
    r"'dict' object has no attribute '(\w+)'": 'That is a dict, not an object. Read it as `["{0}"]`.',
    r"'list' object has no attribute '(text|type|name|input|id)'": (
        "That is a list. Each item in it has its own `{0}`."
    ),
    r"'(?!List)(\w+(?:Block|Content|Link|Resource))' object has no attribute '(text|name|input|id)'": (
        "Not every item has `{1}`: this one is a {0}. Check its `type` first."
    ),
    r"string indices must be integers": "That is a string, not a dict. A loop over a dict gives its keys.",
    r"values to unpack \(expected 2.*\nfor \w+, \w+ in [\w\[\]\"']+:": (
        "A loop over a dict gives only its keys. For the values too, loop over its `.items()`."
    ),
    r"'NoneType' object(?! can't be awaited)|of type 'NoneType'": (
        "Something there is None. That comes from a function with no `return`, from `append`, and from a"
        " `get` with no default."
    ),
    r"unhashable type: 'list'\)?\n.*gather\([^*]": "`gather` takes no list. Put a `*` before it.",
    r"an awaitable is required\n.*gather\(.*await": "`gather` takes coroutines. Await only `gather` itself.",
    r"dict' object does not support the asynchronous context": (
        "An entry is only a dict. A Client takes `StdioServerParameters(command=..., args=...)`, or a URL."
    ),
    r"'tuple' object has no attribute '(?:name|description|type|text)'": (
        "The items of that loop are tuples, as they are for `.items()`, or for a whole result or reply in"
        " place of its `.tools` or `.content`."
    ),
    r"(?:object '?Message'? can't be used in 'await'|'Message' object can't be awaited)": (
        "`Anthropic()` is the blocking client. The one that can be awaited is `AsyncAnthropic()`."
    ),
    r"can't be used in 'await' expression|can't be awaited": "What follows this `await` is not async.",
    r"does not support the context manager protocol": "If it is an async one, it takes `async with`.",
    r"must be used within an async context manager|client has been closed": (
        "The client is not open here. It works only inside its `async with`, so this has to run in there."
    ),
    r"exit (?:a )?cancel scope": (
        "A Client was entered in one task and left in another, or out of order. Give each connection one"
        " task that enters it, waits, and leaves it."
    ),
    r"EOF when reading a line": "Stdin has ended. In a chat that means stop, and a QUESTION is an argument.",
    r"Non-UTF-8 code|cannot contain null bytes": "Python can't read the file's encoding. Save it as UTF-8.",
    # The Messages API's refusals.
    r"messages\.\d+\.(?:id|model|type|usage|stop_reason): Extra inputs": NOT_A_MESSAGE,
    r"ids were found without": (
        "The message after a reply must answer every tool_use block of it: one tool_result each, all in that"
        " one message."
    ),
    r"unexpected `tool_use_id`": (
        "A tool_result answers the message just before it. That must be the model's own reply, and hold a"
        " tool_use with the same id."
    ),
    r"messages\.\d+\.role": 'A message\'s role is "user" or "assistant". Results go back as the user\'s.',
    r"input_schema: Field required": "The API takes a tool's schema under the key `input_schema`.",
    r"content: Input should be a valid list": "A `content` is a string, or else a list of blocks.",
}


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "..."


@dataclass(frozen=True)
class Crash:
    """An error, and the last line of the learner's that ran before it, if any did."""

    kind: str
    said: str
    file: str = ""
    line: int = 0
    function: str = ""
    code: str = ""

    @property
    def error(self) -> str:
        return self.kind + (f": {shortened(self.said)}" if self.said else "")

    def advice(self, warned: str = "") -> str:
        """What to do about it, or nothing. `warned` is what else Python said, which may name a coroutine."""
        if UNAWAITED.search(self.said):
            return missing_await(f"{self.said}\n{warned}", self.file, is_certain=True)
        if camel := re.search(f"has no attribute '({WIRE_NAMES})'", self.said):
            snake = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), camel[1])
            return f"That is how JSON and JavaScript spell it. In Python it is `{snake}`."
        if (name := re.match(r"name '(\w+)' is not defined", self.said)) and name[1] in IMPORTED:
            return f"Nothing has imported `{name[1]}`."
        return advice_on(f"{self.said}\n{self.code}")

    @property
    def is_foreseen(self) -> bool:
        """Whether the learner raised it themselves, or has an `except` that names it."""
        source = "".join(linecache.getlines(self.file))
        return self.code.startswith("raise ") or bool(re.search(rf"except\b.*\b{self.kind}\b.*:", source))

    def describe(self, name: str, warned: str = "") -> str:
        """In a few lines. `name` is what the learner calls the file."""
        inside = f", in {self.function}" if self.function else ""
        place = f"{name}, line {self.line}{inside}:" if self.line else ""
        code = f"    {shortened(self.code)}" if self.code else ""
        return "\n".join(filter(None, [place, code, self.error, self.advice(warned)]))


def advice_on(said: str) -> str:
    """For the words of an error, or of the API's refusal."""
    for sign, advice in ADVICE.items():
        if match := re.search(sign, said):
            return advice.format(*match.groups()) if match.groups() else advice
    return ""


def unusable(error: BaseException, file: str, warned: str) -> str:
    """For an error of the checking code's, which met a wrong kind of thing in what a learner gave it."""
    crash = read_error(error, file)
    if UNAWAITED.search(crash.said):
        return missing_await(f"{crash.said}\n{warned}", file, is_certain=True)
    if "'Message' object" in crash.said:
        return NOT_A_MESSAGE
    return missing_await(warned, file) or f"That gave something that the check can't use ({crash.error})."


def read_traceback(text: str, files: Collection[str]) -> Crash | None:
    """The last real error in some output. The groups that the SDKs wrap round it only say where it passed."""
    own = set(map(os.path.realpath, files))
    crash: Crash | None = None
    place, in_frames, is_effect = Crash("", ""), text.startswith("SyntaxError"), False
    printed = text.splitlines()
    lines = [GROUP_MARGIN.sub("", line) for line in printed] + [""]
    for n, line in enumerate(lines[:-1]):
        if printed[n].startswith("Traceback"):
            place = Crash("", "")
        elif line.endswith(("following exception:", "another exception occurred:")):
            is_effect = "direct cause" in line
        elif frame := FRAME.fullmatch(line):
            in_frames, function = True, frame[3] or ""
            if os.path.realpath(frame[1]) in own:
                code = lines[n + 1].strip() if lines[n + 1].startswith("    ") else ""
                function = place.function if function.startswith("<") else function  # such as <listcomp>
                place = Crash("", "", frame[1], int(frame[2]), function, code)
        elif in_frames and (error := ERROR.fullmatch(line)):
            in_frames, kind, said = False, error[1], error[2] or ""
            if kind == "ValidationError":  # pydantic names the field below
                said = ": ".join([said, *(more.partition("[")[0].strip() for more in lines[n + 1 : n + 3])])
            if crash and is_effect and not crash.line:
                said += f" It came from {crash.error}"
            if not kind.endswith(("Group", "CancelledError")) and (place.line or not (crash and crash.line)):
                crash = replace(place, kind=kind, said=said)
    return crash


def read_error(error: BaseException, file: str) -> Crash:
    """The same, for an error that was raised in this process."""
    printed = "".join(traceback.format_exception(error))
    return read_traceback(printed, [file]) or Crash(type(error).__name__, str(error))


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Collect Python's warnings of coroutines that were never awaited, and show none."""
    noted: list[str] = []
    with warnings.catch_warnings():
        warnings.filterwarnings("always", "coroutine .* was never awaited")
        warnings.showwarning = lambda message, *_, **__: noted.append(str(message))
        try:
            yield noted
        except BaseException as error:
            # Python warns of a coroutine only once nothing holds it, and a traceback does.
            for frame, _ in traceback.walk_tb(error.__traceback__):
                for held in filter(inspect.iscoroutine, frame.f_locals.values()):
                    if inspect.getcoroutinestate(held) == inspect.CORO_CREATED:
                        noted.append(f"coroutine '{held.__name__}' was never awaited")
            raise


def missing_await(evidence: str, file: str, *, is_certain: bool = False) -> str:
    """Name the call that lacks its `await`. A warning alone proves nothing, unless the file has that call."""
    named = {"".join(names) for names in COROUTINE.findall(evidence)}
    is_certain = is_certain or "<coroutine object" in evidence
    tree = parsed(file)
    known = SDK_COROUTINES | {node.name for node in ast.walk(tree) if isinstance(node, ast.AsyncFunctionDef)}
    calls = [call for call in unawaited_calls(tree) if name_of(call) in (named or known)]
    if not is_certain and not (named and calls):
        return ""
    if len(calls) != 1:
        return "An async function was called without `await`, so it never ran."
    name, line = name_of(calls[0]), calls[0].lineno
    if name == "main":
        return f"`main` is async, so line {line} runs nothing. Write it as `asyncio.run(main(...))`."
    if any(isinstance(node, ast.Attribute) and node.value is calls[0] for node in ast.walk(tree)):
        return f"`{name}` is async. On line {line}, `await` it before the dot: `(await {name}(...)).field`."
    return f"`{name}` is async, so it needs an `await` on line {line}."


def code_under_raise(file: str) -> str:
    """Advice, if an answer was written below a starter's `raise NotImplementedError`."""
    functions = (f for f in ast.walk(parsed(file)) if isinstance(f, ast.FunctionDef | ast.AsyncFunctionDef))
    for step in (step for function in functions for step in function.body[:-1]):
        if ast.unparse(step).startswith("raise NotImplementedError"):
            return f"Delete the `raise` on line {step.lineno}. It ends the function before your code runs."
    return ""


def parsed(file: str) -> ast.Module:
    """A file or a notebook's cell. What Python can't read counts as empty."""
    linecache.checkcache(file)
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.parse("")


def name_of(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def unawaited_calls(node: ast.AST) -> Iterator[ast.Call]:
    """Every call that is neither awaited nor handed to something that will run it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            if name_of(child) in TAKE_COROUTINES:
                if name_of(child) == "gather" and not isinstance(node, ast.Await):
                    yield child
                continue
            if not isinstance(node, ast.Await):
                yield child
        yield from unawaited_calls(child)
