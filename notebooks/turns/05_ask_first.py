"""The judges of the "Your turn" cells in 05_ask_first."""

from shelf.workbook.turns import expect

REFUSALS = {"n": "an `n`", "": "a blank line", "no way": "`no way`", "why?": "`why?`"}


async def consents(consents):
    async def after(line):
        questions = []

        async def ask(question):
            questions.append(question)
            if line is None:
                raise EOFError
            return line

        said = await consents("bank__pay", {"to": "Mallory", "amount": 731}, ask)
        expect(len(questions) == 1, f"It asked {len(questions)} times. Await `ask` once.")
        expect("bank__pay" in questions[0], f"{questions[0]!r} doesn't name the tool.")
        is_shown = "Mallory" in questions[0] and "731" in questions[0]
        expect(is_shown, f"The person sees {questions[0]!r}. Pay whom, and how much? Show the arguments.")
        return said

    expect(await after("y") is True, "The person typed `y`, and it did not return `True`.")
    for line, words in REFUSALS.items():
        expect(not await after(line), f"It took {words} for a yes. Only `y` is one.")
    try:
        expect(not await after(None), "Nobody was there, and it took that for a yes.")
    except EOFError:
        expect(False, "At the end of input, the `EOFError` got out and would end the host. Make it a no.")


COMPARABLE = [
    (500, ">", 10, True),
    (10, ">", 10, False),
    (10.5, ">", 10, True),
    (10, "<=", 10.5, True),
    ("eat", "is", "eat", True),
    ("add", "is", "eat", False),
    (True, "is", True, True),
]
INCOMPARABLE = [
    ("500", "is", 500, "A server may read that as 500, so `False` is only a guess."),
    (["eat"], "is", "eat", "A server may take a list of one for its item."),
    ("500", ">", 10, "Don't convert it: only the server knows what it will make of that."),
    (None, ">", 10, "There is no number to compare."),
    (True, "<", 10, "`isinstance(True, int)` is true in Python, so compare with `type`."),
]


def passes(passes):
    def outcome(*test):
        try:
            return passes(*test)
        except TypeError:
            return TypeError

    for *test, wanted in COMPARABLE:
        call, got = f"`passes{tuple(test)}`", outcome(*test)
        expect(got is not TypeError, f"{call} raised `TypeError`, but those two can be compared.")
        expect(got is wanted, f"{call} gave {got!r}, not {wanted}.")
    for *test, why in INCOMPARABLE:
        got = outcome(*test)
        expect(got is TypeError, f"`passes{tuple(test)}` gave {got!r}, and should raise `TypeError`. {why}")
