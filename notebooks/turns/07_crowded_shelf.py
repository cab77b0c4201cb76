from shelf.host.search import Entry, SearchIndex
from shelf.workbook.turns import expect

FIRST_FOR = {
    "remove an image": "delete_photo",
    "erase a picture": "delete_photo",
    "restore an image": "restore_photo",
    "archive an image": "archive_photo",
    "delete an invoice": "delete_invoice",
}


def photo_description(photo_description, tools):
    expect(isinstance(photo_description, str), "A description is a string.")
    entries = []
    for tool in tools:
        name, description = tool["name"].removeprefix("catalog__"), tool["description"]
        if name == "delete_photo":
            description = photo_description
        elif name.endswith("_photo"):
            description = description.replace("a picture", "an image")
        entries.append(Entry("catalog", name, description, tool["input_schema"], ""))
    index = SearchIndex(entries)
    for query, wanted in FIRST_FOR.items():
        first = next((entries[position].name for position in index.search(query, 1)), "nothing")
        expect(first == wanted, f'"{query}" finds `{first}` first, not `{wanted}`.')


def result(content):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": content}]}


def found(name):
    return result([{"type": "tool_reference", "tool_name": name}])


TOOLS = [{"name": "search_tools"}, *({"name": name, "defer_loading": True} for name in ("a", "b", "c"))]
QUESTION = {"role": "user", "content": "Do it."}
MENTION = result([{"type": "text", "text": "c"}])
HISTORIES = [
    ("Before any search", [QUESTION], {"search_tools"}),
    ("After a search that found `a`", [QUESTION, found("a")], {"search_tools", "a"}),
    ("After one found `a` and the next `b`", [QUESTION, found("a"), found("b")], {"search_tools", "a", "b"}),
    ("After a result that only mentions `c`", [QUESTION, MENTION], {"search_tools"}),
]


def in_view(in_view):
    for when, messages, wanted in HISTORIES:
        names = in_view({"tools": TOOLS, "messages": messages})
        expect(isinstance(names, set | list), f"It gave {names!r}, not a set of names.")
        expect(
            set(names) == wanted,
            f"`a`, `b` and `c` are deferred. {when} it gave {sorted(names)}, not {sorted(wanted)}.",
        )
