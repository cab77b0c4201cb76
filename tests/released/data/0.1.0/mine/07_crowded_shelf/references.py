"""A search brings tools into view by naming them in its result, in `tool_reference` blocks.

`ranked` holds offered names, best first. `declared` holds the names that this conversation began with.
The API refuses a reference to any other, such as a tool that a server has added since.

Return `Result(blocks)`, with a block for each of the best `limit` names that are declared.
If there are none, return `Result.of(text)`, with a sentence that says so. That is not an error.

    references(["new", "a", "b", "c"], {"a", "b", "c"}, 2)
        -> Result([{"type": "tool_reference", "tool_name": "a"},
                   {"type": "tool_reference", "tool_name": "b"}])
"""

from collections.abc import Container, Iterable

from shelf.host.results import Result


def references(ranked: Iterable[str], declared: Container[str], limit: int) -> Result:
    blocks = [{"type": "tool_reference", "tool_name": name} for name in ranked if name in declared]
    return Result(blocks[:limit]) if blocks else Result.of("Nothing was found.")
