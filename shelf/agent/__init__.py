"""The agent: it talks to a model and reaches tools only through the host."""
