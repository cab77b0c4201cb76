"""Displays for the lessons. They use bare HTML, which follows JupyterLab's theme and survives GitHub."""

import inspect
import json
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from shelf.text import printable
from shelf.workbook.output import Output, escaped, fenced
from shelf.workbook.pictures import bar_chart, line_chart, timeline

__all__ = ["bar_chart", "line_chart", "shelf_table", "source", "table", "timeline", "trace"]


def table(rows: Iterable[Mapping[str, object]], *, code: Collection[str] = ()) -> Output:
    """A table with a column for each key. The columns named in `code` are set as code."""
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[_cell_text(row.get(column, "")) for column in columns] for row in rows]
    marked = [
        [_html(text, code=column in code) for column, text in zip(columns, row, strict=True)] for row in cells
    ]
    return _table(columns, cells, marked)


def shelf_table(tools: Iterable[Mapping[str, Any]]) -> Output:
    """The tools as a model is offered them. A question mark follows an optional argument."""
    rows = [
        {"tool": tool["name"], "arguments": _arguments(tool), "description": tool.get("description") or ""}
        for tool in tools
    ]
    return table(rows, code=("tool", "arguments"))


def trace(messages: Iterable[Any]) -> Output:
    """A Messages history as numbered steps: the question, each call, each result and the answer."""
    cells, marked = [], []
    for number, (step, text) in enumerate(_steps(messages), start=1):
        cells.append([str(number), step, text])
        marked.append([str(number), f"<b>{escaped(step)}</b>", _html(text, code=step == "call")])
    return _table(["#", "step", "content"], cells, marked)


def source(what: Any) -> Output:
    """The real source of a function, class or module, or of the file at a path."""
    if isinstance(what, str | Path):
        code, language = Path(what).read_text(encoding="utf-8-sig"), Path(what).suffix.lstrip(".")
    else:
        code, language = textwrap.dedent(inspect.getsource(what)), "py"
    code = printable(code).rstrip()
    language = "python" if language == "py" else re.sub(r"\W", "", language)
    # Markdown, so that each viewer highlights it in its own theme.
    return Output(code, "text/markdown", fenced(code, language))


def _arguments(tool: Mapping[str, Any]) -> list[str]:
    schema = tool.get("input_schema", {})
    required = schema.get("required", ())
    return [name if name in required else f"{name}?" for name in schema.get("properties", {})]


def _steps(messages: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """One step for each block. A result names its call by step, since the API's ids vary between runs."""
    blocks = []
    for message in messages:
        content = _blocks(_field(message, "content"))
        calls_tools = any(_field(block, "type") == "tool_use" for block in content)
        speech = "question" if _field(message, "role") == "user" else "remark" if calls_tools else "answer"
        blocks += [(speech, block) for block in content if "thinking" not in _field(block, "type")]

    call_numbers = {}
    for number, (speech, block) in enumerate(blocks, start=1):
        match _field(block, "type"):
            case "tool_use":
                call_numbers[_field(block, "id")] = number
                arguments = (f"{name}={_json(value)}" for name, value in _field(block, "input").items())
                yield "call", f"{_field(block, 'name')}({', '.join(arguments)})"
            case "tool_result":
                outcome = "error" if _field(block, "is_error") else "result"
                call = call_numbers.get(_field(block, "tool_use_id"), "no call")
                yield f"{outcome} of {call}", "\n".join(map(_block_text, _blocks(_field(block, "content"))))
            case _:
                yield speech, _block_text(block)


def _field(item: Any, name: str) -> Any:
    """A history mixes the dicts that we write with the objects that the SDK returns."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _block_text(block: Any) -> str:
    kind = _field(block, "type")
    if kind == "tool_reference":
        return f"[tool: {_field(block, 'tool_name')}]"
    return str(_field(block, "text")) if kind == "text" else f"[{kind}]"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _cell_text(value: object) -> str:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)  # a set's order changes from run to run
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _html(text: str, *, code: bool) -> str:
    # A browser would break a name such as cookie-jar at its hyphen.
    marked = re.sub(r"(?<!\w)\w*-[\w-]*", r'<span style="white-space:nowrap">\g<0></span>', escaped(text))
    # JupyterLab would set whatever stands between two dollar signs as mathematics.
    marked = marked.replace("\n", "<br>").replace("$", "<span>$</span>")
    return f"<code>{marked}</code>" if code and text else marked


def _table(columns: list[str], cells: list[list[str]], marked: list[list[str]]) -> Output:
    if not cells:
        return Output("(none)", "text/html", "<p><i>(none)</i></p>")
    head = _html_row("th", [escaped(column) for column in columns])
    body = "\n".join(_html_row("td", row) for row in marked)
    page = f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    return Output(_text_table([list(map(str, columns)), *cells]), "text/html", page)


def _html_row(tag: str, cells: list[str]) -> str:
    # GitHub obeys only the attribute, and JupyterLab only the style.
    opening = f'<{tag} align="left" style="text-align:left;vertical-align:top">'
    return "<tr>" + "".join(f"{opening}{cell}</{tag}>" for cell in cells) + "</tr>"


def _text_table(rows: list[list[str]]) -> str:
    rows = [[printable(cell).replace("\n", " / ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
