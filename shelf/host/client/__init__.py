"""Keeping one server connected. This is the only part of the host that imports the MCP SDK."""

import logging

# With no handler, Python would print the SDK's tracebacks, and they can quote a server's output, secrets
# and all. Each fault reaches the user as a status or a result instead.
for name in ("mcp", "client"):  # the latter is its session's
    logging.getLogger(name).addHandler(logging.NullHandler())
