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


def complaints(complaints):
    outcomes = {"toolbox": "a server", "weather": OSError("no token"), "sleepy": TimeoutError()}
    lines = list(complaints(outcomes))
    expect(lines, "Two servers failed, and it reported neither. How can you tell a failure from a server?")
    expect(not any("toolbox" in line for line in lines), "`toolbox` came up. Report only the failures.")
    expect(len(lines) == 2, f"Two servers failed, so give a list of two lines. It gave {lines}.")
    weather, sleepy = lines
    expect(
        "weather" in weather and "no token" in weather, f"{weather!r} should name `weather`, with its words."
    )
    expect("sleepy" in sleepy, f"{sleepy!r} should name `sleepy`.")
    expect(
        any(word in sleepy.lower() for word in ("time", "deadline", "answer", "slow", "respon", "silent")),
        f"The user reads {sleepy!r}, and is none the wiser. Say that it ran out of time.",
    )
