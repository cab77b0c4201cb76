"""After a 401 the host reads an entry's files again. They may hold a new token, and they may hold a new URL.
It takes the new values only if the URL still means the server that you approved.

Return True if the two URLs mean the same server, and False otherwise. Both start with http:// or https://.
Work out which parts of a URL to compare, from these facts:

- One machine can hold many servers, on other ports or under other paths, and they may have other owners.
- What answers over http:// need not be what answers over https://.
- Capitals mean nothing in the scheme or the host. In a path they do.
- A URL with no port means its scheme's usual one, in DEFAULT_PORTS. A URL with no path means "/".
- Some servers take their token in the query (?key=...) or before the host (me:token@), so those may change.
"""

# ruff: noqa: F401 - the imports are there for you to use
from urllib.parse import urlsplit

from shelf.host.tokens import DEFAULT_PORTS


def same_server(one: str, other: str) -> bool:
    raise NotImplementedError
