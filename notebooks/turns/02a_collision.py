"""The judges of the "Your turn" cells in 02a_collision."""

from shelf.workbook.turns import expect

PAIRS = [("work", "search"), ("work", "create_issue"), ("home", "search")]


def names_for(names_for):
    def named(pairs):
        names = names_for(list(pairs))
        expect(names is not None, "It gave None. Does it end with a `return`?")
        names = list(names)
        expect(len(names) == len(pairs), f"Give one name for each pair. For {pairs} it gave {names}.")
        expect(len(set(names)) == len(names), f"Two of these are the same: {names}.")
        return dict(zip(pairs, names, strict=True))

    today = named(PAIRS)
    for when, pairs in {
        "the servers answer in the other order": PAIRS[::-1],
        "`home` is down": PAIRS[:2],
    }.items():
        for (server_id, bare_name), name in named(pairs).items():
            expect(
                name == today[server_id, bare_name],
                f"Today `{server_id}`'s `{bare_name}` is called `{today[server_id, bare_name]}`. "
                f"Tomorrow {when}, and it is called `{name}`.",
            )
