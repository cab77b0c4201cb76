"""One of two servers with a tool called `search`. This one also takes a language."""

from typing import Annotated, Literal

from fastmcp import FastMCP

from shelf.toys import serve

server = FastMCP("server-b")
DICTIONARY = [
    {"en": "cookies", "fr": "biscuits", "de": "Kekse", "es": "galletas"},
    {"en": "cake", "fr": "gâteau", "de": "Kuchen", "es": "pastel"},
    {"en": "bread", "fr": "pain", "de": "Brot", "es": "pan"},
    {"en": "shelf", "fr": "étagère", "de": "Regal", "es": "estante"},
]


@server.tool
def search(
    query: Annotated[str, "The English word to look for."],
    lang: Annotated[Literal["en", "fr", "de", "es"], "The language to answer in."] = "en",
) -> str:
    """Search the dictionary for a word, in English, French, German or Spanish."""
    found = [entry[lang] for entry in DICTIONARY if query.casefold() in entry["en"]]
    return f"Dictionary entries for '{query}' ({lang}): {', '.join(found) or 'none'}"


if __name__ == "__main__":
    serve(server)
