"""Decide whether a resource is hidden, though the server may read many spellings as the same URI.

`include` and `exclude` are globs, as for `is_hidden`. `matches_uri(uri, globs)` is like `matches`, but
ignores case, %-escapes and doubled slashes. We can't know which spellings a server treats as equal, so every
doubt must end in True.

- Whatever `is_hidden` hides is hidden.
- So is any other spelling of something excluded. The glob may be oddly spelled too.
- Another spelling of something included is not included: to this server it may be a different file.
- A URI with ".." as a whole step could lead anywhere, so it is hidden. The dots may be %-escaped, and
  steps are divided by /, ?, # or a backslash. A name such as "v1..2" is no such step.

    is_hidden_uri("file:///SECRET/key", None, ["file:///secret/*"])  -> True
    is_hidden_uri("file:///readme.txt", None, ["file:///secret/*"])  -> False
"""

# ruff: noqa: F401 - the imports are there for you to use
import re
from collections.abc import Sequence
from urllib.parse import unquote

from shelf.host.curation import is_hidden, matches
from shelf.host.uris import climbs, matches_uri, plain_uri


def is_hidden_uri(uri: str, include: Sequence[str] | None, exclude: Sequence[str]) -> bool:
    raise NotImplementedError
