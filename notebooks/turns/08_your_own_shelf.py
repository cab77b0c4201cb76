"""The judges of the "Your turn" cells in 08_your_own_shelf."""

from mcp import types

from shelf.workbook.turns import expect

KNOWN = {
    "command": "It starts the server.",
    "args": "They go with the command.",
    "env": "It holds the server's variables.",
    "url": "It is in place of a command.",
    "connectTimeout": "Your host learnt it in project 02.",
    "includeTools": "Your host learnt it in project 03.",
    "excludeTools": "Your host learnt it in project 03.",
    "type": "It restricts nothing.",
}


def has_more(has_more):
    def goes_on(cursor, names=("find_book",)):
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in names]
        return has_more(types.ListToolsResult(tools=tools, next_cursor=cursor))

    expect(goes_on("page-2"), "A page had the cursor 'page-2', and it stopped there.")
    expect(goes_on(""), "It stops at the library's second page. Look at that page's cursor.")
    expect(not goes_on(None), "The last page's cursor is `None`. Asking with that starts the list again.")
    expect(goes_on("page-2", names=[]), "A page with no tools need not be the last. Go by the cursor alone.")


def unknown_keys(unknown_keys):
    def refused(*keys):
        found = unknown_keys(dict.fromkeys(keys, False))
        expect(isinstance(found, set | frozenset | list), f"It gave {found!r}, not a set of keys.")
        expect(set(found) <= set(keys), "It gave keys that the entry doesn't have. Subtract the other way.")
        return set(found)

    for key in ("disabled", "enabled", "exludeTools", "readOnly", "addedNextYear"):
        advice = "You can't list every key that you don't know, but you can list those that you do."
        expect(key in refused(key), f"It lets `{key}` through. {advice}")
    for key, why in KNOWN.items():
        expect(not refused(key), f"It refuses `{key}`. {why}")
