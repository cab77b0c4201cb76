"""The judges of the "Your turn" cells in 09_beyond_tools."""

from mcp import types

from shelf.workbook.turns import expect


def as_result(as_result):
    def parts(*contents):
        result = as_result(list(contents))
        expect(
            isinstance(result, types.CallToolResult), "Give a `types.CallToolResult`, with the parts in it."
        )
        return result.content

    texts = [types.TextResourceContents(uri=f"recipes://{name}", text=name) for name in ("scones", "buns")]
    given = parts(*texts)
    expect(len(given) == 2, f"A read gave 2 contents, and the result has {len(given)}. Make a part of each.")
    advice = "Not every resource has a `text`. Put each one whole in a `types.EmbeddedResource`."
    expect([getattr(part, "resource", None) for part in given] == texts, advice)
    photo = types.BlobResourceContents(uri="file:///scones.png", blob="AAAA")
    expect([getattr(part, "resource", None) for part in parts(photo)] == [photo], advice)


def prompt_arguments(prompt_arguments):
    cut = "Split at the first `=` only."
    for pairs, wanted, advice in [
        (["item=rye rolls", "count=3"], {"item": "rye rolls", "count": "3"}, "Keep each value a string."),
        (["sum=1+1=2"], {"sum": "1+1=2"}, cut),
        ([], {}, "A prompt need not have arguments."),
    ]:
        try:
            given = prompt_arguments(pairs)
        except ValueError:
            expect(False, f"It could not take {pairs} apart. {cut}")
        expect(isinstance(given, dict), f"It gave {given!r}, which is not a dict.")
        expect(given == wanted, f"For {pairs} it gave {given!r}, not {wanted}. {advice}")
