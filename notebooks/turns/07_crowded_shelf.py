"""The judges of the "Your turn" cells in 07_crowded_shelf."""

from collections import Counter
from math import isclose

from shelf.workbook.turns import expect


def score(score):
    holders = Counter({"the": 200, "get": 50, "parcel": 10, "fridge": 1})
    the, parcel, fridge = (score({word}, holders) for word in ("the", "parcel", "fridge"))
    expect(isinstance(the, int | float), f"It gave {the!r}, which is not a number.")
    expect(the != parcel, '"the" has 200 holders and "parcel" has 10, but they score the same.')
    expect(the < parcel, '"the" beats "parcel". More holders should make a word worth less, so divide.')
    expect(isclose(parcel * 10, fridge), f"A word with one holder scored {fridge}, and with ten {parcel}.")
    both = score({"the", "parcel"}, holders)
    expect(isclose(both, the + parcel), f"Two words scored {both}. Add up what each is worth alone.")
    expect(score(set(), holders) == 0, "A tool that shares no word should score 0.")


def search_content(search_content):
    def names(**scores):
        content = search_content(Counter(scores))
        expect(isinstance(content, list), f"Some tools fit, and it gave {content!r}, not a list of blocks.")
        for block in content:
            is_reference = isinstance(block, dict) and block.get("type") == "tool_reference"
            expect(is_reference and "tool_name" in block, f"{block!r} is not a `tool_reference` block.")
            expect(isinstance(block["tool_name"], str), "`most_common` gives pairs: a name, and its score.")
        return [block["tool_name"] for block in content]

    best = names(a=0.1, b=0.7, c=0.2, d=0.6, e=0.3, f=0.5, g=0.4)
    expect(len(best) == 5, f"Seven tools fit, and it brought {len(best)} into view, not five.")
    expect(best == list("bdfge"), f"The best five are {list('bdfge')}, and it gave {best}.")
    expect(names(a=0, b=0.1) == ["b"], "A tool that scored 0 shares no word with the query. Leave it out.")
    nothing = search_content(Counter(a=0))
    expect(isinstance(nothing, str) and nothing.strip(), f"No tool fits, and it gave {nothing!r}. Say so.")
