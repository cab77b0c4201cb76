"""A model's Markdown as trees of elements, from which the page builds its own. No HTML is ever made.

A node is a string, or `{"kind": TAG, "parts": [...]}` with the few attributes that its tag needs.
"""

from collections.abc import Iterator
from typing import Any

from markdown_it.token import Token

from shelf.app.masking import Mask
from shelf.host.secrets import MASK
from shelf.host.tool import Json
from shelf.markdown import MAX_BLOCK_CHARS, keep_literal_marks, letters, new_parser, split_blocks
from shelf.text import printable

SHORT_BLOCK_CHARS = 2_000
MAX_DEPTH = 40
SECRET = "\ufdd0"  # stands for a secret while the text is parsed, since the mask's brackets are Markdown too
PARSER = new_parser().enable(["link", "image", "autolink", "strikethrough"])


class StreamedMarkdown:
    """Only the last block can still change, so each part is parsed and sent a bounded number of times."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._unread: list[str] = []  # what has arrived, and is not in `_parts` yet
        self._open = ""  # the source of the last block
        self._parse_at = 0  # the length at which to parse it again
        self._parts: list[Json] = []
        self._finished = 0  # how many of the parts are final
        self._has_ended = False
        self._sent = 0  # how many of the parts the page has, as they now are

    def write(self, text: str) -> None:
        self._unread.append(text)

    def end(self, *, is_cut_off: bool) -> None:
        self._has_ended = True
        if is_cut_off:
            self._unread = [self._mask.cut_off("".join(self._unread), SECRET)]

    def changes(self, is_snapshot: bool) -> Json:
        """The page keeps its first `kept` parts, and adds the rest."""
        self._read()
        kept, self._sent = 0 if is_snapshot else self._sent, len(self._parts)
        return {"kept": kept, "parts": self._parts[kept:]}

    def _read(self) -> None:
        unread = "".join(self._unread)
        safe = len(unread) if self._has_ended else self._mask.safe_length(unread)
        self._unread = [unread[safe:]]
        new = printable(self._mask.text(unread[:safe], SECRET))
        self._open += new
        if self._has_ended or len(self._open) >= self._parse_at:
            self._parse()
        elif new:
            self._parts.append(node("span", new))

    def _parse(self) -> None:
        # Half a line can look like the start of another block.
        lines, newline, rest = self._mask.text(self._open, SECRET).rpartition("\n")
        *finished, last = split_blocks(lines + newline)
        self._open = last + rest
        self._sent = min(self._sent, self._finished)
        self._parts[self._finished :] = [part for block in finished for part in nodes_of(block)]
        self._finished = len(self._parts)
        self._parts += nodes_of(self._open)
        self._parse_at = len(self._open) * 9 // 8 if len(self._open) > SHORT_BLOCK_CHARS else 0


def nodes_of(source: str) -> list[Json]:
    """If formatting would lose a letter or a digit, as a table's spare cell is lost, it stays as written."""
    is_affordable = len(source) <= MAX_BLOCK_CHARS or source.startswith("```")
    tokens = list(flattened(PARSER.parse(source))) if is_affordable else []
    shown = "".join(token.content + token.info + str(token.attrs) for token in tokens)
    if letters(source) - letters(shown) or any(token.level > MAX_DEPTH for token in tokens) or not tokens:
        return [node("p", source.rstrip())] if source.strip() else []
    stack = [node("div")]
    for token in tokens:
        if token.nesting == -1 and token.type != "text":
            stack.pop()
        else:
            stack[-1]["parts"].append(made := node_for(token))
            if isinstance(made, dict) and token.nesting == 1:
                stack.append(made)
    return list(stack[0]["parts"])


def flattened(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "inline":
            keep_literal_marks(token.children or [])
            yield from token.children or []
        elif not token.hidden:  # the paragraphs of a tight list are
            yield token


def node_for(token: Token) -> Json | str:
    match token.type:
        case "text":
            return token.content.replace(SECRET, MASK)
        case "code_inline":
            return node("code", token.content)
        case "fence" | "code_block":
            return node("pre", token.content.removesuffix("\n"), language=token.info.strip())
        case "link_open":
            return node("a", href=token.attrs["href"])
        case "image":  # fetching it would tell its address whatever the model wrote there
            return node("a", f"Image: {token.content}", href=token.attrs["src"])
        case "list_item_open" if token.info:
            return node("li", value=int(token.info))
        case "th_open" | "td_open":
            return node(token.tag, align=str(token.attrs.get("style", "")).removeprefix("text-align:"))
    return node(token.tag)


def node(tag: str, text: str = "", **attributes: Any) -> Json:
    return {"kind": tag, "parts": [text.replace(SECRET, MASK)] if text else [], **attributes}
