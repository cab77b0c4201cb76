"""A model's Markdown as trees of elements, from which the page builds its own. No HTML is ever made.

A node is a string, or `{"kind": TAG, "parts": [...]}` with the few attributes that its tag needs.
"""

from collections.abc import Iterator
from typing import Any

from markdown_it.token import Token

from shelf.app.masking import mask_unfinished
from shelf.host.secrets import Secrets
from shelf.host.tool import Json
from shelf.markdown import MAX_BLOCK_CHARS, keep_literal_marks, letters, new_parser, split_blocks
from shelf.text import printable

MAX_DEPTH = 40
PARSER = new_parser().enable(["link", "image", "autolink", "strikethrough"])


class StreamedMarkdown:
    """An answer as it arrives. Only its last block can still change, so only that is sent again."""

    def __init__(self, secrets: Secrets) -> None:
        self.text = ""
        self._secrets = secrets
        self._parts: list[Json] = []  # of the finished blocks
        self._done = 0  # how much of the masked text those cover

    def changes(self, state: str | None, is_snapshot: bool) -> Json:
        """The page keeps its first `kept` parts, and adds the rest. `state` is None until the answer ends."""
        if state == "done":
            text = self._secrets.mask(self.text)
        else:
            text = mask_unfinished(self.text, self._secrets, is_cut_off=state == "dropped")
        kept = 0 if is_snapshot else len(self._parts)
        # Half a line can look like the start of another block.
        lines, newline, rest = printable(text)[self._done :].rpartition("\n")
        *finished, last = split_blocks(lines + newline)
        self._done += sum(map(len, finished))
        self._parts += [part for block in finished for part in nodes_of(block)]
        return {"kept": kept, "parts": self._parts[kept:] + nodes_of(last + rest)}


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
            return token.content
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
    return {"kind": tag, "parts": [text] if text else [], **attributes}
