"""One Shelf: many MCP servers behind one host, which decides what a model can reach."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shelf.host.host import Host

__all__ = ["Host"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Every toy server and every check imports this package, and most never need a Host.
    if name == "Host":
        from shelf.host.host import Host

        return Host
    raise AttributeError(f"module 'shelf' has no attribute {name!r}")
