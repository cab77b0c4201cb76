"""The host: it speaks MCP to many servers and calls no model."""
