"""The "Your turn" cells of a lesson. Their judges are in notebooks/turns/, in a file named after it.

A judge has the name of the function or value that the learner writes. Its parameters name the notebook's
variables that it needs.
"""

import ast
import asyncio
import inspect
import itertools
import json
import re
import runpy
from pathlib import Path
from typing import Any

from shelf.errors import ShelfError, root_cause
from shelf.paths import lesson_folder
from shelf.workbook import crashes
from shelf.workbook.exercises.expect import Mistake
from shelf.workbook.output import Output, escaped

SECONDS = 60  # a turn may start a server, on a slow laptop
FOLDED_CODE = re.compile(r"<details>.*?```python\n(.*?)```", re.DOTALL)


def expect(holds: object, otherwise: str) -> None:
    """For a judge: stop here, with this explanation, unless it holds."""
    if not holds:
        raise Mistake(otherwise)


def expect_messages(messages: object) -> None:
    """For a judge: stop here unless this has the shape of a request's messages."""
    if not isinstance(messages, list):
        raise Mistake("The messages go in a list.")
    for message in messages:
        content = message.get("content") if isinstance(message, dict) else message
        held = content if isinstance(content, list) else [content]
        expect(not any(hasattr(each, "stop_reason") for each in held), crashes.NOT_A_MESSAGE)
        expect(
            isinstance(message, dict) and message.get("role") in ("user", "assistant"),
            'Each message is a dict, with a `"role"` of `"user"` or `"assistant"`, and a `"content"`.',
        )
        expect(isinstance(content, str | list), "A message's `content` is a string, or a list of blocks.")


class NoSuchTurn(ShelfError):
    """A learner's copy of a lesson can hold a turn that the lesson has since dropped."""


def judge_of(lesson: str, name: str) -> Any:
    judges = runpy.run_path(str(lesson_folder("notebooks") / "turns" / f"{lesson}.py"))
    if name not in judges:
        raise NoSuchTurn(f"Today's {lesson} has no turn called '{name}', so it is not judged. Go on.")
    return judges[name]


async def find_mistake(lesson: str, name: str, variables: dict[str, Any]) -> str | None:
    judge = judge_of(lesson, name)
    needed = inspect.signature(judge).parameters
    if missing := [variable for variable in needed if variable not in variables]:
        return f"Nothing is called `{missing[0]}`. Keep the names as given, and run the cells above first."
    try:
        with crashes.noting_warnings() as warned:
            async with asyncio.timeout(SECONDS) as deadline:
                if inspect.isawaitable(judging := judge(*(variables[variable] for variable in needed))):
                    await judging
    except (Mistake, Exception, BaseExceptionGroup) as error:
        if deadline.expired():
            return f"It had not finished after {SECONDS} seconds. What is it waiting for?"
        if inspect.iscoroutinefunction(variables.get(name)) and not inspect.iscoroutinefunction(judge):
            return f"Nothing awaits `{name}`. Write it with `def`, not `async def`."
        code = getattr(inspect.unwrap(variables.get(name, judge)), "__code__", None)
        return explain(root_cause(error), code.co_filename if code else "", "\n".join(warned))
    return None


def explain(error: BaseException, cell: str, warned: str) -> str:
    """`cell` is the file that Python says the learner's function is in. A value has none."""
    if isinstance(error, Mistake):
        # A judge that catches an error takes it for the mistake that it foresaw, and may be wrong.
        caught = error.__context__ and crashes.read_error(error.__context__, cell)
        if caught and caught.line and "await" in caught.advice(warned):
            return caught.describe("Your cell", warned)
        return crashes.missing_await(f"{error}\n{warned}", cell) or str(error)
    if isinstance(error, NotImplementedError):
        untouched = "Put your code in place of `raise NotImplementedError`, and run the cell again."
        return crashes.code_under_raise(cell) or untouched
    crash = crashes.read_error(error, cell)
    if not crash.line and isinstance(error, TypeError | AttributeError | LookupError):
        return crashes.unusable(error, cell, warned)
    return crash.describe("Your cell", warned)


def verdict(mistake: str | None) -> Output:
    heading, colour = ("Right.", "#2e9e5b") if mistake is None else ("Not yet.", "#d9901a")
    words = re.sub("`([^`]+)`", r"<code>\1</code>", escaped(mistake or ""))
    words = words.replace("\n    ", "\n&emsp;").replace("\n", "<br>").replace("$", "<span>$</span>")
    style = f"border-left:4px solid {colour};padding:0.3em 0.8em"
    page = f'<div style="{style}"><b>{heading}</b> {words}</div>'
    return Output(f"{heading} {mistake or ''}".rstrip(), "text/html", page)


def folded_answer(lesson: str, name: str) -> str:
    """The code that is folded away in the cell below a turn."""
    notebook = json.loads((lesson_folder("notebooks") / f"{lesson}.ipynb").read_bytes())
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    below = (after for cell, after in itertools.pairwise(sources) if f'.verdict("{name}")' in cell)
    answer = FOLDED_CODE.search(next(below, ""))
    if answer is None:
        raise ShelfError(f"The cell below the turn '{name}' has no folded Python.")
    return answer[1]


async def check_answer(lesson: str, name: str, variables: dict[str, Any], folder: Path) -> None:
    """Raise unless a turn fails as it stands, and passes once its answer has run on a copy of `variables`."""
    if not await find_mistake(lesson, name, variables):
        raise ShelfError(f"The turn '{name}' passes untouched.")
    answer, solved = folded_answer(lesson, name), dict(variables)
    if isinstance(variables[name], Path):  # the learner writes a file, so the answer is that file's text
        solved[name] = folder / variables[name].name
        solved[name].write_text(answer, encoding="utf-8")
    elif running := eval(compile(answer, "<answer>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), solved):
        await running
    if mistake := await find_mistake(lesson, name, solved):
        raise ShelfError(f"The folded answer to '{name}' does not pass: {mistake}")
