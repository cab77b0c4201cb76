"""A person searches for "file contents", and the tool is called `getFileContents`. A search compares words.

Return the list of the text's words, in lower case and in order, with any repeats. Three parts are given.
Each does one job, and your task is to put them in an order that works:

- `WORD.findall(text)` lists the runs of letters and digits, in any alphabet.
- `HUMP` matches the empty gap at each hump of camelCase, so `HUMP.sub(" ", text)` puts a space there.
- `spaced(text)` turns wide letters into ordinary ones, and cuts scripts that have no spaces into pairs.

    words("Read a file, read_it")  -> ["read", "a", "file", "read", "it"]
    words("getHTTPServer")         -> ["get", "http", "server"]
"""

# ruff: noqa: F401 - the imports are there for you to use
from shelf.host.words import HUMP, WORD, spaced


def words(text: str) -> list[str]:
    return [word.lower() for run in WORD.findall(spaced(text)) for word in HUMP.split(run)]
