"""The host splits an offered name at its first "__", so that one has to be the one that the host put there.

Return the server's id unchanged if it is safe as the first half of a name. It is safe when:

- the API would take it: one or more of a-z, A-Z, 0-9, "_" and "-", and nothing else;
- it is at most MAX_SERVER_HALF characters long;
- putting "__" and a tool after it, and splitting at the first "__", gives the id back.

Otherwise return `cleaned(server_id, MAX_SERVER_HALF)`. You may use `tool_half(text, limit)`, which gives
the text if it meets the first two rules, and its cleaned form if not.

    server_half("cookie-jar")  -> "cookie-jar"
    server_half("my recipes")  -> "my_recipes-722c09a9"
    server_half("my__jar")     -> cleaned("my__jar", MAX_SERVER_HALF)
"""

# ruff: noqa: F401 - the imports are there for you to use
from shelf.host.names import MAX_SERVER_HALF, SEPARATOR, cleaned, tool_half


def server_half(server_id: str) -> str:
    survives = (server_id + "__tool").partition("__")[0] == server_id
    return (tool_half if survives else cleaned)(server_id, MAX_SERVER_HALF)
