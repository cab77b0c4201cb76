"""A server's instructions go into the system prompt. Mark them as that server's, and bound them.

Return three parts with a newline between each: the opening tag, the text, and the closing tag.

    quote_instructions("bakery", "Weights are in grams.", 7) gives

    <server_instructions server="bakery">
    Weights [cut short]
    </server_instructions>

- Keep the first `limit` characters of what the server wrote. If that loses any, add " [cut short]".
- Nothing in the text may open or close a tag, so write &, < and > as &amp;, &lt; and &gt;.
  Leave its quotation marks alone.
- The id stands between quotation marks, so there those are escaped as well.

`escape(text)` escapes all of these, and `escape(text, quote=False)` all but quotation marks.
"""

# ruff: noqa: F401 - the import is there for you to use
from html import escape


def quote_instructions(server_id: str, text: str, limit: int) -> str:
    raise NotImplementedError
