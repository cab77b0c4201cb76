"""The judges of the "Your turn" cells in 04_server_id."""

from shelf.workbook.turns import expect

PAIRS = [("recipes", "search"), ("recipes", "print"), ("dictionary", "search")]


def servers_by_name(servers_by_name):
    merged = servers_by_name(list(PAIRS))
    expect(isinstance(merged, dict), f"It gave {merged!r}, not a dict.")
    expect(set(merged) == {"search", "print"}, f"Its keys are {list(merged)}. They should be the bare names.")
    for name, servers in {"search": ["dictionary", "recipes"], "print": ["recipes"]}.items():
        expect(sorted(merged[name]) == servers, f"`{name}` is on {servers}, and it gave {merged[name]!r}.")
