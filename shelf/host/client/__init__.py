"""One server: reaching it, staying connected, and making what it sends fit. Only this imports the MCP SDK."""
