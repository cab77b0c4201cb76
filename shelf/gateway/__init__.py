"""The gateway: a host's curated shelf, offered to any MCP client as one server."""

FIRST_LISTING_SECONDS = 5.0  # how long a listing waits for servers that are still starting
