"""The judges of the "Your turn" cells in 02b_namespacing."""

from shelf.workbook.turns import expect


def twins(twins):
    expect(len(twins) == 2 and all(len(pair) == 2 for pair in twins), "Give two pairs, each of two strings.")
    expect(all(text for pair in twins for text in pair), "Neither an id nor a tool's name can be empty.")
    expect(tuple(twins[0]) != tuple(twins[1]), "That is one tool twice. The pairs must differ.")
    first, second = ("__".join(pair) for pair in twins)
    expect(first == second, f"Those become `{first}` and `{second}`, which differ.")


def is_legal(is_legal):
    for name in ("files.read", "my tools__search", "étagère", "", "search\n"):
        expect(not is_legal(name), f"It lets {name!r} through, and the API would refuse the whole request.")
    for name in ("cookie-jar__secret_code", "S3__get", "x"):
        expect(is_legal(name), f"It gave {is_legal(name)} for {name!r}, which is legal.")
    expect(is_legal("x" * 64), "It stops a name of exactly 64 characters.")
    expect(not is_legal("x" * 65), "It lets a name of 65 characters through.")
