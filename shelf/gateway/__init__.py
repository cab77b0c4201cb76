"""The gateway: a host's curated shelf, offered to any MCP client as one server."""

# How long a listing waits for servers that are still starting. Some clients list only once, and `npx` can
# take many seconds. But clients commonly give up after 30.
FIRST_LISTING_SECONDS = 20.0
