"""Inside the host, each tool is filed under a key: the server's id, "::", and the tool's name.

Two different tools must never share a key, though ids and names can hold colons themselves.
So escape the id as a URL would: each "%" becomes "%25", and each ":" becomes "%3A". Escape nothing else,
and leave the tool's name as it is. The first "::" then always ends the id.

    registry_key("server-a", "search")  -> "server-a::search"
    registry_key("a::b", "c")           -> "a%3A%3Ab::c"
    registry_key("a", "b::c")           -> "a::b::c"
"""


def registry_key(server_id: str, tool: str) -> str:
    return "::".join([server_id.translate({ord("%"): "%25", ord(":"): "%3A"}), tool])
