"""An "always allow" is given to one definition of one tool on one server. If either changes, it lapses.

`identity` (how the server is reached) and `definition` (the tool) are dicts of JSON data.
Return a SHA-256 digest of the two, as 64 hex characters. It must:

- change if anything in either changes, at any depth, or if something moves from one to the other;
- not depend on the order of any dict's keys, at any depth. The order of a list does count.

`hashlib.sha256(some_bytes).hexdigest()` makes a digest. How you turn the dicts into bytes is up to you.

    fingerprint({"url": "u"}, {"a": 1, "b": 2}) == fingerprint({"url": "u"}, {"b": 2, "a": 1})
    fingerprint({"url": "u"}, {"a": 1})         != fingerprint({"url": "v"}, {"a": 1})
"""

# ruff: noqa: F401 - the imports are there for you to use
import hashlib
import json

from shelf.host.tool import Json


def fingerprint(identity: Json, definition: Json) -> str:
    return hashlib.sha256(json.dumps({"on": identity, "tool": definition}, sort_keys=True).encode()).hexdigest()
