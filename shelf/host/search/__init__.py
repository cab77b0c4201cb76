"""Finding the few tools that a request needs on a crowded shelf."""
