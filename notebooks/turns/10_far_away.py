import asyncio

from shelf.workbook.turns import expect


def checked_code(checked_code):
    issuer = "https://post.example"

    def outcome(**changes):
        callback = {"code": "abc", "state": "ours", "iss": issuer} | changes
        try:
            return checked_code({key: value for key, value in callback.items() if value}, "ours", issuer)
        except (ValueError, KeyError) as error:
            return type(error)

    expect(outcome() == "abc", "With our own `state` and the right `iss`, return the code.")
    for changes, advice in (
        ({"state": "theirs"}, "It took a code with another `state`."),
        ({"state": None}, "A callback with no `state` should raise `ValueError` too."),
        (
            {"iss": "https://other.example"},
            "It took a code from another server. Compare `iss` with `issuer`.",
        ),
        ({"iss": f"{issuer}.other.example"}, "It took an `iss` that only begins like ours. Use `==`."),
        ({"iss": None}, "A callback with no `iss` should raise `ValueError` too."),
        ({"code": None, "error": "access_denied"}, "After Deny there is no code, so raise `ValueError`."),
    ):
        expect(outcome(**changes) is ValueError, advice)


async def give_time(give_time):
    async with asyncio.timeout(30) as deadline:
        give_time(deadline)
        when = deadline.when()
    expect(when is not None, "With no deadline, a page that nobody visits keeps the host waiting for ever.")
    expect(when != 300, "`reschedule` takes a time, not a length of time. Add 300 to the loop's clock.")
    left = when - asyncio.get_running_loop().time()
    expect(
        abs(left - 300) < 10, f"That leaves {left:.0f} seconds. Add 300 to what the loop's clock says now."
    )
    try:
        give_time(deadline)
    except RuntimeError:
        expect(False, "Once the `async with` has ended, it raises `RuntimeError`. Catch that.")
