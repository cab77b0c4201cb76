"""The judges of the "Your turn" cells in 02c_settle_all."""

from shelf.workbook.turns import expect

WAITS = {
    "one at a time": (71, "Each starts when the last has settled. When does a sleeper settle?"),
    "together": (30, "All the clocks start at once, and the host waits for the last to settle."),
    "together, with the two sleepers removed": (5, "Nobody waits for a deadline once all have settled."),
}


def waits(waits):
    for design, (seconds, nudge) in WAITS.items():
        expect(waits.get(design) == seconds, f'"{design}" is not {waits.get(design)}. {nudge}')


def explain(explain):
    def group(error):
        return ExceptionGroup("unhandled errors in a TaskGroup", [error])

    closed = ConnectionError("Connection closed")
    said = explain(group(closed))
    expect(isinstance(said, str), f"It gave {said!r}. Return the error's words, as a string.")
    expect(said == "Connection closed", f"It gave {said!r}. The real error is in `error.exceptions[0]`.")
    said = explain(group(group(group(closed))))
    expect(said == "Connection closed", f"For groups within groups it gave {said!r}. Use a loop.")
    said = explain(closed)
    expect(said == "Connection closed", f"For an error in no group it gave {said!r}.")
    said = explain(TimeoutError())
    expect(said == "TimeoutError", f"For a timeout it gave {said!r}. Fall back on `type(error).__name__`.")
